package transition

import (
	"context"
	"fmt"

	"unironic/conductor/audit"
	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// Move takes a locked node through one transition, and saves it with its other changes.
func Move(
	ctx context.Context, tx *db.Tx, node *model.Node, event lifecycle.Event, plan *model.Plan, reason model.Reason,
) error {
	if model.KeepsFailedRequest(node.State) {
		if err := tx.ForgetFailedRequest(ctx, node.ID); err != nil {
			return err
		}
	}
	if err := apply(node, event); err != nil {
		return err
	}
	NoteUse(node, reason, tx.Now())
	return Save(ctx, tx, node, plan, reason)
}

// apply changes the node's state, and drops what only the old state needed.
func apply(node *model.Node, event lifecycle.Event) error {
	isRescuing := func() bool { return node.State == model.Rescuing || node.State == model.RescueWait }
	wasRescuing := isRescuing()
	err := lifecycle.Apply(node, event)
	if wasRescuing && !isRescuing() {
		plan.DropRescueInfo(node)
	}
	return err
}

// Save stores a node with the fields that follow from its plan, which may be nil. It also starts timing the plan's
// current step.
func Save(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan, reason model.Reason) error {
	kind := lifecycle.KindOf(node.State)
	node.Busy = plan != nil && (plan.KeepsState() || (kind != lifecycle.Waiting && kind != lifecycle.Held))
	if plan != nil {
		plan.StartClock(tx.Now())
	}
	ShowRequestedStep(node, plan)
	return tx.SaveNode(ctx, node, reason)
}

// Begin makes a verb's first transition. The plan is nil for a move that needs no work.
func Begin(
	ctx context.Context, tx *db.Tx, node *model.Node, verb lifecycle.Event, plan *model.Plan, actor model.Actor,
) error {
	if plan != nil {
		plan.AskedBy = actor
		node.LastError, node.Learned.BMCFailure = "", ""
		node.Learned.PowerBeforeOutage = model.PowerUnknown // The plan may switch the machine.
	}
	if verb == lifecycle.Inspect {
		node.InspectionStartedAt, node.InspectionFinishedAt = new(tx.Now()), nil
	}
	text := fmt.Sprintf("A client asked for %q.", verb)
	if verb == lifecycle.Undeploy {
		text = `A client asked for "deleted", which undeploys the node.`
	}
	if err := Move(ctx, tx, node, verb, plan, actor.Because("requested_"+string(verb), text)); err != nil || plan == nil {
		return err
	}
	Audit(tx, node, actor, audit.Started(node, plan)...)
	return nil
}

// KeepForRetry stores the steps of a failed plan until the node next moves.
func KeepForRetry(ctx context.Context, tx *db.Tx, node *model.Node, failed *model.Plan) error {
	if len(failed.RequestedSteps) == 0 {
		return nil
	}
	return tx.KeepFailedRequest(ctx, node.ID, &model.FailedRequest{
		AskedBy: failed.AskedBy, Steps: failed.RequestedSteps, Runbook: failed.Runbook, DisableRamdisk: failed.DisableRamdisk,
	})
}

// StartWithoutMove stores and starts a plan that leaves the provision state alone. ends becomes the target power state.
func StartWithoutMove(
	ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan, ends model.Power, reason model.Reason,
) error {
	plan.Guard(work, node)
	node.TargetPower = ends
	if ends != model.PowerUnknown && ends != node.Learned.PowerBeforeOutage {
		node.Learned.PowerBeforeOutage = model.PowerUnknown // The request may be carried out, and its answer lost.
	}
	// In a failed state the last error stays, since baremetal-operator cannot go on without it.
	if lifecycle.KindOf(node.State) != lifecycle.Failed {
		node.LastError, node.Learned.BMCFailure = "", ""
	}
	if err := Save(ctx, tx, node, work, reason); err != nil {
		return err
	}
	if err := tx.Record(ctx, node, EventTypeOf(work), reason); err != nil {
		return err
	}
	return tx.TakeOver(node.ID, work)
}

// EventTypeOf is the type of the history's events for a plan that leaves the provision state alone.
func EventTypeOf(plan *model.Plan) string {
	if plan.Operation == model.OpPower {
		return db.EventPower
	}
	return db.EventManagement
}

// Unhold ends the hold step of a plan. The caller stores the plan.
func Unhold(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan, actor model.Actor) error {
	plan.StopClock(tx.Now(), model.StepDone)
	plan.Next, plan.Progress = plan.Next+1, model.Progress{}
	AuditStep(tx, node, plan, actor)
	return Move(ctx, tx, node, lifecycle.Unhold, plan,
		actor.Because("requested_unhold", `A client asked for "unhold".`))
}
