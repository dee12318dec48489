package steps

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	defaultPauseSeconds = 5
	maxPauseSeconds     = 24 * 60 * 60
)

// fakeTasks are the steps that Ironic's fake interfaces offer. They do nothing.
var fakeTasks = []string{
	"bios.apply_configuration", "bios.factory_reset", "bios.cache_bios_settings", "firmware.update", "vendor.log_passthrough",
}

// isReserved reports whether a task is one that Ironic takes on any interface, any number of times.
func isReserved(task model.Task) bool {
	return slices.Contains([]string{"hold", "wait", "power_on", "power_off", "reboot"}, task.Name)
}

// ownSteps returns the steps of a task that the conductor carries out itself.
func ownSteps(node *model.Node, plan *model.Plan, task model.Task) (steps []model.Step, own bool, err error) {
	switch {
	case isReserved(task):
		steps, err = reservedSteps(node, plan, task)
		return steps, true, err
	case implementation(node, task.Interface) == fakeInterface && slices.Contains(fakeTasks, task.String()):
		return nil, true, nil
	case implementation(node, task.Interface) == redfishInterface && redfishTasks[task.String()] != nil:
		steps, err = redfishTasks[task.String()](node, task)
		return steps, true, err
	case plan.Operation != model.OpDeploy || !usesAgent(node, plan):
		return nil, false, nil
	}
	switch task.String() {
	case taskWriteImage:
		if plan.Image == nil {
			return nil, false, nil
		}
		if plan.Image.Cached {
			return named(stepServeImage, stepRunAgentTask), true, nil
		}
		return named(stepRunAgentTask), true, nil
	case taskPrepareBoot:
		if plan.Image == nil {
			return nil, true, nil
		}
		return named(stepInstallBootloader), true, nil
	case taskTearDownAgent:
		return named(stepShutDownAgent, stepPowerOff), true, nil
	case taskSwitchNetwork: // the noop network interface has none to switch to
		return nil, true, nil
	case taskBootInstance:
		return diskSequence(node), true, nil
	default:
		return nil, false, nil
	}
}

// redfishTasks turn a task's arguments into its steps, or say what is wrong with them.
var redfishTasks = map[string]func(*model.Node, model.Task) ([]model.Step, error){
	"bios.apply_configuration":  biosSteps,
	"bios.factory_reset":        always(named(stepResetBIOS, stepReadFacts)...),
	"firmware.update":           firmwareSteps,
	"raid.create_configuration": raidSteps,
	"raid.apply_configuration":  raidSteps,
	"raid.delete_configuration": always(named(stepDeleteVolumes)...),

	"management.reset_secure_boot_keys_to_default": always(model.Step{Name: stepResetBootKeys, Choice: string(drivers.KeysToDefault)}),
	"management.clear_secure_boot_keys":            always(model.Step{Name: stepResetBootKeys, Choice: string(drivers.DeleteAllKeys)}),
}

func always(steps ...model.Step) func(*model.Node, model.Task) ([]model.Step, error) {
	return func(*model.Node, model.Task) ([]model.Step, error) { return slices.Clone(steps), nil }
}

// agentIsUp reports whether the agent is running when a task's turn comes, and is needed after it.
func agentIsUp(node *model.Node, plan *model.Plan, task model.Task) bool {
	return usesAgent(node, plan) && (plan.Operation != model.OpDeploy || task.Priority > tearDownPriority)
}

// rebootSequence restarts a machine in the middle of a task, into what it was running.
func rebootSequence(node *model.Node, plan *model.Plan, task model.Task) []model.Step {
	if agentIsUp(node, plan, task) {
		return rebootAgentSequence(node)
	}
	return named(stepPowerOff, stepStartMachine)
}

func reservedSteps(node *model.Node, plan *model.Plan, task model.Task) ([]model.Step, error) {
	switch task.Name {
	case "hold":
		return named(stepHold), nil
	case "wait":
		seconds := defaultPauseSeconds
		if given := model.Text(task.Args, "seconds"); given != "" {
			var err error
			if seconds, err = strconv.Atoi(given); err != nil || seconds < 0 || seconds > maxPauseSeconds {
				return nil, fmt.Errorf("seconds is %q, and must be a whole number from 0 to %d", given, maxPauseSeconds)
			}
		}
		return []model.Step{{Name: stepPause, Seconds: seconds}}, nil
	case "power_off":
		return named(stepPowerOff), nil
	case "power_on":
		if agentIsUp(node, plan, task) {
			return named(stepSetBootDevice, stepPowerOn, stepWaitForAgent), nil
		}
		return named(stepPowerOn), nil
	default:
		return rebootSequence(node, plan, task), nil
	}
}

func (r *Run) hold(context.Context) (Result, error) { return Result{Hold: true}, nil }

func (r *Run) pause(context.Context) (Result, error) {
	length := time.Duration(r.step().Seconds) * time.Second
	left := length - r.waited()
	if left <= 0 {
		return done, nil
	}
	return wait(fmt.Sprintf("a pause of %s to pass", length), length+time.Hour, left, ""), nil
}
