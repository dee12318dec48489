package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	postRecheck = 10 * time.Second
	// postFactor stretches the power timeout over a POST that applies changes.
	postFactor = 10
)

// postTimeout is how long a machine may take over a POST.
func (s Settings) postTimeout() time.Duration { return postFactor*s.PowerTimeout + s.POSTTime }

// postSequence takes the machine through a POST, whose end the last step waits for, and back to the
// power state that it has now.
func (r *Run) postSequence(ctx context.Context, until ...model.Step) ([]model.Step, error) {
	state, err := r.ReadPower(ctx)
	if err != nil {
		return nil, err
	}
	step := r.step()
	// With no override, a POST goes on to boot whatever is on the disk.
	hasInstance := slices.Contains([]model.Operation{model.OpService, model.OpRescue, model.OpUnrescue}, r.Plan.Operation) ||
		bootsInstance(r.Node, r.Plan) || step.Name == stepBootFromDisk || step.AtNextStart
	switchOff := switchOffSequence(hasInstance)
	steps := slices.Concat(named(stepBeforePOST, stepStartMachine), until)
	if state == model.PowerOff {
		return append(steps, switchOff...), nil
	}
	return append(switchOff, steps...), nil
}

// afterPendingChange is for a step whose write a BMC may refuse while an earlier change waits for a
// reboot, as an iDRAC does. That change gets its reboot, once, and the step runs again.
func afterPendingChange(step stepFunc) stepFunc {
	return func(r *Run, ctx context.Context) (Result, error) {
		result, refusal := step(r, ctx)
		if !errors.Is(refusal, drivers.ErrPending) || r.step().AfterPOST {
			return result, refusal
		}
		steps, err := r.postSequence(ctx, named(stepWaitForPOST)...)
		if err != nil {
			return done, err
		}
		again := *r.step()
		if biosStep := again.Name == stepStageBIOS || again.Name == stepResetBIOS; biosStep && agentIsUp(r.Node, r.Plan, *again.Requested) {
			steps = rebootAgentSequence(r.Node, false)
		}
		r.warn("reboot_for_pending_change", fmt.Sprintf("The machine is restarted to apply an earlier change: %v.", refusal))
		again.AfterPOST = true
		return expand(append(steps, again)...), nil
	}
}

// noteBeforePOST comes right before the power-on, so that whatever changes after it was done by the POST.
func (r *Run) noteBeforePOST(ctx context.Context) (Result, error) {
	progress, err := r.bootProgress(ctx)
	before, job := model.BeforePOST{BootProgress: progress.Mark}, r.Plan.Change
	if err == nil && job != nil {
		before.Subject, err = r.look(ctx, job.Subject)
	}
	if err == nil && job != nil && job.Task != "" {
		var status drivers.TaskStatus
		status, err = r.taskStatus(ctx, job.Task)
		before.TaskWaits = status.State == drivers.TaskNeedsReboot || status.State == drivers.TaskStarting
	}
	r.Plan.BeforePOST = before
	return done, r.duringUpdate(err)
}

// waitForPOST ends on the first sign that the POST is over: the BMC's boot progress, the job's task or
// the change itself. Without any, it ends after the usual time of a POST.
func (r *Run) waitForPOST(ctx context.Context) (Result, error) {
	waited := r.waited()
	waiting := wait("the machine to finish its POST", r.postTimeout()+r.PowerTimeout, postRecheck, "Look at the machine's console.")
	progress, err := r.bootProgress(ctx)
	if Retryable(err) && r.Plan.Change == nil && waited < r.POSTTime { // With a job, the retries outlast a POST.
		return waiting, nil
	} else if err != nil {
		return done, r.duringUpdate(err)
	}
	running := progress.State == drivers.POSTRunning
	r.Plan.Progress.SawPOST = r.Plan.Progress.SawPOST || running
	// Some BMCs show the end of the last boot until the next is well under way.
	if progress.State == drivers.POSTOver && (r.Plan.Progress.SawPOST || progress.Mark != r.Plan.BeforePOST.BootProgress) {
		return done, nil
	}
	usualTimeOver := waited > r.POSTTime
	if !running && usualTimeOver && !r.mayCutFlashOff() {
		return done, nil
	}
	if !running || usualTimeOver {
		if applied, err := r.postAppliedJob(ctx); applied || err != nil {
			return done, r.duringUpdate(err)
		}
	}
	if waited > r.postTimeout() {
		r.warn("post_not_ended", fmt.Sprintf("The BMC shows no end of the POST after %s. Look at the machine's console.", r.postTimeout()))
		return done, nil
	}
	return waiting, nil
}

// mayCutFlashOff reports whether this POST may be writing firmware, with a power-off to follow.
func (r *Run) mayCutFlashOff() bool {
	return r.step().Name == stepWaitForPOST && r.Plan.Change != nil && isFirmware(r.Plan.Change.Subject)
}

func (r *Run) postAppliedJob(ctx context.Context) (bool, error) {
	job, before := r.Plan.Change, r.Plan.BeforePOST
	if r.step().Name != stepWaitForJobPOST && !r.mayCutFlashOff() {
		return false, nil
	}
	if before.TaskWaits {
		status, err := r.taskStatus(ctx, job.Task)
		if err != nil || status.State == drivers.TaskDone || status.State == drivers.TaskFailed {
			return err == nil, err
		}
	}
	now, err := r.look(ctx, job.Subject)
	return err == nil && changed(before.Subject, now), err
}
