package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

// The subjects of jobs. Any other is a firmware component.
const (
	subjectSettings = "the BIOS settings"
	subjectVolumes  = "the RAID volumes"
	subjectModes    = "the modes of the RAID controllers and drives"
	subjectForeign  = "the foreign RAID configuration"
	// subjectFirmware is an image whose component nobody has named.
	subjectFirmware = "the firmware"

	maxUnanswered = 2
	jobRecheck    = 15 * time.Second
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

func isFirmware(subject string) bool {
	return !slices.Contains([]string{subjectSettings, subjectVolumes, subjectModes, subjectForeign}, subject)
}

// mayRestartBMC reports whether the image may be the BMC's own.
func mayRestartBMC(subject string) bool {
	return subject == drivers.FirmwareBMC || subject == subjectFirmware
}

// duringUpdate lets any error of a BMC pass while it updates firmware: one that is restarting may refuse
// the password, or list no systems.
func (r *Run) duringUpdate(err error) error {
	job := r.Plan.Change
	if err == nil || job == nil || !isFirmware(job.Subject) {
		return err
	}
	job.BMCWasAway = true
	return retryableError{err}
}

// look returns how a change's subject is now, in a form that differs once it has changed.
func (r *Run) look(ctx context.Context, subject string) (string, error) {
	switch subject {
	case subjectForeign: // Only its task tells.
		return "", nil
	case subjectSettings:
		state, err := read(ctx, r, drivers.BIOS.BIOSState)
		return biosFingerprint(state), err
	case subjectVolumes:
		controllers, err := read(ctx, r, drivers.RAID.Controllers)
		return fmt.Sprint(drivers.LogicalDisks(controllers)), err
	case subjectModes:
		controllers, err := read(ctx, r, drivers.RAID.Controllers)
		return fmt.Sprint(notInRAIDMode(controllers)), err
	default:
		components, err := read(ctx, r, drivers.Firmware.FirmwareComponents)
		return firmwareVersion(components, subject), err
	}
}

// startJob asks the BMC for a change once, and then has it followed and confirmed before the steps
// given. After a crash it looks for the BMC's task, and for the change itself, before it asks again.
func startJob[Capability any](
	ctx context.Context, r *Run, subject string, ask func(Capability) (drivers.Receipt, error), then ...model.Step,
) (Result, error) {
	machine, err := bmc[Capability](r)
	if err != nil {
		return done, err
	}
	follow := expand(append(named(stepFollowJob, stepConfirmJob), then...)...)
	if job := r.Plan.Change; job != nil && job.Subject != subject { // The step has found its last request carried out.
		return follow, nil
	}
	tasks, err := r.listTasks(ctx)
	var now string
	if err == nil {
		now, err = r.look(ctx, subject)
	}
	if job := r.Plan.Change; err != nil && job != nil && mayRestartBMC(subject) && !job.BMCWasAway {
		job.BMCWasAway = true
		// The update may be why the BMC is away, and that takes longer than this step would try.
		return expand(model.Step{Name: stepWaitForBMC}, *r.step()), nil
	} else if err != nil {
		return done, err
	}
	firstRequest := r.Plan.Change == nil
	if job := r.Plan.Change; firstRequest {
		r.Plan.Change = &model.BMCChange{Subject: subject, Before: now, OlderTasks: tasks, WaitSeconds: r.step().Seconds}
		if err := r.Store.Checkpoint(ctx); err != nil {
			return done, err
		}
	} else if job.Task = newTask(job, tasks); job.Task != "" || changed(job.Before, now) {
		return follow, nil
	} else if r.waited() < r.lostAnswerTime(subject) {
		return wait("the BMC to show whether it took a request whose answer was lost", time.Hour, writeRecheck, ""), nil
	} else if job.Unanswered >= maxUnanswered {
		return done, fmt.Errorf("the BMC was asked %d times and shows neither a task nor a change: %s", job.Unanswered, job.LastError)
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
		if firstRequest || !isFirmware(subject) {
			r.Plan.Change = nil
		}
		return done, err
	}
	r.Plan.Change.Task, r.Plan.Change.NeedsReboot = receipt.Task, receipt.NeedsReboot
	return follow, nil
}

// lostAnswerTime is how long a request that got no answer may take to show. A BMC may list a firmware
// update only when it has downloaded the image.
func (r *Run) lostAnswerTime(subject string) time.Duration {
	if isFirmware(subject) {
		return 2 * r.RetryTime
	}
	return r.lateTaskTime()
}

// newTask returns the newest task that was not there before the job began, or "".
func newTask(job *model.BMCChange, tasks []string) string {
	for _, task := range slices.Backward(tasks) {
		if !slices.Contains(job.OlderTasks, task) {
			return task
		}
	}
	return ""
}

// rebootForJob restarts the machine, once in a job, and comes back to this step.
func (r *Run) rebootForJob() Result {
	r.Plan.Change.Rebooted = true
	// An agent that has called has been through POST.
	if agentIsUp(r.Node, r.Plan, *r.step().Requested) {
		return expand(append(rebootAgentSequence(r.Node, false), *r.step())...)
	}
	post := named(stepBeforePOST, stepStartMachine, stepWaitForJobPOST)
	return expand(slices.Concat(switchOffSequence(bootsInstance(r.Node, r.Plan)), post, []model.Step{*r.step()})...)
}

func (r *Run) followJob(ctx context.Context) (Result, error) {
	job := r.Plan.Change
	if job.NeedsReboot && !job.Rebooted {
		return r.rebootForJob(), nil
	}
	if job.Task == "" && job.Subject != subjectSettings {
		// Some BMCs start a task and do not name it.
		tasks, err := r.listTasks(ctx)
		if err != nil {
			return done, r.duringUpdate(err)
		}
		job.Task = newTask(job, tasks)
	}
	if job.Task == "" {
		return done, nil
	}
	status, err := r.taskStatus(ctx, job.Task)
	switch {
	case err != nil:
		return done, r.duringUpdate(err)
	case status.State == drivers.TaskFailed:
		return done, r.jobTaskFailed(ctx, status)
	case status.State == drivers.TaskDone:
		job.Finished = true
		return done, nil
	case status.State == drivers.TaskGone && (job.Seen || job.Rebooted || r.waited() > r.lateTaskTime()):
		return done, nil
	case !job.Rebooted && r.taskAwaitsReboot(status):
		return r.rebootForJob(), nil
	}
	job.Seen = job.Seen || status.State != drivers.TaskGone
	return wait(fmt.Sprintf("the BMC%s to finish its task %s", r.atAddress(), job.Task), r.AgentStepTimeout, jobRecheck,
		strings.TrimSpace("Look at the task on the BMC. "+status.Message)), nil
}

// jobTaskFailed is nil for a task that the BMC's restart into the new firmware has cut off.
func (r *Run) jobTaskFailed(ctx context.Context, status drivers.TaskStatus) error {
	job := r.Plan.Change
	if mayRestartBMC(job.Subject) {
		now, err := r.look(ctx, job.Subject)
		if err != nil {
			return r.duringUpdate(err)
		}
		if changed(job.Before, now) {
			r.warn("firmware_task_failed", fmt.Sprintf("The new version runs, though the BMC's task %s failed: %s.", job.Task, status.Message))
			return nil
		}
	}
	err := fmt.Errorf("the BMC's task %s failed: %s", job.Task, status.Message)
	if isFirmware(job.Subject) && slices.ContainsFunc(r.Plan.Firmware, func(image model.FirmwareImage) bool { return image.Secret != "" }) {
		return fmt.Errorf(`%w. If the BMC cannot reach the boot service at %s, give the image "source": "http"`, err, r.externalURL())
	}
	return err
}

// taskAwaitsReboot also takes a standstill for the sign, where Ironic would reboot. A task that moves is
// never cut off: a reboot in the middle of a flash can ruin a board.
func (r *Run) taskAwaitsReboot(status drivers.TaskStatus) bool {
	job := r.Plan.Change
	if job.TaskMovedAt.IsZero() || job.TaskProgress != status.Progress {
		job.TaskProgress, job.TaskMovedAt = status.Progress, r.Store.Now()
	}
	switch standstill := r.since(job.TaskMovedAt); status.State {
	case drivers.TaskNeedsReboot:
		return true
	case drivers.TaskStarting:
		if !isFirmware(job.Subject) {
			return standstill > r.POSTTime
		}
		return job.Subject != drivers.FirmwareBMC && standstill > r.RetryTime/2
	case drivers.TaskRunning:
		return (job.Subject == drivers.FirmwareBIOS || job.Subject == subjectFirmware) && standstill > r.postTimeout()
	default:
		return false
	}
}

// confirmJob waits for the change itself, since a finished task may only have staged it.
func (r *Run) confirmJob(ctx context.Context) (Result, error) {
	job := r.Plan.Change
	now, err := r.look(ctx, job.Subject)
	firmware := isFirmware(job.Subject)
	// A BMC forgets its task when it restarts.
	finished := job.Finished || (job.Subject == drivers.FirmwareBMC && job.Seen && job.BMCWasAway)
	switch {
	case err != nil:
		return done, r.duringUpdate(err)
	case changed(job.Before, now), job.Subject == subjectForeign:
	case job.Subject != drivers.FirmwareBMC && !job.Rebooted && r.mayRebootForJob():
		return r.rebootForJob(), nil
	case firmware && finished && r.waited() > r.sameVersionTime()+r.firmwareWait():
		r.warn("firmware_unchanged", fmt.Sprintf("The update of %s finished, and its version is still %q.", job.Subject, job.Before))
	default:
		what := fmt.Sprintf("the BMC%s to show the change of %s", r.atAddress(), job.Subject)
		return wait(what, max(r.settleTime(), r.stagingTime())+r.firmwareWait()+2*jobRecheck, jobRecheck, "It accepted the request. Look at its own log."), nil
	}
	if !firmware {
		return r.endJob(ctx)
	}
	if err := r.noteFirmware(ctx, job.Subject); err != nil {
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

// mayRebootForJob honours the client's wait after the task has ended.
func (r *Run) mayRebootForJob() bool {
	if r.Plan.Change.Finished {
		return r.waited() >= r.firmwareWait()
	}
	return r.waited() > r.stagingTime()
}

// stagingTime is how long to leave a machine alone whose BMC has not said that it is finished. With
// no task ever seen, it may still be fetching or flashing.
func (r *Run) stagingTime() time.Duration {
	if job := r.Plan.Change; job.Task == "" && isFirmware(job.Subject) {
		return postFactor * r.PowerTimeout / 2
	}
	return r.lateTaskTime()
}

// settleTime is how long a change may take to show. An agent that has called has been through POST.
func (r *Run) settleTime() time.Duration {
	if r.Plan.Change.Rebooted && agentIsUp(r.Node, r.Plan, *r.step().Requested) {
		return r.RetryTime
	}
	return postFactor * r.PowerTimeout
}

func (r *Run) endJob(context.Context) (Result, error) {
	r.Plan.Change = nil
	return done, nil
}
