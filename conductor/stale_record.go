package conductor

import (
	"context"

	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// confirmRecord comes before anything else is done with an idle node whose machine was off when the database went back
// in time. If the machine is on now, it may have been deployed in the time that was lost, and confirmRecord puts the
// node in maintenance and ends the lease.
func (r *runner) confirmRecord(ctx context.Context) error {
	if r.node.Learned.OffBeforeRollback == 0 {
		return nil
	}
	var power model.Power
	// A BMC that does not answer is left to the poll or the plan, which report it.
	_ = r.withTimeoutAndRecover(ctx, pollTimeout, func(ctx context.Context) error {
		run := r.newRun()
		_, err := run.ReadPower(ctx)
		power = run.Effects.Power
		return err
	})
	// The doubt stays until the BMC answers, and holds a plan at its first step. Only an adoption settles it otherwise.
	if power == model.PowerUnknown && (r.plan == nil || r.plan.Operation != model.OpAdopt) {
		return nil
	}
	err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		cause := node.Learned.OffBeforeRollback
		r.node, node.Learned.OffBeforeRollback = node, 0
		if power != model.PowerOn {
			return tx.SaveNode(ctx, node, model.Reason{})
		}
		node.Power = power
		return transition.HoldStaleRecord(ctx, tx, node, r.plan, cause, "Its record showed the machine off, and it is on.")
	})
	if err == nil && power == model.PowerOn && r.plan != nil {
		return db.ErrLeaseLost
	}
	return err
}
