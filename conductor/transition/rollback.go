package transition

import (
	"cmp"
	"context"
	"errors"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// AfterRollback is a db.Settle. The record of a node may be older than what its machine now runs, so its plan fails
// without touching the machine. If it had one, or is known to be stale, it goes into maintenance.
func AfterRollback(ctx context.Context, tx *db.Tx, node *model.Node, cause model.Rollback, stale bool) (bool, error) {
	work, err := tx.Plan(ctx, node.ID)
	unreadable := errors.Is(err, model.ErrUnreadable) ||
		work != nil && (work.Unknown != "" || len(node.UnreadableFields()) > 0)
	if err != nil && !unreadable {
		return false, err
	}
	if plan.ProtocolOf(node, "power") != nil { // Fake power has no BMC to be read from again.
		if cmp.Or(node.Power, node.Learned.PowerBeforeOutage) == model.PowerOff && !lifecycle.InUse(node.State) {
			node.Learned.OffBeforeRollback = cause
		}
		// Otherwise --restore-power would switch off a machine that has been deployed since.
		node.Power, node.Learned.PowerBeforeOutage = model.PowerUnknown, model.PowerUnknown
	}
	if err := tx.SaveNode(ctx, node, cause.Reason()); err != nil {
		return false, err
	}
	const givenUp = " under way, which was given up without touching the machine."
	switch {
	case unreadable:
		if err := HoldStaleRecord(ctx, tx, node, nil, cause, "Its record shows work"+givenUp); err != nil {
			return false, err
		}
		return true, GiveUp(ctx, tx, node, *node.MaintenanceCause)
	case work != nil:
		return true, HoldStaleRecord(ctx, tx, node, work, cause, "Its record shows "+work.Purpose+givenUp)
	case stale:
		return true, HoldStaleRecord(ctx, tx, node, nil, cause, "A change of this node was among those lost.")
	default:
		return false, nil
	}
}

// HoldStaleRecord puts a locked node in maintenance after a rollback, and fails its plan, if it has one.
//
// It also sets a fault, because baremetal-operator lifts a maintenance that has none.
func HoldStaleRecord(
	ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan, cause model.Rollback, finding string,
) error {
	reason := cause.Reason().As(model.Failure)
	reason.Text += " " + finding + " The machine may be in use: find out what it runs, and then unset maintenance."
	text := reason.Text
	if node.Maintenance && node.Fault != model.StaleRecord && !IsBlank(node.MaintenanceReason) {
		text += " It was in maintenance already. " + QuoteReason(node.MaintenanceReason)
	}
	DropPowerFault(node)
	node.Maintenance, node.Fault, node.MaintenanceReason = true, model.StaleRecord, &text
	node.Learned.OffBeforeRollback = 0
	if lifecycle.KindOf(node.State) == lifecycle.Held { // A plan can fail only from a wait state.
		if err := lifecycle.Apply(node, lifecycle.Unhold); err != nil {
			return err
		}
	}
	if err := tx.SaveNode(ctx, node, reason); err != nil || work == nil {
		return err
	}
	for part := work; part != nil; part = part.Suspended {
		failure := reason
		if part.Failure != nil {
			failure.Text += " It had failed before that: " + part.Failure.Reason.Text
		}
		part.Failure = &model.PlanFailure{Reason: failure}
		part.Steps, part.Next, part.Interrupt, part.Due = nil, 0, nil, tx.Now()
		part.Cleanup, part.BMCSteps = nil, nil // A step of a newer release among them would hold the failure up.
	}
	return tx.TakeOver(node.ID, work)
}
