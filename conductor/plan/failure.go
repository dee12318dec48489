package plan

import (
	"slices"
	"strings"

	"unironic/db/model"
)

// faults has the operations in which a failed requested step puts the node in maintenance.
var faults = map[model.Operation]model.Fault{model.OpClean: model.CleanFailure, model.OpService: model.ServiceFailure}

// FailureCleanup returns the steps to run when a plan fails at its current step, and the fault to put on the node.
func FailureCleanup(plan *model.Plan) ([]model.Step, model.Fault) {
	fault := model.NoFault
	if step := plan.Current(); step != nil && step.Requested != nil {
		fault = faults[plan.Operation]
	}
	if fault == model.NoFault && !Uninterruptible(plan) {
		return plan.Cleanup, fault
	}
	// The step may still be writing firmware, so the machine stays on.
	return slices.DeleteFunc(slices.Clone(plan.Cleanup), func(step model.Step) bool {
		return step.Name == StepPowerOff || step.Name == StepRestoreInstance
	}), fault
}

// Uninterruptible reports whether the plan has begun a requested step that must not be cut off: BIOS, firmware, RAID,
// an erase of whole disks, or a clean or service step that the agent does not call abortable.
func Uninterruptible(plan *model.Plan) bool {
	step := plan.Current()
	if step == nil || step.Requested == nil || IsReserved(*step.Requested) {
		return false
	}
	requested := *step.Requested
	// The reboot that a step asks for may be where the firmware is written.
	rebooting := requested.RebootRequested && step.Name != StepRunAgentStep
	childRunsIt := requested.OnChildren && plan.Progress.Errand != nil
	if plan.Progress.Intent == nil && !rebooting && !childRunsIt {
		return plan.Change != nil
	}
	return mustFinish(requested, plan.Operation == model.OpDeploy)
}

// ShownUninterruptible is Uninterruptible for a plan that cannot be read: it names the requested step that the node
// shows, if that is of such a kind.
func ShownUninterruptible(node *model.Node) string {
	for i, shown := range []model.Object{node.DeployStep, node.CleanStep, node.ServiceStep} {
		abortable, _ := shown["abortable"].(bool)
		requested := model.RequestedStep{
			Interface: model.Text(shown, "interface"), Name: model.Text(shown, "step"), Abortable: abortable,
		}
		if isDeploy := i == 0; requested.Name != "" && !IsReserved(requested) && mustFinish(requested, isDeploy) {
			return requested.String()
		}
	}
	return ""
}

func mustFinish(requested model.RequestedStep, inDeploy bool) bool {
	return slices.Contains([]string{"bios", "firmware", "raid"}, requested.Interface) ||
		strings.Contains(requested.Name, "firmware") || ErasesWholeDisks(requested) || (!inDeploy && !requested.Abortable)
}
