package conductor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/audit"
	"unironic/conductor/console"
	"unironic/conductor/health"
	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/budget"
)

// overdueLimit is how late a plan may be taken up. Beyond it, as after restoring a backup, what
// the plan believes of the machine cannot be trusted.
const overdueLimit = time.Hour

// runPlan runs steps, and commits each, until the plan ends or waits.
func (r *runner) runPlan(ctx context.Context) error {
	for released := false; !released; {
		if fields := r.node.UnreadableFields(); len(fields) > 0 {
			return r.leave(ctx, model.UnreadableNode(fields), false)
		}
		var out *outcome
		if late := r.lateness(r.plan); late > overdueLimit && !r.onHold() {
			r.failAsOverdue(late)
		} else if r.plan.Current() != nil && !r.mustResume(r.node) {
			attempted, err := r.attempt(ctx)
			if err != nil {
				return err
			}
			out = &attempted
		}
		err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
			r.node = node
			released, err = r.commit(ctx, tx, node, out)
			return err
		})
		if err != nil {
			return err
		}
		r.reportEndedStep()
		budget.From(ctx).Release()
	}
	return nil
}

// lateness is how long a plan has been due, apart from any wait for a newer conductor.
func (r *runner) lateness(work *model.Plan) time.Duration {
	return min(r.Now().Sub(work.Due), r.Now().Sub(r.lease.ExcusedUntil))
}

// onHold reports whether the plan waits for a person, and so cannot be late.
func (r *runner) onHold() bool {
	return !r.plan.KeepsState() && lifecycle.KindOf(r.node.State) == lifecycle.Held
}

// failAsOverdue turns the plan into one that has failed and has nothing left to do.
func (r *runner) failAsOverdue(late time.Duration) {
	cause := fmt.Sprintf("no conductor took it up for %s, so it was given up without touching the machine",
		late.Round(time.Minute))
	reason := r.failure(model.ProblemOverdue, cause, "Check the machine's state and ask again.")
	if r.plan.Failure == nil {
		r.plan.Failure = &model.PlanFailure{Reason: *reason}
	}
	r.plan.StopClock(r.Now(), model.StepFailed)
	r.plan.Steps, r.plan.Next, r.plan.Interrupt = nil, 0, nil
}

// mustResume reports whether the node is still in a wait state, though the current step is not one that waits.
func (r *runner) mustResume(node *model.Node) bool {
	if r.plan.KeepsState() || lifecycle.KindOf(node.State) != lifecycle.Waiting {
		return false
	}
	step := r.plan.Current()
	if step == nil {
		return true
	}
	definition, _ := r.holder.Tools.Definition(step.Name)
	return !definition.Waits
}

// commit stores an attempt's outcome and what follows from it. The outcome is nil if no step was attempted.
func (r *runner) commit(ctx context.Context, tx *db.Tx, node *model.Node, out *outcome) (released bool, err error) {
	if out != nil {
		why := fmt.Sprintf("The BMC reported it during %s that %s asked for.", r.plan.Purpose, r.plan.AskedBy)
		if err := r.applyEffects(ctx, tx, node, out.effects, r.actor().Because("power_observed", why)); err != nil {
			return false, err
		}
		if out.pause > 0 {
			return true, r.park(ctx, tx, node, out)
		}
		if err := r.endStep(ctx, tx, node, out); err != nil {
			return false, err
		}
	}
	if err := r.advance(ctx, tx, node); err != nil {
		return false, err
	}
	if r.plan == nil {
		err := tx.EndWork(ctx, r.lease, r.holder.PowerSyncInterval, r.readPower)
		if err == nil && node.Learned.LogRequest.Untried() {
			err = tx.PollNow(ctx, node.ID)
		}
		return true, err
	}
	if err := r.askForRecording(ctx, tx, node); err != nil {
		return false, err
	}
	return false, tx.SavePlan(ctx, r.lease, r.plan)
}

// endStep moves the plan past its current step, and records what that has done.
func (r *runner) endStep(ctx context.Context, tx *db.Tx, node *model.Node, out *outcome) error {
	actor, erased := r.actor(), out.effects.Erased
	if out.failure != nil {
		erased = &audit.EraseEnd{Outcome: model.EraseFailed, Error: out.failure.Text}
	}
	if erased != nil {
		if err := transition.RecordErasure(ctx, tx, node, r.plan, *erased, actor); err != nil {
			return err
		}
	}
	r.stopClock(tx.Now(), out)
	if out.failure == nil {
		r.log(zerolog.DebugLevel).Str("step", transition.StepLabel(r.plan)).Msg("step done")
		moveCursor(r.plan, *out)
	} else if err := r.fail(ctx, tx, node, out); err != nil || !out.optional {
		return err
	}
	if !out.replace { // Otherwise the step was dropped, and not done.
		transition.AuditStep(tx, node, r.plan, actor)
	}
	return nil
}

// askForRecording has the console recorded if a boot lies ahead. The plan does not wait for it.
func (r *runner) askForRecording(ctx context.Context, tx *db.Tx, node *model.Node) error {
	// A refused poll keeps the console shut, and no poll will follow while the plan runs.
	if r.lease.PollRefused && r.readPower {
		if err := tx.ForgetRefusedPoll(ctx, node.ID); err != nil {
			return err
		}
		r.lease.PollRefused = false
	}
	if r.recorded == r.plan || !r.holder.consoles.Records(node) || !console.AboutToBoot(r.plan) {
		return nil
	}
	r.recorded = r.plan
	return tx.StartRecording(ctx, node.ID, r.plan)
}

func (r *runner) park(ctx context.Context, tx *db.Tx, node *model.Node, out *outcome) error {
	reason := r.actor().Because("waiting", "Waiting for "+r.plan.Progress.WaitingFor+".")
	var err error
	switch kind := lifecycle.KindOf(node.State); {
	case out.holds && kind != lifecycle.Held:
		err = transition.Move(ctx, tx, node, lifecycle.Hold, r.plan, reason)
	case out.waits && kind == lifecycle.Working:
		err = transition.Move(ctx, tx, node, lifecycle.Wait, r.plan, reason)
	}
	if err != nil {
		return err
	}
	return tx.ParkPlan(ctx, r.lease, r.plan, out.pause)
}

// fail turns the plan to its clean-up. A failure of the clean-up itself, or of an optional step, is
// only a warning.
func (r *runner) fail(ctx context.Context, tx *db.Tx, node *model.Node, out *outcome) error {
	work := r.plan
	r.log(zerolog.WarnLevel).Str("code", out.failure.Code).Msg(out.failure.Text)
	endsPlan := !r.cleaningUp() && !out.optional
	if steps.HasHardwareLog(node) && (endsPlan || out.failure.Problem == model.ProblemCredentials) {
		health.NoteFailure(&node.Learned, work.Operation, out.failure.Problem)
	}
	if !endsPlan {
		// The rest of a clean-up is dropped if the device is unreachable. So is the rest of a return to the instance,
		// whose last step would record the instance as running.
		moveCursor(work, outcome{replace: !out.optional && (out.unreachable || work.Operation == model.OpService)})
		return tx.Record(ctx, node, db.EventProvisioning, out.failure.As(model.Warning))
	}
	mayStillRun := out.unreachable || out.failure.Code == model.ProblemTimeout.ReasonCode()
	if work.Interrupt != nil && lifecycle.Event(work.Interrupt.Verb) == lifecycle.Undeploy && !mayStillRun {
		// An undeploy was waiting for this step to end. It goes ahead, in place of the clean-up.
		work.Steps = work.Steps[:work.Next]
		work.Progress, work.Change = model.Progress{}, nil
		return tx.Record(ctx, node, db.EventProvisioning, *out.failure)
	}
	failed, _ := r.holder.Tools.Definition(work.Current().Name)
	cleanup, fault := plan.FailureCleanup(work)
	work.Failure = &model.PlanFailure{Reason: *out.failure, Fault: fault}
	if setting := r.holder.Tools.KeepsOn(node, work); setting != "" {
		cleanup = plan.WithoutPowerOff(cleanup)
		work.Failure.Reason.Text += " " + plan.LeftOn + ", as " + setting + " asks."
	}
	work.Steps, work.Next, work.Progress, work.Interrupt, work.Change = cleanup, 0, model.Progress{}, nil, nil
	if agentIsSilent := failed.OnAgent && out.unreachable; !agentIsSilent {
		if err := addLogCollection(ctx, tx, node, work); err != nil {
			return err
		}
	}
	return transition.Abandon(ctx, tx, node, work)
}

// advance moves the node to the state that fits the plan's next step, or applies a deferred abort or undeploy, or ends
// the plan.
func (r *runner) advance(ctx context.Context, tx *db.Tx, node *model.Node) (err error) {
	if request := r.plan.Interrupt; request != nil && !plan.Uninterruptible(r.plan) {
		if lifecycle.KindOf(node.State) == lifecycle.Working {
			reason := r.actor().Because("waiting", "The step that could not be cut off is over.")
			if err := transition.Move(ctx, tx, node, lifecycle.Wait, r.plan, reason); err != nil {
				return err
			}
		}
		r.plan.Progress = model.Progress{} // the next step never began
		r.plan, err = transition.Interrupt(ctx, tx, node, r.plan, *request)
		return err
	}
	if r.mustResume(node) {
		reason := r.actor().Because("resumed", "The wait is over, and "+r.plan.Purpose+" goes on.")
		if r.plan.Failure != nil {
			reason = r.actor().Because("cleaning_up", "Cleaning up after the failure. "+r.plan.Failure.Reason.Text)
		}
		if err := transition.Move(ctx, tx, node, lifecycle.Resume, r.plan, reason); err != nil {
			return err
		}
	}
	if r.plan.Current() == nil {
		return r.finish(ctx, tx, node)
	}
	next, _ := r.holder.Tools.Definition(r.plan.Current().Name)
	if next.OnAgent && lifecycle.KindOf(node.State) == lifecycle.Working {
		reason := r.actor().Because("waiting", "Waiting for the agent.")
		return transition.Move(ctx, tx, node, lifecycle.Wait, r.plan, reason)
	}
	return transition.Save(ctx, tx, node, r.plan, r.actor().Because("step_done", "A step is done."))
}

// addLogCollection has a failed plan's clean-up begin with the agent's logs, if an agent has called back.
func addLogCollection(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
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
