package conductor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/lifecycle"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// runPlan runs steps, and commits each, until the plan ends or waits.
func (j *runner) runPlan(ctx context.Context) error {
	for released := false; !released; {
		var out *outcome
		if late := j.Now().Sub(j.plan.Due); late > overdueLimit && !j.onHold() {
			j.failAsOverdue(late)
		} else if j.plan.Current() != nil && !j.mustResume(j.node) {
			attempted, err := j.attempt(ctx)
			if err != nil {
				return err
			}
			out = &attempted
		}
		err := j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) (err error) {
			j.node = node
			released, err = j.commit(ctx, tx, node, out)
			return err
		})
		if err != nil {
			return err
		}
		j.reportEndedStep()
	}
	return nil
}

// onHold reports whether the plan waits for a person, and so cannot be late.
func (j *runner) onHold() bool {
	return !j.plan.KeepsState() && lifecycle.KindOf(j.node.State) == lifecycle.Held
}

// failAsOverdue turns the plan into one that has failed and has nothing left to do.
func (j *runner) failAsOverdue(late time.Duration) {
	reason := j.failure(model.ProblemOverdue, fmt.Sprintf("no conductor took it up for %s, so it was given up without touching the machine",
		late.Round(time.Minute)), "Check the machine's state and ask again.")
	if j.plan.Failure == nil {
		j.plan.Failure = &model.PlanFailure{Reason: *reason}
	}
	j.plan.StopClock(j.Now(), model.StepFailed)
	j.plan.Steps, j.plan.Next, j.plan.Interrupt = nil, 0, nil
}

// mustResume reports whether the node is in a wait state that its plan has left behind.
func (j *runner) mustResume(node *model.Node) bool {
	if j.plan.KeepsState() || lifecycle.KindOf(node.State) != lifecycle.Waiting {
		return false
	}
	step := j.plan.Current()
	if step == nil {
		return true
	}
	definition, _ := j.holder.Tools.Definition(step.Name)
	return !definition.Waits
}

// commit stores an attempt's outcome, which is nil if there was none, and what follows from it.
func (j *runner) commit(ctx context.Context, tx *db.Tx, node *model.Node, out *outcome) (released bool, err error) {
	if out != nil {
		why := fmt.Sprintf("The BMC reported it during %s that %s asked for.", j.plan.Purpose, j.plan.AskedBy)
		if err := j.applyEffects(ctx, tx, node, out.effects, j.actor().Because("power_observed", why)); err != nil {
			return false, err
		}
		if out.pause > 0 {
			return true, j.park(ctx, tx, node, out)
		}
		j.stopClock(tx.Now(), out)
		if out.failure != nil {
			err = j.fail(ctx, tx, node, out)
		} else {
			j.log(zerolog.DebugLevel).Str("step", transition.StepLabel(j.plan)).Msg("step done")
			moveCursor(j.plan, *out)
		}
		if err != nil {
			return false, err
		}
	}
	if err := j.advance(ctx, tx, node); err != nil {
		return false, err
	}
	if j.plan == nil {
		return true, tx.EndWork(ctx, j.lease, j.holder.PowerSyncInterval, j.readPower)
	}
	return false, tx.SavePlan(ctx, j.lease, j.plan)
}

func (j *runner) park(ctx context.Context, tx *db.Tx, node *model.Node, out *outcome) error {
	reason := j.actor().Because("waiting", "Waiting for "+j.plan.Progress.WaitingFor+".")
	var err error
	switch kind := lifecycle.KindOf(node.State); {
	case out.holds && kind != lifecycle.Held:
		err = transition.Move(ctx, tx, node, lifecycle.Hold, j.plan, reason)
	case out.waits && kind == lifecycle.Working:
		err = transition.Move(ctx, tx, node, lifecycle.Wait, j.plan, reason)
	}
	if err != nil {
		return err
	}
	return tx.ParkPlan(ctx, j.lease, j.plan, out.pause)
}

// fail turns the plan to its clean-up. A failure of the clean-up itself, or of an optional step, is
// only a warning.
func (j *runner) fail(ctx context.Context, tx *db.Tx, node *model.Node, out *outcome) error {
	plan := j.plan
	j.log(zerolog.WarnLevel).Str("code", out.failure.Code).Msg(out.failure.Text)
	if j.cleaningUp() || out.optional {
		// The return to an instance must not be taken for done when a part of it failed.
		moveCursor(plan, outcome{replace: !out.optional && (out.unreachable || plan.Operation == model.OpService)})
		return tx.Record(ctx, node, db.EventProvisioning, out.failure.As(model.Warning))
	}
	mayStillRun := out.unreachable || out.failure.Code == model.ProblemTimeout.ReasonCode()
	if plan.Interrupt != nil && lifecycle.Event(plan.Interrupt.Verb) == lifecycle.Undeploy && !mayStillRun {
		// The undeploy was accepted, and is still owed.
		plan.Steps = plan.Steps[:plan.Next]
		plan.Progress, plan.Change = model.Progress{}, nil
		return tx.Record(ctx, node, db.EventProvisioning, *out.failure)
	}
	failed, _ := j.holder.Tools.Definition(plan.Current().Name)
	cleanup, fault := steps.FailureCleanup(plan)
	plan.Failure = &model.PlanFailure{Reason: *out.failure, Fault: fault}
	plan.Steps, plan.Next, plan.Progress, plan.Interrupt, plan.Change = cleanup, 0, model.Progress{}, nil, nil
	if agentIsSilent := failed.OnAgent && out.unreachable; !agentIsSilent {
		if err := planForLogs(ctx, tx, node, plan); err != nil {
			return err
		}
	}
	return transition.Abandon(ctx, tx, node, plan)
}

// advance brings the node in line with where its plan now is, which may be the end.
func (j *runner) advance(ctx context.Context, tx *db.Tx, node *model.Node) (err error) {
	if request := j.plan.Interrupt; request != nil && !steps.Uninterruptible(j.plan) {
		if lifecycle.KindOf(node.State) == lifecycle.Working {
			reason := j.actor().Because("waiting", "The step that could not be cut off is over.")
			if err := transition.Move(ctx, tx, node, lifecycle.Wait, j.plan, reason); err != nil {
				return err
			}
		}
		j.plan.Progress = model.Progress{} // the next step never began
		j.plan, err = transition.Interrupt(ctx, tx, node, j.plan, *request)
		return err
	}
	if j.mustResume(node) {
		reason := j.actor().Because("resumed", "The wait is over, and "+j.plan.Purpose+" goes on.")
		if j.plan.Failure != nil {
			reason = j.actor().Because("cleaning_up", "The machine is being put to rest. "+j.plan.Failure.Reason.Text)
		}
		if err := transition.Move(ctx, tx, node, lifecycle.Resume, j.plan, reason); err != nil {
			return err
		}
	}
	if j.plan.Current() == nil {
		return j.finish(ctx, tx, node)
	}
	if next, _ := j.holder.Tools.Definition(j.plan.Current().Name); next.OnAgent && lifecycle.KindOf(node.State) == lifecycle.Working {
		return transition.Move(ctx, tx, node, lifecycle.Wait, j.plan, j.actor().Because("waiting", "Waiting for the agent."))
	}
	return transition.Save(ctx, tx, node, j.plan, j.actor().Because("step_done", "A step is done."))
}

// planForLogs adds a step to the clean-up of a failed plan, if the plan had an agent that has called.
func planForLogs(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if len(plan.Cleanup) == 0 {
		return nil
	}
	boot, err := transition.AgentBoot(ctx, tx, node)
	if errors.Is(err, db.ErrNoBoot) {
		return nil
	}
	if err == nil && boot.Agent.URL != "" {
		steps.CollectLogsFirst(plan, boot)
	}
	return err
}
