package steps

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"unironic/db/model"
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
	case node.Interface(task.Interface) == fakeInterface && slices.Contains(fakeTasks, task.String()):
		return nil, true, nil
	case plan.Operation != model.OpDeploy || !usesAgent(node, plan):
		return nil, false, nil
	}
	switch task.String() {
	case taskWriteImage:
		if plan.Image.Cached {
			return named(stepServeImage, stepRunAgentTask), true, nil
		}
		return named(stepRunAgentTask), true, nil
	case taskPrepareBoot:
		return named(stepInstallBootloader), true, nil
	case taskTearDownAgent:
		return named(stepShutDownAgent, stepPowerOff), true, nil
	case taskSwitchNetwork: // the noop network interface has none to switch to
		return nil, true, nil
	case taskBootInstance:
		return append(unbootSequence(node), named(stepBootFromDisk, stepStartMachine)...), true, nil
	default:
		return nil, false, nil
	}
}

func reservedSteps(node *model.Node, plan *model.Plan, task model.Task) ([]model.Step, error) {
	agentIsUp := usesAgent(node, plan) && (plan.Operation != model.OpDeploy || task.Priority > tearDownPriority)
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
		if agentIsUp {
			return named(stepSetBootDevice, stepPowerOn, stepWaitForAgent), nil
		}
		return named(stepPowerOn), nil
	default:
		if agentIsUp {
			return rebootAgentSequence(node), nil
		}
		return named(stepPowerOff, stepStartMachine), nil
	}
}

func (r *Run) hold(context.Context) (Result, error) { return Result{Hold: true}, nil }

func (r *Run) pause(context.Context) (Result, error) {
	progress := &r.Plan.Progress
	if progress.AskedAt.IsZero() {
		progress.AskedAt = r.Ledger.Now()
	}
	length := time.Duration(r.step().Seconds) * time.Second
	left := length - r.Ledger.Now().Sub(progress.AskedAt)
	if left <= 0 {
		return done, nil
	}
	return wait(fmt.Sprintf("a pause of %s to pass", length), length+time.Hour, left, ""), nil
}
