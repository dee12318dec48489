package plan

import (
	"slices"
	"strings"

	"unironic/db/model"
)

// FailureCleanup returns what is left to do for a plan that fails at its current step, and the
// fault that this is.
func FailureCleanup(plan *model.Plan) ([]model.Step, model.Fault) {
	fault := model.NoFault
	if step := plan.Current(); step != nil && step.Requested != nil {
		fault = map[model.Operation]model.Fault{model.OpClean: model.CleanFailure, model.OpService: model.ServiceFailure}[plan.Operation]
	}
	if fault == model.NoFault && !Uninterruptible(plan) {
		return plan.Cleanup, fault
	}
	// The step may still be writing firmware, so the machine stays on.
	return slices.DeleteFunc(slices.Clone(plan.Cleanup), func(step model.Step) bool {
		return step.Name == StepPowerOff || step.Name == StepRestoreInstance
	}), fault
}

// Uninterruptible reports whether the plan is in the middle of a task that must not be cut off:
// firmware, RAID, a secure erase, or a clean or service step that the agent does not call abortable.
func Uninterruptible(plan *model.Plan) bool {
	step := plan.Current()
	if step == nil || step.Requested == nil || IsReserved(*step.Requested) {
		return false
	}
	requested := *step.Requested
	// The reboot that a step asks for may be where the firmware is written.
	if rebooting := requested.RebootRequested && step.Name != StepRunAgentStep; plan.Progress.Intent == nil && !rebooting {
		return plan.Change != nil
	}
	return slices.Contains([]string{"bios", "firmware", "raid"}, requested.Interface) || strings.Contains(requested.Name, "firmware") ||
		ErasesWholeDisks(requested) || (plan.Operation != model.OpDeploy && !requested.Abortable)
}
