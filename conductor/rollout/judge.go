package rollout

import (
	"fmt"
	"slices"
	"strings"

	"unironic/conductor/audit"
	"unironic/conductor/explain"
	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db/model"
	"unironic/internal/access"
)

var actions = map[model.State]model.TurnAction{
	model.Active: model.ActionService, model.Manageable: model.ActionClean, model.Available: model.ActionCleanAndProvide,
}

func verbOf(action model.TurnAction) string {
	if action == model.ActionService {
		return string(lifecycle.Service)
	}
	return string(lifecycle.Clean)
}

// judge says what a rollout would do with a node, in the preview and again at the node's turn. It does no I/O.
type judge struct {
	rollout *model.Rollout
	starter model.Caller
	steps   []model.RequestedStep
}

func judgeFor(rollout *model.Rollout) judge {
	return judge{rollout, starterOf(rollout), plan.RunbookSteps(&rollout.Runbook)}
}

// surroundings is what counts beside the node's own record.
type surroundings struct {
	// settings are those of the node's conductors.
	settings plan.Settings
	// otherRollout is the UUID of another rollout that has the node.
	otherRollout string
}

// turnFor returns a pending turn, or a skipped one with the reason.
func (j judge) turnFor(node *model.Node, around surroundings) model.Turn {
	turn := model.Turn{
		NodeID: node.ID, Holders: node.Holders(), UUID: node.UUID, NodeState: node.State, State: model.TurnPending,
		Action: actions[node.State], Value: valueOf(node, j.rollout.OnePer),
	}
	if node.Name != nil {
		turn.Name = *node.Name
	}
	if reason := j.whyNot(node, around); reason != "" {
		return skipped(turn, reason)
	}
	traits := j.rollout.Runbook.Traits
	if !slices.ContainsFunc(traits, func(trait string) bool { return slices.Contains(node.Traits, trait) }) {
		turn.MissingTrait = traits[0]
		return skipped(turn, fmt.Sprintf("It lacks the runbook's trait %s.", strings.Join(traits, " or ")))
	}
	if err := j.checkSteps(node, around.settings); err != nil {
		why := node.SeenBy(j.starter.Rights).Text(transition.Capitalised(err.Error()))
		return skipped(turn, "The runbook cannot run on it. "+why)
	}
	turn.ErasesDisks = slices.ContainsFunc(j.steps, audit.DestroysData) ||
		turn.Action == model.ActionCleanAndProvide && len(around.settings.AutomatedCleanPlan(node).Steps) > 0
	return turn
}

func skipped(turn model.Turn, reason string) model.Turn {
	turn.State, turn.Action, turn.ErasesDisks, turn.Reason = model.TurnSkipped, model.ActionSkip, false, reason
	return turn
}

// whyNot returns the reason to skip a node whatever the runbook, or "".
func (j judge) whyNot(node *model.Node, around surroundings) string {
	sight := node.SeenBy(j.starter.Rights)
	switch {
	case !j.starter.Rights.May(access.Provision, node.Holders()):
		return j.starter.Forbid(access.Provision).Error()
	case explain.IsMetal3s(node):
		return "It is metal3's, and baremetal-operator would undo or trip over the work. Change its BareMetalHost instead."
	case node.Maintenance && node.MaintenanceReason != nil:
		return "It is in maintenance: " + model.Brief(sight.MaintenanceReason(*node.MaintenanceReason, node.Fault))
	case node.Maintenance:
		return "It is in maintenance."
	case node.Protected:
		return "It is protected. " + transition.QuoteReason(node.ProtectedReason)
	case around.otherRollout != "" && sight.Whole():
		return "It is in another rollout, " + around.otherRollout + ", until that is done with it or cancelled."
	case around.otherRollout != "":
		return "It is in another rollout."
	case node.Busy || lifecycle.HasWork(node.State):
		return fmt.Sprintf("It is busy, in state %q.", node.State)
	case actions[node.State] == "":
		return fmt.Sprintf("It is in state %q. A rollout takes active, manageable and available nodes.", node.State)
	case node.State == model.Available && node.InstanceUUID != nil:
		return "It is busy: it has been allocated, and awaits its deploy."
	default:
		return ""
	}
}

// checkSteps finds what would refuse the request, or fail it before the machine is touched.
func (j judge) checkSteps(node *model.Node, settings plan.Settings) error {
	if err := plan.CheckRunbook(&j.rollout.Runbook, node, false); err != nil {
		return err
	}
	work, err := settings.PlanFor(verbOf(actions[node.State]), node, nil,
		plan.Arguments{RequestedSteps: j.steps, DisableRamdisk: j.rollout.Runbook.DisableRamdisk})
	if err == nil {
		_, err = plan.CheckRequestedSteps(node, work)
	}
	return err
}

// unconfirmed returns how a turn, as judged now, goes beyond what the starter confirmed, or "".
func unconfirmed(confirmed, now model.Turn) string {
	switch {
	case confirmed.Action == model.ActionSkip:
		return "It was listed as skipped when the rollout was confirmed."
	case now.Action != confirmed.Action:
		return fmt.Sprintf("It has become %s since the rollout was confirmed.", now.NodeState)
	case now.ErasesDisks && !confirmed.ErasesDisks:
		return "Its disks would be erased, which was not so when the rollout was confirmed."
	default:
		return ""
	}
}

func noConductorFor(group string) string {
	return fmt.Sprintf("No conductor serves its conductor group %q.", group)
}
