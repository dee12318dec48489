package explain

import (
	"cmp"
	"slices"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db/model"
)

// Problem is a stable code for why a node needs attention.
type Problem = model.Problem

const (
	noConductor       Problem = "no_conductor"
	unreadablePlan            = model.ProblemUnreadablePlan
	unreadableNode            = model.ProblemUnreadableNode
	stalled                   = model.ProblemStalled
	newerPlan                 = model.ProblemNewerPlan
	fileRefused               = model.ProblemFileRefused
	sameMachine               = model.ProblemSameMachine
	importStale       Problem = plan.ImportStaleCode
	restored          Problem = model.RestoredCode
	failover          Problem = model.FailoverCode
	powerFailure      Problem = "power_failure"
	credentials               = model.ProblemCredentials
	noPassword        Problem = "awaits_password"
	noAnswer                  = model.ProblemNoAnswer
	deviceBusy                = model.ProblemDeviceBusy
	agentSilent               = model.ProblemAgentSilent
	agentTurnedAway           = model.ProblemAgentTurnedAway
	overrideIgnored           = model.ProblemOverrideIgnored
	noRootDevice              = model.ProblemNoRootDevice
	checksum                  = model.ProblemChecksum
	downloadFailed            = model.ProblemDownloadFailed
	ownHost                   = model.ProblemOwnHost
	agentFailed               = model.ProblemAgentFailed
	timeout                   = model.ProblemTimeout
	overdue                   = model.ProblemOverdue
	stepFailed                = model.ProblemStepFailed
	tryAgain          Problem = "try_again"
	aborted           Problem = "aborted"
	instanceNotBooted Problem = "instance_not_booted"
	powerSurprise     Problem = "power_surprise"
	healthCritical    Problem = "health_critical"
	healthWarning     Problem = "health_warning"
	warning           Problem = "warning"
	held              Problem = "held"
	cleanQueue        Problem = "clean_queue"
	unexplained       Problem = "maintenance_without_reason"
	maintenance       Problem = "maintenance"
)

type description struct {
	problem       Problem
	title, advice string
}

const healthAdvice = "Mend the part that the BMC's log or its web page names. " +
	"The node stays in service, and this ends when the BMC reports OK again."

// problems are in order of gravity.
var problems = []description{
	{noConductor, "No conductor serves the node",
		"Start unironic serve with the conductor role and the node's --conductor-group. Work that is less than an hour late goes on where it was."},
	{unreadablePlan, "The stored plan cannot be decoded",
		"The database answers, but this node's record of its work is damaged. The machine is left alone."},
	{unreadableNode, "A stored field of the node cannot be decoded",
		"The database answers, but this value is damaged. The machine is left alone, and its power is not polled."},
	{stalled, "The work's progress cannot be stored", "This is a fault in unironic or in the node's record. The conductor's log says more."},
	{newerPlan, "The plan waits for a newer conductor",
		"Finish the upgrade: start a conductor of the newer release in the node's group. The work then goes on where it was."},
	{sameMachine, "Another node has the same machine in use",
		"The machine was not touched. Correct this node's BMC address, or delete the node that is wrong."},
	{importStale, "The old Ironic has the machine in use",
		"This copy is out of date. Keep its maintenance, or a deploy here would wipe that machine, and run unironic import again: its report says what is in the way."},
	{restored, "Work was given up by a restore from a backup",
		"The machine may have been deployed since the backup. Find out what it runs before anything cleans or deploys it."},
	{failover, "A database failover may have lost the node's last changes",
		"The machine may have been deployed in the time that was lost. Find out what it runs before anything cleans or deploys it."},
	{powerFailure, "The BMC's power state cannot be read",
		"Check the BMC, the way to it, and its credentials. The maintenance lifts by itself once it answers."},
	{fileRefused, "The boot service could not serve a file",
		"Neither the BMC nor its network is at fault. Mend what the cause names: put the file back at its origin as it was, install the loader, or make room in the cache."},
	{credentials, "The credentials were refused", "Correct them before trying again: a BMC may lock the account."},
	{noPassword, "Imported without the BMC's password", "The BMC is left alone until it has one. unironic import --passwords sets many at once."},
	{noAnswer, "The BMC or the agent gave no usable answer", "Check that it is up, that the conductor can reach it, and what its own log says."},
	{deviceBusy, "The BMC or the agent stayed busy", "Let it finish, or reset the BMC."},
	{agentSilent, "The agent never called back", "The fault lies just after the last thing seen. The machine's console shows the rest."},
	{agentTurnedAway, "An agent called and was turned away", "The text says why. Most often a port is missing, or has the address of another machine."},
	{overrideIgnored, "The BMC does not keep the boot override", "Put the device first in the machine's own boot order, or reset the BMC, or update its firmware."},
	{noRootDevice, "No disk matches the root device hints", "No other disk stood in. Correct root_device, in instance_info or properties."},
	{checksum, "The image's checksum is missing or wrong", "Correct the checksum, in instance_info or in the step's arguments, or the file that it names."},
	{downloadFailed, "A file could not be downloaded", "Check the URL, and that the conductor can reach its server."},
	{ownHost, "This service itself could not do the work", "The machine is not at fault. Give unironic what the error names: disk space, open files, or a process for each role."},
	{agentFailed, "A step failed in the agent", "The agent's words say why, and its logs say more if it could hand them over."},
	{timeout, "A step ran out of time", "Look at what it waited for: the machine's console, or the BMC's own log."},
	{overdue, "Work was given up for being late", "The machine was not touched. Check its state before asking again."},
	{stepFailed, "A step failed", "Mend what the error names."},
	{tryAgain, "The work failed at the BMC, and can be tried again",
		"The BMC has answered since, or its driver_info has been changed. Nothing is repeated by itself."},
	{healthCritical, "The BMC reports a critical hardware fault", healthAdvice},
	{aborted, "A client aborted the work", ""},
	{instanceNotBooted, "The machine never booted its instance",
		"It is active only because it was powered on. Look at its console, and check that the BMC honours the boot override."},
	{powerSurprise, "The power changed, and not through this service",
		"Look to the operating system, the BMC's own log or the power supply. The machine was left as it was found."},
	{healthWarning, "The BMC warns of a hardware fault", healthAdvice},
	{warning, "The last event was a warning", ""},
	{held, "A hold step waits for a person", "Nothing happens until a client sends unhold or abort."},
	{cleanQueue, "Cleaning waits for its turn",
		"Nothing has been erased yet. If this is a mistaken mass wipe, abort it now; if not, wait, or raise --max-concurrent-cleans."},
	{unexplained, "In maintenance, and no reason was given",
		"Ask whoever set it. --require-maintenance-reason refuses such requests."},
	{maintenance, "In maintenance by request", "It stays until a client lifts it."},
}

func describe(p Problem) description {
	if i := slices.IndexFunc(problems, func(d description) bool { return d.problem == p }); i >= 0 {
		return problems[i]
	}
	return description{}
}

// diagnose returns the node's gravest problem, if it has one, and the words that show it.
// Bad health is added to the words of any other problem.
func diagnose(s *model.Status) (Problem, string) {
	problem, text := diagnoseService(s)
	switch health := describeHealth(s.Health); {
	case health == "":
		return problem, text
	case problem == "", problem == warning:
		return healthProblem(s.Health), strings.TrimSpace(health + " " + text)
	default:
		return problem, strings.TrimSpace(text + " " + health)
	}
}

// diagnoseService looks at all but the health.
func diagnoseService(s *model.Status) (Problem, string) {
	kind := lifecycle.KindOf(s.State)
	switch obstacle := obstacleOf(s); {
	case obstacle.Problem != "":
		return obstacle.Problem, obstacle.Text
	case !s.Served && s.HasPlan:
		return noConductor, "Its work is stalled until " + conductorOf(s) + " is back."
	case s.MaintenanceCode == plan.ImportStaleCode:
		return importStale, s.MaintenanceReason
	case s.Fault == model.StaleRecord && s.MaintenanceCode == model.FailoverCode:
		return failover, s.MaintenanceReason
	case s.Fault == model.StaleRecord:
		return restored, s.MaintenanceReason
	case s.Imported != nil && plan.AwaitedPassword(s.Imported) != nil:
		return noPassword, ""
	case s.Fault == model.PowerFailure:
		return powerFailure, s.MaintenanceReason
	case s.Failure != nil && bmcIsMended(s):
		return tryAgain, s.Failure.Text
	case s.Failure != nil:
		return classify(*s.Failure), s.Failure.Text
	case len(s.RefusedFiles) > 0:
		return fileRefused, model.DescribeRefusals(s.RefusedFiles)
	case s.LastWarning != nil && s.LastWarning.Severity == model.Failure && !s.HasPlan:
		return classify(*s.LastWarning), s.LastWarning.Text
	case s.Fault != model.NoFault, failed(s):
		return stepFailed, cmp.Or(s.LastError, s.MaintenanceReason)
	case s.Maintenance && strings.TrimSpace(s.MaintenanceReason) == "":
		return unexplained, ""
	case s.Maintenance:
		return maintenance, s.MaintenanceReason
	case kind == lifecycle.Held:
		return held, ""
	case s.Queued:
		return cleanQueue, ""
	case s.PowerSurprise != nil && !s.HasPlan:
		return powerSurprise, s.PowerSurprise.Text
	// A refusal that still holds was found above.
	case s.LastWarning != nil && !s.HasPlan && s.LastWarning.Code != plan.PasswordAwaitedCode &&
		Problem(s.LastWarning.Code) != fileRefused:
		if problem := Problem(s.LastWarning.Code); problem == instanceNotBooted || problem == powerSurprise {
			return problem, s.LastWarning.Text
		}
		return warning, s.LastWarning.Text
	case !s.Served:
		return noConductor, "Its power is not polled until " + conductorOf(s) + " is back."
	default:
		return "", ""
	}
}

func conductorOf(s *model.Status) string {
	return "a conductor of the " + cmp.Or(s.ConductorGroup, "default") + " group"
}

// bmcIsMended reports whether what kept the failed work from the BMC is over, as far as is known.
func bmcIsMended(s *model.Status) bool {
	problem := classify(*s.Failure)
	return (problem == credentials || problem == noAnswer) && s.PollFailures == 0 &&
		(s.BMCFailure == model.BMCAnswered || s.BMCFailure == model.BMCEdited)
}

func failed(s *model.Status) bool {
	return s.Failure != nil || s.State == model.Error || lifecycle.KindOf(s.State) == lifecycle.Failed
}

// classify reads the words of a failure only if it has no stored problem and its code does not tell.
func classify(failure model.Reason) Problem {
	if failure.Problem != "" {
		return failure.Problem
	}
	switch problem := Problem(failure.Code); problem {
	case credentials, noAnswer, deviceBusy, downloadFailed, overdue, aborted, restored, failover:
		return problem
	default:
		return problemOfFirstRelease(failure)
	}
}
