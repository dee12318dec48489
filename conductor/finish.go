package conductor

import (
	"context"

	"github.com/rs/zerolog"

	"unironic/conductor/lifecycle"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// finish ends a plan that has no step left. The job's plan becomes the one that follows, if any.
func (j *runner) finish(ctx context.Context, tx *db.Tx, node *model.Node) error {
	plan := j.plan
	event := lifecycle.Done
	reason := j.actor().Because(string(plan.Operation)+"_done", transition.Capitalised(plan.Purpose)+" that "+plan.AskedBy.String()+" asked for is done.")
	if plan.Operation == model.OpClean && len(plan.Steps) == 0 && plan.Failure == nil {
		reason = j.actor().Because("clean_skipped", "Nothing was erased: automated cleaning is off for this node, or has no steps.")
	}
	if plan.Failure != nil {
		event, reason = lifecycle.Fail, plan.Failure.Reason
	}
	defer func(line *zerolog.Event) { line.Str("state", string(node.State)).Msg(reason.Text) }(j.log(zerolog.InfoLevel))
	j.plan = nil
	if err := tx.KeepTimings(ctx, node.ID, plan); err != nil {
		return err
	}

	switch plan.Operation {
	case model.OpCleanUpAbort:
		return transition.Save(ctx, tx, node, nil, reason)
	case model.OpPower, model.OpReconfigure:
		return j.finishWithoutTransition(ctx, tx, node, plan, reason)
	case model.OpUndeploy:
		if err := forgetInstance(ctx, tx, node); err != nil {
			return err
		}
		if plan.Failure == nil {
			j.plan = j.holder.Tools.AutomatedCleanPlan(node)
			j.plan.AskedBy = plan.AskedBy
		}
	case model.OpInspect:
		if plan.Failure == nil {
			node.InspectionFinishedAt = new(tx.Now())
		}
	}
	if err := j.closeOut(ctx, tx, node, plan); err != nil {
		return err
	}
	return transition.Move(ctx, tx, node, event, j.plan, reason)
}

// closeOut frees what the plan held, and leaves its failure, or none, on the node.
func (j *runner) closeOut(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if plan.Failure == nil {
		node.LastError = ""
		if plan.Operation == model.OpClean && len(plan.Steps) > 0 {
			return tx.FreeCleanSlot(ctx, node.ID)
		}
		return nil
	}
	node.LastError = plan.Failure.Reason.Text
	if plan.Failure.Fault != model.NoFault {
		// A person's own reason for maintenance stays.
		if node.MaintenanceReason == nil || node.Fault != model.NoFault {
			node.MaintenanceReason = new(node.LastError)
		}
		node.Maintenance, node.Fault = true, plan.Failure.Fault
	}
	if plan.Failure.Reason.Code == model.ProblemOverdue.ReasonCode() {
		return transition.Abandon(ctx, tx, node, plan) // any other failure did so before its clean-up
	}
	return nil
}

// finishWithoutTransition goes back to the plan that was waiting, if any.
func (j *runner) finishWithoutTransition(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan, reason model.Reason) error {
	j.plan, node.TargetPower = plan.Suspended, model.PowerUnknown
	if plan.Failure != nil {
		node.LastError = reason.Text
		if err := tx.Record(ctx, node, transition.EventTypeOf(plan), reason); err != nil {
			return err
		}
		if j.plan != nil && reason.Code == model.ProblemOverdue.ReasonCode() && !j.onHold() {
			j.failAsOverdue(j.Now().Sub(j.plan.Due))
		}
	}
	return transition.Save(ctx, tx, node, j.plan, reason)
}

// forgetInstance is done whether or not the machine could be taken down, as in Ironic.
func forgetInstance(ctx context.Context, tx *db.Tx, node *model.Node) error {
	node.InstanceInfo, node.InstanceUUID, node.InstanceName = model.Object{}, nil, nil
	node.Learned.BootDevice, node.Learned.RootUUID, node.Learned.InstanceDown = "", "", false
	return tx.SetConfigDrive(ctx, node.ID, "")
}
