package conductor

import (
	"context"

	"github.com/rs/zerolog"

	"unironic/conductor/audit"
	"unironic/conductor/lifecycle"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// finish ends a plan that has no step left. The runner's plan becomes the one that follows, if any.
func (r *runner) finish(ctx context.Context, tx *db.Tx, node *model.Node) error {
	work := r.plan
	event := lifecycle.Done
	reason := r.actor().Because(string(work.Operation)+"_done",
		transition.Capitalised(work.Purpose)+" that "+work.AskedBy.String()+" asked for is done.")
	if work.Operation == model.OpClean && len(work.Steps) == 0 && work.Failure == nil {
		reason = r.actor().Because("clean_skipped",
			"Nothing was erased: automated cleaning is off for this node, or has no steps.")
	}
	outcome := model.StepDone
	if work.Failure != nil {
		event, reason, outcome = lifecycle.Fail, work.Failure.Reason, model.StepFailed
		transition.NoteBMCFailure(node, work, r.readPower)
	}
	defer func(line *zerolog.Event) { line.Str("state", string(node.State)).Msg(reason.Text) }(r.log(zerolog.InfoLevel))
	actor := r.actor()
	if err := transition.AuditEnd(ctx, tx, node, work, actor); err != nil {
		return err
	}
	r.plan = nil
	if err := tx.KeepTimings(ctx, node.ID, work); err != nil {
		return err
	}
	if work.Suspended == nil { // Otherwise the recording is that plan's.
		tx.EndRecording(node.ID, outcome)
	}

	switch work.Operation {
	case model.OpCleanUpAbort:
		return transition.Save(ctx, tx, node, nil, reason)
	case model.OpPower, model.OpReconfigure:
		return r.finishWithoutTransition(ctx, tx, node, work, reason)
	case model.OpUndeploy:
		if err := forgetInstance(ctx, tx, node); err != nil {
			return err
		}
		if work.Failure == nil {
			r.plan = r.holder.Tools.AutomatedCleanPlan(node)
			r.plan.AskedBy = work.AskedBy
		}
	case model.OpInspect:
		if work.Failure == nil {
			node.InspectionFinishedAt = new(tx.Now())
		}
	}
	if err := r.closeOut(ctx, tx, node, work); err != nil {
		return err
	}
	if err := transition.Move(ctx, tx, node, event, r.plan, reason); err != nil {
		return err
	}
	if work.ThenProvide && work.Failure == nil && !node.Retired {
		r.plan = r.holder.Tools.AutomatedCleanPlan(node)
		return transition.Begin(ctx, tx, node, lifecycle.Provide, r.plan, work.AskedBy)
	}
	if r.plan != nil {
		transition.Audit(tx, node, actor, audit.Started(node, r.plan)...)
	}
	return nil
}

// closeOut frees what the plan held, and sets the node's last error and fault by how it ended.
func (r *runner) closeOut(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if plan.Failure == nil {
		node.LastError = ""
		if plan.Operation == model.OpClean && len(plan.Steps) > 0 {
			return tx.FreeCleanSlot(ctx, node.ID)
		}
		return nil
	}
	node.LastError = plan.Failure.Reason.Text
	if plan.Failure.Fault == model.ServiceFailure && node.Power == model.PowerOff {
		node.Learned.InstanceDown = true // An abort, or the next servicing, then boots it again.
	}
	if plan.Failure.Fault != model.NoFault {
		// A person's own reason for maintenance stays.
		if node.MaintenanceReason == nil || node.Fault != model.NoFault {
			node.MaintenanceReason = new(node.LastError)
		}
		node.Maintenance, node.Fault = true, plan.Failure.Fault
	}
	if plan.Operation == model.OpService || plan.Operation == model.OpClean && node.TargetState == model.Manageable {
		if err := transition.KeepForRetry(ctx, tx, node, plan); err != nil {
			return err
		}
	}
	if plan.Failure.Reason.Code == model.ProblemOverdue.ReasonCode() {
		return transition.Abandon(ctx, tx, node, plan) // other failures do this before their clean-up
	}
	return nil
}

// finishWithoutTransition ends a plan that leaves the provision state alone, and resumes the one it suspended, if any.
func (r *runner) finishWithoutTransition(
	ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan, reason model.Reason,
) error {
	r.plan, node.TargetPower = plan.Suspended, model.PowerUnknown
	if err := transition.EndErrand(ctx, tx, plan); err != nil {
		return err
	}
	if plan.Failure != nil {
		node.LastError = reason.Text
		if err := tx.Record(ctx, node, transition.EventTypeOf(plan), reason); err != nil {
			return err
		}
		if r.plan != nil && reason.Code == model.ProblemOverdue.ReasonCode() && !r.onHold() {
			r.failAsOverdue(r.Now().Sub(r.plan.Due))
		}
	}
	return transition.Save(ctx, tx, node, r.plan, reason)
}

// forgetInstance clears the instance's data. As in Ironic, a failed undeploy does so too.
func forgetInstance(ctx context.Context, tx *db.Tx, node *model.Node) error {
	node.InstanceInfo, node.InstanceUUID, node.InstanceName = model.Object{}, nil, nil
	node.Learned.BootDevice, node.Learned.RootUUID, node.Learned.InstanceDown = "", "", false
	node.Learned.Image = model.ImageNotes{}
	if node.Tenancy.AutomaticLessee {
		node.Lessee, node.Tenancy.AutomaticLessee = nil, false
	}
	return tx.SetConfigDrive(ctx, node.ID, "")
}
