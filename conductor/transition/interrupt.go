package transition

import (
	"context"
	"fmt"
	"time"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// KeepInterruptedTimings stores the timings of a plan, if any, that is replaced or suspended.
func KeepInterruptedTimings(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if plan == nil {
		return nil
	}
	plan.StopClock(tx.Now(), model.StepInterrupted)
	return tx.KeepTimings(ctx, node.ID, plan)
}

// Interrupt applies an abort or undeploy, and returns the plan that replaces the one cut off.
func Interrupt(
	ctx context.Context, tx *db.Tx, node *model.Node, cutOff *model.Plan, request model.Interrupt,
) (*model.Plan, error) {
	if err := KeepInterruptedTimings(ctx, tx, node, cutOff); err != nil {
		return nil, err
	}
	tx.EndRecording(node.ID, model.StepInterrupted)
	if cutOff != nil {
		if err := Abandon(ctx, tx, node, cutOff); err != nil {
			return nil, err
		}
		isError := lifecycle.Event(request.Verb) == lifecycle.Abort && cutOff.Operation != model.OpService
		if err := AuditCutOff(ctx, tx, node, cutOff, abortReason(cutOff, request.AskedBy), isError); err != nil {
			return nil, err
		}
	}
	if lifecycle.Event(request.Verb) == lifecycle.Undeploy {
		work := plan.Undeploy(node)
		return work, Begin(ctx, tx, node, lifecycle.Undeploy, work, request.AskedBy)
	}
	if cutOff == nil || cutOff.Operation == model.OpService {
		return abortService(ctx, tx, node, request.AskedBy)
	}
	var cleanup *model.Plan
	if len(cutOff.Cleanup) > 0 {
		cleanup = &model.Plan{
			Operation: model.OpCleanUpAbort, Purpose: "the abort", AskedBy: request.AskedBy, Steps: cutOff.Cleanup,
		}
	}
	reason := abortReason(cutOff, request.AskedBy)
	node.LastError = reason.Text
	return cleanup, Move(ctx, tx, node, lifecycle.Abort, cleanup, reason)
}

// abortReason has the word "aborted", for which baremetal-operator looks.
func abortReason(cutOff *model.Plan, actor model.Actor) model.Reason {
	text := fmt.Sprintf("%s was aborted by %s, at step %s.", Capitalised(cutOff.Purpose), actor, StepLabel(cutOff))
	return actor.Because("aborted", text).As(model.Failure)
}

// abortService leads back to active, through service failed if the node is not there yet.
func abortService(ctx context.Context, tx *db.Tx, node *model.Node, actor model.Actor) (*model.Plan, error) {
	work := plan.RestoreInstance()
	if node.Learned.InstanceDown { // Otherwise nothing is written, and the BMC need not answer.
		plan.Guard(work, node)
	}
	work.AskedBy, node.LastError = actor, ""
	reason := actor.Because("aborted", "A client aborted the servicing.")
	for node.State != model.Active {
		if err := Move(ctx, tx, node, lifecycle.Abort, work, reason); err != nil {
			return nil, err
		}
	}
	return work, nil
}

// Abandon frees what a plan that will not finish holds: its boot, with the agent's token, and its cleaning slot.
func Abandon(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if len(plan.Cleanup) > 0 && !keepsAgent(node, tx.Now()) {
		if err := tx.EndBoot(ctx, node.ID); err != nil {
			return err
		}
	}
	if plan.Operation != model.OpClean {
		return nil
	}
	return tx.FreeCleanSlot(ctx, node.ID)
}

// keepsAgent is for a running agent that is the only way to reach its machine.
func keepsAgent(node *model.Node, now time.Time) bool {
	return plan.UsesAgentPower(node) && plan.AgentIsAlive(node, now)
}
