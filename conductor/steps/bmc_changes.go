package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

const (
	maxUnanswered = 2
	changeRecheck = 15 * time.Second
)

// lateTaskTime is how long a task that a BMC has accepted may take to show.
func (r *Run) lateTaskTime() time.Duration { return r.RetryTime / 4 }

// waited returns how long this step has been asking the same question.
func (r *Run) waited() time.Duration {
	progress := &r.Plan.Progress
	if progress.AskedAt.IsZero() {
		progress.AskedAt = r.Store.Now()
	}
	return r.since(progress.AskedAt)
}

// duringUpdate lets any error of a BMC pass while it updates firmware: one that is restarting may refuse
// the password, or list no systems.
func (r *Run) duringUpdate(err error) error {
	change := r.Plan.Change
	if err == nil || change == nil || !plan.IsFirmware(change.Subject) {
		return err
	}
	change.BMCWasAway = true
	return retryableError{err}
}

// look returns how a change's subject is now, in a form that differs once it has changed.
func (r *Run) look(ctx context.Context, subject string) (string, error) {
	switch subject {
	case plan.SubjectForeign: // Only its task tells.
		return "", nil
	case plan.SubjectSettings:
		state, err := read(ctx, r, drivers.BIOS.BIOSState)
		return biosFingerprint(state), err
	case plan.SubjectVolumes:
		controllers, err := read(ctx, r, drivers.RAID.Controllers)
		return fmt.Sprint(drivers.LogicalDisks(controllers)), err
	case plan.SubjectModes:
		controllers, err := read(ctx, r, drivers.RAID.Controllers)
		return fmt.Sprint(notInRAIDMode(controllers)), err
	default:
		components, err := read(ctx, r, drivers.Firmware.FirmwareComponents)
		return firmwareVersion(components, subject), err
	}
}

// startChange asks the BMC for a change once, and then has it followed and confirmed before the steps
// given. After a crash it looks for the BMC's task, and for the change itself, before it asks again.
func startChange[Capability any](
	ctx context.Context, r *Run, subject string, ask func(Capability) (drivers.Receipt, error), then ...model.Step,
) (Result, error) {
	machine, err := bmc[Capability](r)
	if err != nil {
		return done, err
	}
	follow := expand(append(plan.Named(plan.StepFollowTask, plan.StepConfirmChange), then...)...)
	if change := r.Plan.Change; change != nil && change.Subject != subject { // The step has found its last request carried out.
		return follow, nil
	}
	tasks, err := r.listTasks(ctx)
	var now string
	if err == nil {
		now, err = r.look(ctx, subject)
	}
	if change := r.Plan.Change; err != nil && change != nil && plan.MayRestartBMC(subject) && !change.BMCWasAway {
		change.BMCWasAway = true
		// The update may be why the BMC is away, and that takes longer than this step would try.
		return expand(model.Step{Name: plan.StepWaitForBMC}, *r.step()), nil
	} else if err != nil {
		return done, err
	}
	firstRequest := r.Plan.Change == nil
	if change := r.Plan.Change; firstRequest {
		r.Plan.Change = &model.BMCChange{Subject: subject, Before: now, OlderTasks: tasks, WaitSeconds: r.step().Seconds}
		if err := r.Store.Checkpoint(ctx); err != nil {
			return done, err
		}
	} else if change.Task = newTask(change, tasks); change.Task != "" || changed(change.Before, now) {
		return follow, nil
	} else if r.waited() < r.lostAnswerTime(subject) {
		return wait("the BMC to show whether it took a request whose answer was lost", time.Hour, writeRecheck, ""), nil
	} else if subject == plan.SubjectVolumes && len(tasks) == 0 && change.Unanswered > 0 && !change.Rebooted {
		// With no task to show it, a staged volume shows only after a boot. A second request would make a second one.
		return r.rebootForChange(), nil
	} else if change.Unanswered >= maxUnanswered {
		return done, fmt.Errorf("the BMC was asked %d times and shows neither a task nor a change: %s", change.Unanswered, change.LastError)
	}

	if err := r.Store.CheckLease(ctx); err != nil {
		return done, err
	}
	receipt, err := ask(machine)
	r.Plan.Progress.AskedAt = time.Time{}
	if errors.Is(err, drivers.ErrUnreachable) || (err != nil && ctx.Err() != nil) {
		r.Plan.Change.Unanswered, r.Plan.Change.LastError = r.Plan.Change.Unanswered+1, err.Error()
		return done, err
	} else if err != nil {
		// A repeated request may be refused because the first is being carried out.
		if firstRequest || !plan.IsFirmware(subject) {
			r.Plan.Change = nil
		}
		return done, err
	}
	r.Plan.Change.Task, r.Plan.Change.NeedsReboot, r.Plan.Change.Rebooted = receipt.Task, receipt.NeedsReboot, false
	return follow, nil
}

// lostAnswerTime is how long a request that got no answer may take to show. A BMC may list a firmware
// update only when it has downloaded the image.
func (r *Run) lostAnswerTime(subject string) time.Duration {
	if plan.IsFirmware(subject) {
		return 2 * r.RetryTime
	}
	return r.lateTaskTime()
}

// newTask returns the newest task that was not there before the job began, or "".
func newTask(change *model.BMCChange, tasks []string) string {
	for _, task := range slices.Backward(tasks) {
		if !slices.Contains(change.OlderTasks, task) {
			return task
		}
	}
	return ""
}

// rebootForChange restarts the machine, once in a job, and comes back to this step.
func (r *Run) rebootForChange() Result {
	r.Plan.Change.Rebooted = true
	// An agent that has called has been through POST.
	if plan.AgentIsUp(r.Node, r.Plan, *r.step().Requested) {
		return expand(append(plan.RebootAgentSequence(r.Node, false), *r.step())...)
	}
	post := plan.Named(plan.StepBeforePOST, plan.StepStartMachine, plan.StepWaitForChangeInPOST)
	return expand(slices.Concat(plan.SwitchOffSequence(plan.BootsInstance(r.Node, r.Plan)), post, []model.Step{*r.step()})...)
}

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
	return wait(fmt.Sprintf("the BMC%s to finish its task %s", r.atAddress(), change.Task), r.AgentStepTimeout, changeRecheck,
		strings.TrimSpace("Look at the task on the BMC. "+status.Message)), nil
}

// taskFailure is nil for a task that the BMC's restart into the new firmware has cut off.
func (r *Run) taskFailure(ctx context.Context, status drivers.TaskStatus) error {
	change := r.Plan.Change
	if plan.MayRestartBMC(change.Subject) {
		now, err := r.look(ctx, change.Subject)
		if err != nil {
			return r.duringUpdate(err)
		}
		if changed(change.Before, now) {
			r.warn("firmware_task_failed", fmt.Sprintf("The new version runs, though the BMC's task %s failed: %s.", change.Task, status.Message))
			return nil
		}
	}
	err := fmt.Errorf("the BMC's task %s failed: %s", change.Task, status.Message)
	if plan.IsFirmware(change.Subject) && slices.ContainsFunc(r.Plan.Firmware, func(image model.FirmwareImage) bool { return image.Secret != "" }) {
		return fmt.Errorf(`%w. If the BMC cannot reach the boot service at %s, give the image "source": "http"`, err, r.externalURL())
	}
	return err
}

// taskAwaitsReboot also takes a standstill for the sign, where Ironic would reboot. A task that moves is
// never cut off: a reboot in the middle of a flash can ruin a board.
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
	// A BMC forgets its task when it restarts.
	finished := change.Finished || (change.Subject == drivers.FirmwareBMC && change.Seen && change.BMCWasAway)
	switch {
	case err != nil:
		return done, r.duringUpdate(err)
	case changed(change.Before, now), change.Subject == plan.SubjectForeign:
	case change.Subject != drivers.FirmwareBMC && !change.Rebooted && r.mayRebootForChange():
		return r.rebootForChange(), nil
	case firmware && finished && r.waited() > r.sameVersionTime()+r.firmwareWait():
		r.warn("firmware_unchanged", fmt.Sprintf("The update of %s finished, and its version is still %q.", change.Subject, change.Before))
	default:
		what := fmt.Sprintf("the BMC%s to show the change of %s", r.atAddress(), change.Subject)
		return wait(what, max(r.settleTime(), r.stagingTime())+r.firmwareWait()+2*changeRecheck, changeRecheck, "It accepted the request. Look at its own log."), nil
	}
	if !firmware {
		return r.endChange(ctx)
	}
	if err := r.noteFirmware(ctx, change.Subject); err != nil {
		return done, r.duringUpdate(err)
	}
	return expand(r.afterFirmware()...), nil
}

// sameVersionTime is when a finished update that changed no version is taken for one of the same version.
// After a reboot the machine may be flashing for much longer than a POST takes.
func (r *Run) sameVersionTime() time.Duration {
	if r.Plan.Change.Rebooted {
		return r.settleTime()
	}
	return min(r.settleTime(), r.POSTTime)
}

// mayRebootForChange honours the client's wait after the task has ended.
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

// settleTime is how long a change may take to show. An agent that has called has been through POST.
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
