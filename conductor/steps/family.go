package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// Family is the part of Store that reaches a node's parent and children. A step never touches their machines: it sends
// an errand, which the relative runs as a plan of its own, and waits for the result.
type Family interface {
	Children(ctx context.Context) ([]*model.Node, error)
	// Relative returns nil for a node that has been deleted.
	Relative(ctx context.Context, nodeUUID string) (*model.Node, error)
	// CheckErrand returns a Busy refusal if the relative cannot take the step now, and an Invalid one if it never can.
	CheckErrand(ctx context.Context, relative *model.Node, step model.RequestedStep) error
	// SendErrand refuses in the same way. Otherwise it sets Progress.Errand, and commits the plan with the errand.
	SendErrand(ctx context.Context, relative *model.Node, step model.RequestedStep) error
	FollowErrand(ctx context.Context, sent model.SentErrand) (model.ErrandStatus, error)
	// ErrandIsAwaited is for a plan that is an errand.
	ErrandIsAwaited(ctx context.Context) (bool, error)
}

const errandRecheck = 2 * time.Second

// switchRelatives comes before a machine is switched. It switches a child's parent on, or a parent's children off, one
// by one. It begins only if all of them can follow.
func (r *Run) switchRelatives(ctx context.Context, want model.Power) (Result, error) {
	if !plan.SwitchesRelatives(r.Plan, want) {
		return done, nil
	}
	step := plan.PowerStep(want)
	if result, err := r.followErrand(ctx, step); err != nil || result.Wait != nil {
		return result, withUnlinkAdvice(err)
	}
	relatives, err := r.linkedRelatives(ctx, want)
	if err != nil {
		return done, err
	}
	var pending []*model.Node
	for _, relative := range relatives {
		// A parent that is on its way off is waited for, and a child that is on its way on is not. So the two never
		// wait for each other.
		isThere := relative.Power == want && (want == model.PowerOff || relative.TargetPower != model.PowerOff)
		isAtWork := relative.Busy || relative.TargetState != model.NoState
		if slices.Contains(r.Plan.Progress.ErrandsDone, relative.UUID) || (isThere && isAtWork) {
			continue
		}
		if err := r.Store.CheckErrand(ctx, relative, step); err == nil {
			pending = append(pending, relative)
		} else if !isThere || !isErrandRefusal(err) {
			result, err := r.refusedBy(relative, step, err)
			return result, withUnlinkAdvice(err)
		}
	}
	if len(pending) == 0 {
		if r.Plan.Progress.AwaitsRelative { // It has got there by itself.
			r.restartWait()
		}
		return done, nil
	}
	if r.hasRealPower() { // No relative is switched for a machine that then may not be.
		if err := r.mayWrite(ctx); err != nil {
			return done, err
		}
	}
	result, err := r.sendErrand(ctx, pending[0], step)
	return result, withUnlinkAdvice(err)
}

func withUnlinkAdvice(err error) error {
	if model.ProblemOf(err) != model.ProblemStepFailed {
		return err
	}
	return fmt.Errorf("%w. This machine was not switched. A child with %s=true in driver_info is switched by itself",
		err, model.DedicatedPowerKey)
}

// linkedRelatives returns the nodes that must have a power state before this one may.
func (r *Run) linkedRelatives(ctx context.Context, want model.Power) ([]*model.Node, error) {
	if want == model.PowerOff {
		children, err := r.Store.Children(ctx)
		return slices.DeleteFunc(children, func(child *model.Node) bool { return !child.SharesParentsPower() }), err
	}
	if !r.Node.SharesParentsPower() {
		return nil, nil
	}
	parent, err := r.Store.Relative(ctx, *r.Node.ParentNode)
	if err != nil || parent == nil {
		return nil, err
	}
	return []*model.Node{parent}, nil
}

func isErrandRefusal(err error) bool {
	return model.Refused(err, model.Busy) || model.Refused(err, model.Invalid)
}

// errandFailure is never retried, and never taken for trouble with this node's own BMC.
func errandFailure(relative string, step model.RequestedStep, why string) error {
	return model.ProblemStepFailed.Wrap(
		fmt.Errorf("%s could not do %s: %s", relative, step, strings.TrimRight(why, ". ")))
}

// refusedBy waits a little for a busy relative, and longer for one that is only being switched.
func (r *Run) refusedBy(relative *model.Node, step model.RequestedStep, err error) (Result, error) {
	name, limit := plan.Kinship(r.Node, relative), r.lateTaskTime()
	switch {
	case model.Refused(err, model.Invalid):
		return done, errandFailure(name, step, err.Error())
	case !model.Refused(err, model.Busy):
		return done, err
	case relative.TargetPower != model.PowerUnknown:
		limit = r.PowerTimeout
	}
	r.Plan.Progress.AwaitsRelative = true
	return wait(fmt.Sprintf("%s to be free for %s: %v", name, step, err), limit, errandRecheck,
		"Try again when that node is free."), nil
}

func (r *Run) sendErrand(ctx context.Context, relative *model.Node, step model.RequestedStep) (Result, error) {
	if err := r.Store.SendErrand(ctx, relative, step); err != nil {
		return r.refusedBy(relative, step, err)
	}
	r.restartWait()
	return r.waitForErrand(step, ""), nil
}

// followErrand returns done if the step has no errand out, or that has just succeeded.
func (r *Run) followErrand(ctx context.Context, step model.RequestedStep) (Result, error) {
	progress := &r.Plan.Progress
	sent := progress.Errand
	if sent == nil {
		return done, nil
	}
	status, err := r.Store.FollowErrand(ctx, *sent)
	switch {
	case err != nil:
		return done, err
	case status.Failure != "":
		return done, errandFailure(sent.Relative, step, status.Failure)
	case status.Ended:
		progress.Errand, progress.ErrandsDone = nil, append(progress.ErrandsDone, sent.NodeUUID)
		r.restartWait()
		return done, nil
	case status.Stalled != "":
		return r.waitForErrand(step, ": "+status.Stalled), nil
	}
	progress.Deadline = time.Time{} // The errand's own steps have timeouts.
	if status.WaitingFor != "" {
		return r.waitForErrand(step, ", where it waits for "+status.WaitingFor), nil
	}
	return r.waitForErrand(step, ""), nil
}

func (r *Run) waitForErrand(step model.RequestedStep, detail string) Result {
	return wait(fmt.Sprintf("%s to finish %s%s", r.Plan.Progress.Errand.Relative, step, detail), r.PowerTimeout,
		errandRecheck, "If that node has not begun the step, it will drop it.")
}

// restartWait gives the step's next wait its own deadline.
func (r *Run) restartWait() {
	progress := &r.Plan.Progress
	progress.Since, progress.Deadline, progress.AwaitsRelative = time.Time{}, time.Time{}, false
}

// checkErrand keeps a machine from being changed for a relative that has failed or been aborted meanwhile.
func (r *Run) checkErrand(ctx context.Context) (Result, error) {
	awaited, err := r.Store.ErrandIsAwaited(ctx)
	if err != nil || awaited {
		return done, err
	}
	r.warn("errand_dropped", fmt.Sprintf("That node no longer waits for it, so %s was dropped.", r.Plan.Purpose))
	return Result{Replace: true}, nil
}

// checkChildSteps finds a step that one of the children could never run.
func (r *Run) checkChildSteps(ctx context.Context) error {
	if !slices.ContainsFunc(r.Plan.RequestedSteps, plan.RunsOnChildren) {
		return nil
	}
	children, err := r.Store.Children(ctx)
	for _, requested := range r.Plan.RequestedSteps {
		if !plan.RunsOnChildren(requested) {
			continue
		}
		for _, child := range plan.ChosenChildren(children, requested) {
			if _, _, err := r.ErrandPlan(child, r.Node, requested); err != nil {
				return fmt.Errorf("%s cannot do %s: %w", plan.Kinship(r.Node, child), requested, err)
			}
		}
	}
	return err
}

// expandForChildren becomes one step for each child, so that an abort can come between two.
func (r *Run) expandForChildren(ctx context.Context) (Result, error) {
	requested := *r.step().Requested
	children, err := r.Store.Children(ctx)
	if err != nil {
		return done, err
	}
	chosen := plan.ChosenChildren(children, requested)
	// A child goes by this node's record, since it cannot send an errand to a parent that waits for it.
	if r.Node.Power != model.PowerOn && slices.ContainsFunc(chosen, (*model.Node).SharesParentsPower) {
		if _, err := r.ReadPower(ctx); err != nil {
			return done, err
		}
	}
	var steps []model.Step
	strangers := slices.Clone(requested.Children)
	for _, child := range chosen {
		steps = append(steps, model.Step{Name: plan.StepRunOnChild, Child: child.UUID})
		strangers = slices.DeleteFunc(strangers, func(id string) bool { return id == child.UUID })
	}
	if len(strangers) > 0 {
		r.warn("child_skipped", fmt.Sprintf("Step %s does not run on %s: only this node's children can be named.",
			requested, strings.Join(strangers, ", ")))
	} else if len(chosen) == 0 {
		r.warn("child_skipped", fmt.Sprintf("Step %s did nothing: it is for child nodes, and there is none.", requested))
	}
	return expand(steps...), nil
}

func (r *Run) runOnChild(ctx context.Context) (Result, error) {
	requested := *r.step().Requested
	if r.Plan.Progress.Errand != nil {
		return r.followErrand(ctx, requested)
	}
	child, err := r.Store.Relative(ctx, r.step().Child)
	switch {
	case err != nil:
		return done, err
	case child == nil:
		return done, errandFailure("its child node "+r.step().Child, requested, "it was deleted before its turn")
	case !child.IsChildOf(r.Node):
		return done, errandFailure(child.MentionIn(r.Node), requested, "it is no longer this node's child")
	default:
		return r.sendErrand(ctx, child, requested)
	}
}
