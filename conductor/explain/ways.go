package explain

import (
	"regexp"
	"slices"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/access"
)

// exit is verbs that lead out of a state, one after the other. Its text is the label with the rest.
type exit struct {
	id, label, rest string
	verbs           []lifecycle.Event
}

func by(id, label, rest string, verbs ...lifecycle.Event) exit { return exit{id, label, rest, verbs} }

const ifCleaning = ", which erases the disks if cleaning is on"

var (
	giveUp     = by("undeploy", "Give the instance up", ifCleaning, lifecycle.Undeploy)
	stop       = by("abort", "Stop it", "", lifecycle.Abort)
	goOn       = by("unhold", "Go on", "", lifecycle.Unhold)
	toInstance = by("unrescue", "Boot the instance again", "", lifecycle.Unrescue)
	endService = by("end_service", "Stop", ", and go back to the instance", lifecycle.Abort)
	backOut    = by("manage", "Go back to manageable", "", lifecycle.Manage)
	cleanAgain = by("clean_again", "Clean again", ", which erases the disks, and make it available",
		lifecycle.Manage, lifecycle.Provide)
)

// exits leaves out the working states, which take no verb, and active and available, where a node is meant to stay.
var exits = map[model.State][]exit{
	model.Enroll:         {by("verify", "Verify the BMC", "", lifecycle.Manage)},
	model.Manageable:     {by("provide", "Make it available", ifCleaning, lifecycle.Provide)},
	model.InspectWait:    {stop},
	model.InspectFailed:  {by("inspect", "Inspect again", "", lifecycle.Inspect), backOut},
	model.CleanWait:      {stop},
	model.CleanHold:      {goOn, stop},
	model.CleanFailed:    {cleanAgain, backOut},
	model.DeployWait:     {giveUp}, // abort would need API version 1.110
	model.DeployHold:     {goOn, stop},
	model.DeployFailed:   {by("deploy", "Deploy again", "", lifecycle.Deploy), giveUp},
	model.Error:          {by("undeploy_again", "Undeploy again", ifCleaning, lifecycle.Undeploy)},
	model.AdoptFailed:    {by("adopt", "Adopt again", "", lifecycle.Adopt), backOut},
	model.RescueWait:     {stop},
	model.Rescue:         {toInstance},
	model.RescueFailed:   {toInstance, giveUp},
	model.UnrescueFailed: {toInstance, giveUp},
	model.ServiceWait:    {endService},
	model.ServiceHold:    {goOn, endService},
	model.ServiceFailed:  {by("to_instance", "Go back to the instance", "", lifecycle.Abort), giveUp},
}

// plainWord matches a name that is one word to a shell, and that no command takes for a flag. The UUID stands in for
// any other name, so nothing needs quoting.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._~-]*$`)

// WordFor returns what stands for a node in a command.
func WordFor(node model.NodeName) string {
	if plainWord.MatchString(node.Name) {
		return node.Name
	}
	return node.UUID
}

// guide writes the ways out of one node, for one caller.
type guide struct {
	*model.NodeDetails
	rights  access.Rights
	problem Problem
	word    string
}

// waysOut takes the whole details, and hides by itself what the caller may not read.
func waysOut(d *model.NodeDetails, problem Problem, rights access.Rights) []Way {
	var forHealth []Way
	g := guide{d, rights, problem, WordFor(model.NodeName{UUID: d.Status.UUID, Name: d.Status.Name})}
	if obstacleOf(&d.Status).Problem != "" {
		return g.unsticking()
	}
	if problem == healthCritical || problem == healthWarning {
		g.problem = "" // It stands in the way of nothing.
		forHealth = []Way{g.way("maintenance_set", "Set maintenance", "To keep new work off it meanwhile",
			g.setMaintenance("hardware fault"))}
	}
	return slices.Concat(forHealth, g.underMetal3(), g.remedies(), g.switchingOff(), g.exits(), g.removal())
}

func (g guide) switchingOff() []Way {
	if g.Node.State != model.DeployFailed || g.Node.Power != model.PowerOn || g.Node.Busy ||
		!strings.Contains(g.Node.StateCause.Text, plan.LeftOn) {
		return nil
	}
	return []Way{g.powerOff("The machine is still on. When you have looked at it, switch it off")}
}

func (g guide) powerOff(text string) Way {
	return g.way("power_off", "Power off", text, g.power("power off", model.PowerOff))
}

func (g guide) rebuild(text string) []Way {
	return []Way{g.way("rebuild", "Rebuild", text, g.verb(lifecycle.Rebuild))}
}

func (g guide) lifting(text string) Way {
	return g.way("maintenance_unset", "Lift the maintenance", text, g.liftMaintenance())
}

// remedies mend the cause. A value that only the operator knows appears as a shell variable that must be set.
func (g guide) remedies() []Way {
	way := func(text string, commands ...string) []Way { return []Way{typed(text, commands...)} }
	problem := g.problem
	if problem == powerFailure && pollsWereRefused(g.Node) {
		problem = credentials
	}
	switch problem {
	case credentials, noPassword:
		if key := plan.PasswordKey(g.Node); key != "" {
			return way("Set the BMC's password:", g.command("set", `--driver-info "`+key+`=${BMC_PASSWORD:?}"`))
		}
	case importStale:
		return way("Import again:", `unironic import --url "${OS_ENDPOINT:?}" --from "${IRONIC_URL:?}"`)
	case restored, failover:
		return g.forStaleRecord()
	case sameMachine:
		return way("See which BMC it names:", g.command("show", "--fields driver_info"))
	case noRootDevice:
		return way(`Give hints that match a disk, such as {"serial": "S3EV"}:`,
			g.command("set", `--instance-info "root_device=${HINTS:?}"`))
	case checksum:
		if g.Node.InstanceInfo["image_os_hash_value"] != nil {
			return way("Give the image's digest:",
				g.command("set", `--instance-info "image_os_hash_value=${DIGEST:?}"`))
		}
		return way("Give the image's digest:", g.command("set", `--instance-info "image_checksum=${DIGEST:?}"`))
	case instanceNotBooted:
		if !g.Node.Protected {
			return g.rebuild("Insert the ISO and boot it again")
		}
	case fileRefused:
		if g.Node.State == model.Active && !g.Node.Protected {
			return g.rebuild("If the file has changed for good, restart the machine with the new one")
		}
	case powerSurprise:
		return []Way{
			g.way("power_on", "Power on", "Have it on", g.power("power on", model.PowerOn)), g.powerOff("Have it off"),
		}
	case unexplained, maintenance:
		return []Way{g.lifting("Lift the maintenance")}
	case "":
		// Power actions are refused during cleaning.
		if lookedUpOnly(g.Boot) && lifecycle.KindOf(g.Node.State) == lifecycle.Waiting &&
			g.Node.State != model.CleanWait {
			return []Way{g.way("reboot", "Reboot", "If no heartbeat comes, boot a new agent", g.power("reboot", model.Reboot))}
		}
	}
	return nil
}

func (g guide) forStaleRecord() (ways []Way) {
	isFailed := failed(&g.Status)
	if !isFailed && !g.Node.Maintenance {
		return nil
	}
	removal := []move{g.deleteNode()}
	if !g.Node.Maintenance {
		removal = slices.Insert(removal, 0, g.setMaintenance("older than its machine"))
	}
	ways = []Way{g.way("delete", "Delete the node", "If the machine is in use and the node does not say so, "+
		"delete the node, which leaves it running; then enrol, manage and adopt it", removal...)}
	if !isFailed {
		ways = append(ways, g.lifting("If the node is right about the machine"))
	}
	return ways
}

func (g guide) exits() []Way {
	node := g.Node
	switch {
	// These would be refused, or reach a machine that is not this node's.
	case g.problem == sameMachine, g.problem == importStale, g.problem == powerFailure, !g.Status.Served,
		node.Maintenance && node.Fault == model.NoFault && !failed(&g.Status):
		return nil
	case node.Busy:
		return []Way{{Text: "Wait: the work ends by itself, since every step has a deadline."}}
	case g.problem != "" && lifecycle.KindOf(node.State) == lifecycle.Stable && !failed(&g.Status) &&
		node.State != model.Enroll:
		if g.Status.LastWarning != nil && g.Status.LastWarning.Severity == model.Failure {
			return []Way{{Text: "Send the request again. The provision state has not changed."}}
		}
		return nil
	}
	ways := g.repeating()
	for _, exit := range exits[node.State] {
		if g.allows(exit) {
			var moves []move
			for _, verb := range exit.verbs {
				moves = append(moves, g.verb(verb))
			}
			ways = append(ways, g.leaving(exit.id, exit.label, exit.label+exit.rest, moves...))
		}
	}
	return ways
}

// leaving is a way out of the provision state.
func (g guide) leaving(id, label, text string, moves ...move) Way {
	if g.problem == restored || g.problem == failover {
		text = "Only if it is not in use. " + text
	}
	return g.way(id, label, text, g.outOfMaintenance(moves...)...)
}

// repeating asks again for failed work that had arguments.
func (g guide) repeating() []Way {
	byHand := func(text, command string) []Way {
		return []Way{g.leaving("", "", text, move{command: command})}
	}
	kept := g.FailedRequest != nil &&
		(g.FailedRequest.OpenTo(g.rights, g.Node.Holders()) || g.Node.SeenBy(g.rights).Whole())
	switch state := g.Node.State; {
	case state == model.ServiceFailed && kept:
		return []Way{g.leaving("service_again", "Service again", "Service again with the same steps", g.retry())}
	case state == model.CleanFailed && kept:
		return []Way{g.leaving("manual_clean_again", "Clean again", "Clean again with the same steps", g.retry())}
	case state == model.ServiceFailed:
		return byHand("Service again, with the steps as JSON", g.ownCommand("service", `--service-steps "${STEPS:?}"`))
	case state == model.RescueFailed:
		return byHand("Rescue again", g.command("rescue", `--rescue-password "${RESCUE_PASSWORD:?}"`))
	default:
		return nil
	}
}

func (g guide) allows(exit exit) bool {
	node := g.Node
	if slices.Contains(exit.verbs, lifecycle.Provide) {
		// A failed manual cleaning was never heading for available.
		return !node.Retired && node.TargetState != model.Manageable && g.HiddenDuplicates == 0 &&
			!slices.ContainsFunc(g.Duplicates, inUse)
	}
	return !slices.Contains(exit.verbs, lifecycle.Undeploy) || !node.Protected
}

func inUse(duplicate model.Status) bool { return lifecycle.InUse(duplicate.State) }

// unreachable reports whether the machine may be gone, or another node's.
func (g guide) unreachable() bool {
	return g.problem == powerFailure || g.problem == noAnswer || g.problem == sameMachine
}

func (g guide) removal() []Way {
	if !g.unreachable() || g.Node.Protected {
		return nil
	}
	text := "If the machine is gone for good, delete the node, which needs no BMC"
	if g.problem == sameMachine {
		text = "If this node is the wrong one, delete it, which leaves the machine alone"
	}
	node, moves := g.Node, []move{g.deleteNode()}
	deletable := !node.Busy && node.InstanceUUID == nil && slices.Contains(lifecycle.Deletable(), node.State)
	if !node.Maintenance && !deletable {
		moves = slices.Insert(moves, 0, g.setMaintenance("to be deleted"))
	}
	return []Way{g.way("delete", "Delete the node", text, moves...)}
}
