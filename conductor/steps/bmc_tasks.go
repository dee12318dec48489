package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

// followTask waits for the end of the change's task, and reboots the machine if the task needs that.
func (r *Run) followTask(ctx context.Context) (Result, error) {
	change := r.Plan.Change
	if change.NeedsReboot && !change.Rebooted {
		return r.rebootForChange(), nil
	}
	if change.Task == "" && change.Subject != plan.SubjectSettings {
		// Some BMCs start a task and do not name it.
		tasks, err := r.listTasks(ctx)
		if err != nil {
			return done, r.duringUpdate(err)
		}
		change.Task = newTask(change, tasks)
	}
	if change.Task == "" {
		return done, nil
	}
	status, err := r.taskStatus(ctx, change.Task)
	switch {
	case err != nil:
		return done, r.duringUpdate(err)
	case status.State == drivers.TaskFailed:
		return done, r.taskFailure(ctx, status)
	case status.State == drivers.TaskDone:
		change.Finished = true
		return done, nil
	case status.State == drivers.TaskGone && (change.Seen || change.Rebooted || r.waited() > r.lateTaskTime()):
		return done, nil
	case !change.Rebooted && r.taskAwaitsReboot(status):
		return r.rebootForChange(), nil
	}
	change.Seen = change.Seen || status.State != drivers.TaskGone
	what := fmt.Sprintf("the BMC%s to finish its task %s", r.atAddress(), change.Task)
	advice := strings.TrimSpace("Look at the task on the BMC. " + status.Message)
	return wait(what, r.AgentStepTimeout, changeRecheck, advice), nil
}

// taskFailure is the error for a failed task. It is nil if the new firmware runs all the same, since the BMC's
// restart into it may have cut the task off.
func (r *Run) taskFailure(ctx context.Context, status drivers.TaskStatus) error {
	change := r.Plan.Change
	if plan.MayRestartBMC(change.Subject) {
		now, err := r.look(ctx, change.Subject)
		if err != nil {
			return r.duringUpdate(err)
		}
		if changed(change.Before, now) {
			r.warn("firmware_task_failed",
				fmt.Sprintf("The new version runs, though the BMC's task %s failed: %s.", change.Task, status.Message))
			return nil
		}
	}
	err := fmt.Errorf("the BMC's task %s failed: %s", change.Task, status.Message)
	servedByUs := func(image model.FirmwareImage) bool { return image.Secret != "" }
	if plan.IsFirmware(change.Subject) && slices.ContainsFunc(r.Plan.Firmware, servedByUs) {
		return fmt.Errorf(`%w. If the BMC cannot reach the boot service at %s, give the image "source": "http"`,
			err, r.externalURL())
	}
	return err
}

// taskAwaitsReboot reports whether the task says so, or has stood still for long where Ironic would reboot.
// A task that moves is never cut off: a reboot in the middle of a flash can ruin a board.
func (r *Run) taskAwaitsReboot(status drivers.TaskStatus) bool {
	change := r.Plan.Change
	if change.TaskMovedAt.IsZero() || change.TaskProgress != status.Progress {
		change.TaskProgress, change.TaskMovedAt = status.Progress, r.Store.Now()
	}
	switch standstill := r.since(change.TaskMovedAt); status.State {
	case drivers.TaskNeedsReboot:
		return true
	case drivers.TaskStarting:
		if !plan.IsFirmware(change.Subject) {
			return standstill > r.POSTTime
		}
		return change.Subject != drivers.FirmwareBMC && standstill > r.RetryTime/2
	case drivers.TaskRunning:
		limit := r.POSTTimeout()
		if r.Node.Power == model.PowerOff { // Switching it on cuts nothing off.
			limit = r.POSTTime
		}
		return (change.Subject == drivers.FirmwareBIOS || change.Subject == plan.SubjectFirmware) && standstill > limit
	default:
		return false
	}
}

// confirmChange waits for the change itself, since a finished task may only have staged it.
func (r *Run) confirmChange(ctx context.Context) (Result, error) {
	change := r.Plan.Change
	now, err := r.look(ctx, change.Subject)
	firmware := plan.IsFirmware(change.Subject)
	// A BMC that restarts into its new firmware forgets the task, which then counts as finished.
	finished := change.Finished || (change.Subject == drivers.FirmwareBMC && change.Seen && change.BMCWasAway)
	switch {
	case err != nil:
		return done, r.duringUpdate(err)
	case changed(change.Before, now), change.Subject == plan.SubjectForeign: // It is confirmed.
	case change.Subject != drivers.FirmwareBMC && !change.Rebooted && r.mayRebootForChange():
		return r.rebootForChange(), nil
	case firmware && finished && r.waited() > r.sameVersionTime()+r.firmwareWait():
		r.warn("firmware_unchanged",
			fmt.Sprintf("The update of %s finished, and its version is still %q.", change.Subject, change.Before))
	default:
		what := fmt.Sprintf("the BMC%s to show the change of %s", r.atAddress(), change.Subject)
		limit := max(r.settleTime(), r.stagingTime()) + r.firmwareWait() + 2*changeRecheck
		return wait(what, limit, changeRecheck, "It accepted the request. Look at its own log."), nil
	}
	if !firmware {
		return r.endChange(ctx)
	}
	if err := r.noteFirmware(ctx, change.Subject); err != nil {
		return done, r.duringUpdate(err)
	}
	return expand(r.afterFirmware()...), nil
}

// sameVersionTime is how long a finished update may show the old version before we conclude that the image had
// that version. After a reboot the machine may be flashing for much longer than a POST takes.
func (r *Run) sameVersionTime() time.Duration {
	if r.Plan.Change.Rebooted {
		return r.settleTime()
	}
	return min(r.settleTime(), r.POSTTime)
}

// mayRebootForChange holds the reboot back for the client's wait after a finished task, and otherwise for
// the staging time.
func (r *Run) mayRebootForChange() bool {
	if r.Plan.Change.Finished {
		return r.waited() >= r.firmwareWait()
	}
	return r.waited() > r.stagingTime()
}

// stagingTime is how long to leave a machine alone whose BMC has not said that it is finished. With
// no task ever seen, it may still be fetching or flashing.
func (r *Run) stagingTime() time.Duration {
	if change := r.Plan.Change; change.Task == "" && plan.IsFirmware(change.Subject) {
		return plan.POSTFactor * r.PowerTimeout / 2
	}
	return r.lateTaskTime()
}

// settleTime is how long a change may take to show. It is short if the agent has called back since the reboot,
// because the POST is over then.
func (r *Run) settleTime() time.Duration {
	if r.Plan.Change.Rebooted && plan.AgentIsUp(r.Node, r.Plan, *r.step().Requested) {
		return r.RetryTime
	}
	return plan.POSTFactor * r.PowerTimeout
}

func (r *Run) endChange(context.Context) (Result, error) {
	r.Plan.Change = nil
	return done, nil
}
