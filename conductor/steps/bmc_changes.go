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
	"unironic/internal/openfiles"
)

const (
	// maxUnanswered is how often a change is asked for if no request gets an answer.
	maxUnanswered = 2
	changeRecheck = 15 * time.Second
)

// lateTaskTime is how long a task that a BMC has accepted may take to show.
func (r *Run) lateTaskTime() time.Duration { return r.RetryTime / 4 }

// duringUpdate makes any error retryable while firmware is being updated: a BMC that is restarting may refuse
// the password, or list no systems.
func (r *Run) duringUpdate(err error) error {
	change := r.Plan.Change
	if err == nil || openfiles.IsShortage(err) || change == nil || !plan.IsFirmware(change.Subject) {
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

// startChange asks the BMC for a change once. It expands to the steps that follow and confirm the change, and
// then to those given. After a lost answer or a crash, it looks for the BMC's task and for the change itself
// before it asks again.
func startChange[Capability any](
	ctx context.Context, r *Run, subject string, ask func(Capability) (drivers.Receipt, error), then ...model.Step,
) (Result, error) {
	machine, err := bmc[Capability](r)
	if err != nil {
		return done, err
	}
	follow := expand(append(plan.Named(plan.StepFollowTask, plan.StepConfirmChange), then...)...)
	request := func() (drivers.Receipt, error) { return ask(machine) }
	switch change := r.Plan.Change; {
	case change == nil:
		if err := r.requestChange(ctx, subject, request); err != nil {
			return done, err
		}
		return follow, nil
	case change.Subject != subject:
		// The step has moved on because its last request was carried out. That change is closed first.
		return follow, nil
	default:
		return r.recoverChange(ctx, request, follow)
	}
}

// changeRequest is one request to a BMC for a change.
type changeRequest func() (drivers.Receipt, error)

// requestChange stores the intent, with how things look before the change, and sends the first request.
func (r *Run) requestChange(ctx context.Context, subject string, request changeRequest) error {
	tasks, before, err := r.tasksAndSubject(ctx, subject)
	if err != nil {
		return err
	}
	r.Plan.Change = &model.BMCChange{Subject: subject, Before: before, OlderTasks: tasks, WaitSeconds: r.step().Seconds}
	if err := r.Store.Checkpoint(ctx); err != nil {
		return err
	}
	refused, err := r.sendChange(ctx, request)
	if refused {
		r.Plan.Change = nil
	}
	return err
}

// recoverChange is for a change that has an intent and no receipt. It returns follow once the BMC has the request.
func (r *Run) recoverChange(ctx context.Context, request changeRequest, follow Result) (Result, error) {
	change := r.Plan.Change
	tasks, now, err := r.tasksAndSubject(ctx, change.Subject)
	if err != nil && !openfiles.IsShortage(err) && plan.MayRestartBMC(change.Subject) && !change.BMCWasAway {
		// The update may have restarted the BMC, which takes longer than this step's retry budget.
		change.BMCWasAway = true
		return expand(model.Step{Name: plan.StepWaitForBMC}, *r.step()), nil
	}
	if err != nil {
		return done, err
	}

	change.Task = newTask(change, tasks)
	switch {
	case change.Task != "" || changed(change.Before, now):
		return follow, nil
	case r.waited() < r.lostAnswerTime(change.Subject):
		return wait("the BMC to show whether it took a request whose answer was lost", time.Hour, writeRecheck, ""), nil
	case change.Subject == plan.SubjectVolumes && len(tasks) == 0 && change.Unanswered > 0 && !change.Rebooted:
		// On a BMC with no tasks, a staged volume shows only after a boot. A second request would make a second one.
		return r.rebootForChange(), nil
	case change.Unanswered >= maxUnanswered:
		return done, fmt.Errorf("the BMC was asked %d times and shows neither a task nor a change: %s",
			change.Unanswered, change.LastError)
	}

	refused, err := r.sendChange(ctx, request)
	// A second update may be refused because the first is being carried out, so its intent is kept.
	if refused && !plan.IsFirmware(change.Subject) {
		r.Plan.Change = nil
	}
	if err != nil {
		return done, err
	}
	return follow, nil
}

func (r *Run) tasksAndSubject(ctx context.Context, subject string) (tasks []string, now string, err error) {
	if tasks, err = r.listTasks(ctx); err == nil {
		now, err = r.look(ctx, subject)
	}
	return tasks, now, err
}

// sendChange notes the receipt on the plan's change, or that no answer came. Refused means that the BMC is
// known not to have taken this request.
func (r *Run) sendChange(ctx context.Context, request changeRequest) (refused bool, err error) {
	if err := r.mayWrite(ctx); err != nil {
		return false, err
	}
	change := r.Plan.Change
	receipt, err := request()
	r.Plan.Progress.AskedAt = time.Time{}
	switch {
	case err == nil:
		change.Task, change.NeedsReboot, change.Rebooted = receipt.Task, receipt.NeedsReboot, false
		return false, nil
	case openfiles.IsShortage(err): // It may have come after the request, but is not one of the BMC's failures.
		change.Unanswered, change.LastError = max(change.Unanswered, 1), err.Error()
		return false, err
	case errors.Is(err, drivers.ErrUnreachable) || ctx.Err() != nil:
		change.Unanswered, change.LastError = change.Unanswered+1, err.Error()
		return false, err
	default:
		return true, err
	}
}

// lostAnswerTime is how long a request that got no answer may take to show. A BMC may list a firmware
// update only when it has downloaded the image.
func (r *Run) lostAnswerTime(subject string) time.Duration {
	if plan.IsFirmware(subject) {
		return 2 * r.RetryTime
	}
	return r.lateTaskTime()
}

// newTask returns the newest task that was not there before the change began, or "".
func newTask(change *model.BMCChange, tasks []string) string {
	for _, task := range slices.Backward(tasks) {
		if !slices.Contains(change.OlderTasks, task) {
			return task
		}
	}
	return ""
}

// rebootForChange restarts the machine, once for each change, and comes back to this step.
func (r *Run) rebootForChange() Result {
	r.Plan.Change.Rebooted = true
	// The wait for the agent is also the wait for the POST.
	if plan.AgentIsUp(r.Node, r.Plan, *r.step().Requested) {
		return expand(append(plan.RebootAgentSequence(r.Node, false), *r.step())...)
	}
	post := plan.Named(plan.StepBeforePOST, plan.StepStartMachine, plan.StepWaitForChangeInPOST)
	switchOff := plan.SwitchOffSequence(plan.BootsInstance(r.Node, r.Plan))
	return expand(slices.Concat(switchOff, post, []model.Step{*r.step()})...)
}
