package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

const postRecheck = 10 * time.Second

// postSequence takes the machine through a POST, and back to the power state that it has now. The steps given
// wait for the end of the POST.
func (r *Run) postSequence(ctx context.Context, until ...model.Step) ([]model.Step, error) {
	state, err := r.ReadPower(ctx)
	if err != nil {
		return nil, err
	}
	step := r.step()
	// With no override, a POST goes on to boot whatever is on the disk.
	onInstance := []model.Operation{model.OpService, model.OpRescue, model.OpUnrescue}
	hasInstance := slices.Contains(onInstance, r.Plan.Operation) ||
		plan.BootsInstance(r.Node, r.Plan) || step.Name == plan.StepBootFromDisk || step.AtNextStart
	switchOff := plan.SwitchOffSequence(hasInstance)
	steps := slices.Concat(plan.Named(plan.StepBeforePOST, plan.StepStartMachine), until)
	if state == model.PowerOff {
		return append(steps, switchOff...), nil
	}
	return append(switchOff, steps...), nil
}

// afterPendingChange is for a step whose write a BMC may refuse while an earlier change waits for a
// reboot, as Dell's do. That change gets its reboot, once, and the step runs again.
func afterPendingChange(step stepFunc) stepFunc {
	return func(r *Run, ctx context.Context) (Result, error) {
		result, refusal := step(r, ctx)
		if !errors.Is(refusal, drivers.ErrPending) || r.step().AfterPOST {
			return result, refusal
		}
		steps, err := r.postSequence(ctx, plan.Named(plan.StepWaitForPOST)...)
		if err != nil {
			return done, err
		}
		again := *r.step()
		biosStep := again.Name == plan.StepStageBIOS || again.Name == plan.StepResetBIOS
		if biosStep && plan.AgentIsUp(r.Node, r.Plan, *again.Requested) {
			steps = plan.RebootAgentSequence(r.Node, false)
		}
		r.warn("reboot_for_pending_change",
			fmt.Sprintf("The machine is restarted to apply an earlier change: %v.", refusal))
		again.AfterPOST = true
		return expand(append(steps, again)...), nil
	}
}

// noteBeforePOST comes right before the power-on, so that whatever changes after it was done by the POST.
func (r *Run) noteBeforePOST(ctx context.Context) (Result, error) {
	progress, err := r.bootProgress(ctx)
	before, change := model.BeforePOST{BootProgress: progress.Mark}, r.Plan.Change
	if err == nil && change != nil {
		before.Subject, err = r.look(ctx, change.Subject)
	}
	if err == nil && change != nil && change.Task != "" {
		var status drivers.TaskStatus
		status, err = r.taskStatus(ctx, change.Task)
		before.TaskWaits = status.State == drivers.TaskNeedsReboot || status.State == drivers.TaskStarting
	}
	r.Plan.BeforePOST = before
	return done, r.duringUpdate(err)
}

// waitForPOST ends on the first sign that the POST is over: the BMC's boot progress, the change's task or
// the change itself. Without any, it ends after the usual time of a POST.
func (r *Run) waitForPOST(ctx context.Context) (Result, error) {
	waited := r.waited()
	waiting := wait("the machine to finish its POST", r.POSTTimeout()+r.PowerTimeout, postRecheck,
		"Look at the machine's console.")
	progress, err := r.bootProgress(ctx)
	// Some BMCs answer with errors during POST. In a change, the step's retry budget outlasts that.
	if deviceMayRecover(err) && r.Plan.Change == nil && waited < r.POSTTime {
		return waiting, nil
	}
	if err != nil {
		return done, r.duringUpdate(err)
	}
	running := progress.State == drivers.POSTRunning
	r.Plan.Progress.SawPOST = r.Plan.Progress.SawPOST || running
	// Some BMCs show the end of the last boot until the next is well under way.
	isOfThisBoot := r.Plan.Progress.SawPOST || progress.Mark != r.Plan.BeforePOST.BootProgress
	if progress.State == drivers.POSTOver && isOfThisBoot {
		return done, nil
	}
	usualTimeOver := waited > r.POSTTime
	if !running && usualTimeOver && !r.mayCutFlashOff() {
		return done, nil
	}
	if !running || usualTimeOver {
		if applied, err := r.postAppliedChange(ctx); applied || err != nil {
			return done, r.duringUpdate(err)
		}
	}
	if waited > r.POSTTimeout() {
		r.warn("post_not_ended",
			fmt.Sprintf("The BMC shows no end of the POST after %s. Look at the machine's console.", r.POSTTimeout())+
				stuckInPOST(progress))
		return done, nil
	}
	return waiting, nil
}

// mayCutFlashOff reports whether this POST may be writing firmware, with a power-off to follow.
func (r *Run) mayCutFlashOff() bool {
	return r.step().Name == plan.StepWaitForPOST && r.Plan.Change != nil && plan.IsFirmware(r.Plan.Change.Subject)
}

func (r *Run) postAppliedChange(ctx context.Context) (bool, error) {
	change, before := r.Plan.Change, r.Plan.BeforePOST
	if r.step().Name != plan.StepWaitForChangeInPOST && !r.mayCutFlashOff() {
		return false, nil
	}
	if before.TaskWaits {
		status, err := r.taskStatus(ctx, change.Task)
		if err != nil || status.State == drivers.TaskDone || status.State == drivers.TaskFailed {
			return err == nil, err
		}
	}
	now, err := r.look(ctx, change.Subject)
	return err == nil && changed(before.Subject, now), err
}
