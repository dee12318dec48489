package explain

import (
	"regexp"
	"slices"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db/model"
)

// exit is verbs that lead out of a state, one after the other.
type exit struct {
	text  string
	verbs []lifecycle.Event
}

func by(text string, verbs ...lifecycle.Event) exit { return exit{text, verbs} }

var (
	giveUp     = by("Give the instance up, which erases the disks if cleaning is on:", lifecycle.Undeploy)
	stop       = by("Stop it:", lifecycle.Abort)
	goOn       = by("Go on:", lifecycle.Unhold)
	toInstance = by("Boot the instance again:", lifecycle.Unrescue)
	endService = by("Stop, and go back to the instance:", lifecycle.Abort)
	cleanAgain = by("Clean again, which erases the disks, and make it available:", lifecycle.Manage, lifecycle.Provide)
	backOut    = by("Go back to manageable:", lifecycle.Manage)
)

// exits leaves out the working states, which take no verb, and active and available, where a node is meant to stay.
var exits = map[model.State][]exit{
	model.Enroll:         {by("Verify the BMC:", lifecycle.Manage)},
	model.Manageable:     {by("Make it available, which erases the disks if cleaning is on:", lifecycle.Provide)},
	model.InspectWait:    {stop},
	model.InspectFailed:  {by("Inspect again:", lifecycle.Inspect), backOut},
	model.CleanWait:      {stop},
	model.CleanHold:      {goOn, stop},
	model.CleanFailed:    {cleanAgain, backOut},
	model.DeployWait:     {giveUp}, // abort would need API version 1.110
	model.DeployHold:     {goOn, stop},
	model.DeployFailed:   {by("Deploy again:", lifecycle.Deploy), giveUp},
	model.Error:          {by("Undeploy again, which erases the disks if cleaning is on:", lifecycle.Undeploy)},
	model.AdoptFailed:    {by("Adopt again:", lifecycle.Adopt), backOut},
	model.RescueWait:     {stop},
	model.Rescue:         {toInstance},
	model.RescueFailed:   {toInstance, giveUp},
	model.UnrescueFailed: {toInstance, giveUp},
	model.ServiceWait:    {endService},
	model.ServiceHold:    {goOn, endService},
	model.ServiceFailed:  {by("Go back to the instance:", lifecycle.Abort), giveUp},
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

// guide writes the commands for one node.
type guide struct {
	*model.NodeDetails
	problem Problem
	word    string
}

func (g guide) command(action string, flags ...string) string {
	return strings.Join(append([]string{"baremetal node", action, g.word}, flags...), " ")
}

func waysOut(d *model.NodeDetails, problem Problem) []Way {
	var forHealth []Way
	g := guide{d, problem, WordFor(model.NodeName{UUID: d.Status.UUID, Name: d.Status.Name})}
	if obstacleOf(&d.Status).Problem != "" {
		return g.unsticking()
	}
	if problem == healthCritical || problem == healthWarning {
		g.problem = "" // It stands in the way of nothing.
		forHealth = []Way{{
			"To keep new work off it meanwhile:", []string{g.command("maintenance set", "--reason 'hardware fault'")},
		}}
	}
	return slices.Concat(forHealth, g.underMetal3(), g.remedies(), g.switchingOff(), g.exits(), g.removal())
}

func (g guide) switchingOff() []Way {
	if g.Node.State != model.DeployFailed || g.Node.Power != model.PowerOn || g.Node.Busy ||
		!strings.Contains(g.Node.StateCause.Text, plan.LeftOn) {
		return nil
	}
	return []Way{{"The machine is still on. When you have looked at it, switch it off:", []string{g.command("power off")}}}
}

// remedies mend the cause. A value that only the operator knows appears as a shell variable that must be set.
func (g guide) remedies() []Way {
	way := func(text string, commands ...string) []Way { return []Way{{text, commands}} }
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
			return way("Insert the ISO and boot it again:", g.command("rebuild"))
		}
	case fileRefused:
		if g.Node.State == model.Active && !g.Node.Protected {
			return way("If the file has changed for good, boot the new one, which restarts the machine:",
				g.command("rebuild"))
		}
	case powerSurprise:
		return []Way{
			{"Have it on:", []string{g.command("power on")}}, {"Have it off:", []string{g.command("power off")}},
		}
	case unexplained, maintenance:
		return way("Lift the maintenance:", g.command("maintenance unset"))
	case "":
		// Power actions are refused during cleaning.
		if lookedUpOnly(g.Boot) && lifecycle.KindOf(g.Node.State) == lifecycle.Waiting &&
			g.Node.State != model.CleanWait {
			return way("If no heartbeat comes, boot a new agent:", g.command("reboot"))
		}
	}
	return nil
}

func (g guide) forStaleRecord() (ways []Way) {
	isFailed := failed(&g.Status)
	if !isFailed && !g.Node.Maintenance {
		return nil
	}
	removal := []string{g.command("delete")}
	if !g.Node.Maintenance {
		removal = slices.Insert(removal, 0, g.command("maintenance set", "--reason 'older than its machine'"))
	}
	ways = []Way{{
		"If the machine is in use and the node does not say so, delete the node, which leaves it running; " +
			"then enrol, manage and adopt it:", removal,
	}}
	if !isFailed {
		ways = append(ways, Way{"If the node is right about the machine:", []string{g.command("maintenance unset")}})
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
	var ways []Way
	for _, exit := range exits[node.State] {
		if g.allows(exit) {
			if g.problem == restored || g.problem == failover {
				exit.text = "Only if it is not in use. " + exit.text
			}
			ways = append(ways, Way{exit.text, g.commandsFor(exit)})
		}
	}
	return ways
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

func (g guide) commandsFor(exit exit) []string {
	var commands []string
	if g.Node.Maintenance {
		commands = append(commands, g.command("maintenance unset"))
	}
	for _, verb := range exit.verbs {
		switch verb {
		case lifecycle.Deploy:
			commands = append(commands, g.command("deploy"))
		case lifecycle.Undeploy:
			commands = append(commands, g.command("undeploy"))
		default:
			commands = append(commands, g.command(string(verb)))
		}
	}
	return commands
}

// unreachable reports whether the machine may be gone, or another node's.
func (g guide) unreachable() bool {
	return g.problem == powerFailure || g.problem == noAnswer || g.problem == sameMachine
}

func (g guide) removal() []Way {
	if !g.unreachable() || g.Node.Protected {
		return nil
	}
	way := Way{Text: "If the machine is gone for good, delete the node, which needs no BMC:"}
	if g.problem == sameMachine {
		way.Text = "If this node is the wrong one, delete it, which leaves the machine alone:"
	}
	node := g.Node
	deletable := !node.Busy && node.InstanceUUID == nil && slices.Contains(lifecycle.Deletable(), node.State)
	if !node.Maintenance && !deletable {
		way.Commands = []string{g.command("maintenance set", "--reason 'to be deleted'")}
	}
	way.Commands = append(way.Commands, g.command("delete"))
	return []Way{way}
}
