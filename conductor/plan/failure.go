package plan

import (
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/boolean"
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
	return WithoutPowerOff(plan.Cleanup), fault
}

// WithoutPowerOff returns the steps of a clean-up that leave the machine on.
func WithoutPowerOff(cleanup []model.Step) []model.Step {
	return slices.DeleteFunc(slices.Clone(cleanup), func(step model.Step) bool {
		return step.Name == StepPowerOff || step.Name == StepRestoreInstance
	})
}

// KeepOnKey in driver_info wins over Settings.KeepOnAfterFailedDeploy.
const KeepOnKey = "keep_on_after_failed_deploy"

// LeftOn begins the sentence that a failure's reason gets if the machine is kept on.
const LeftOn = "The machine was left on"

// KeepsOn names the setting that keeps the machine of a failed plan on, or is empty. A machine that is off, or only
// about to come on, has nothing to show, and gets the usual clean-up.
func (s Settings) KeepsOn(node *model.Node, plan *model.Plan) (setting string) {
	if plan.Operation != model.OpDeploy || len(plan.Cleanup) == 0 || node.Power != model.PowerOn {
		return ""
	}
	switch wanted, given := boolean.Parse(node.DriverInfo[KeepOnKey]); {
	case wanted:
		return "driver_info " + KeepOnKey
	case !given && s.KeepOnAfterFailedDeploy:
		return "--keep-on-after-failed-deploy"
	default:
		return ""
	}
}

func checkKeepOn(node *model.Node) error {
	if _, valid := boolean.Parse(node.DriverInfo[KeepOnKey]); !valid && DriverInfoText(node, KeepOnKey) != "" {
		return fmt.Errorf("driver_info %s must be true or false", KeepOnKey)
	}
	return nil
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
