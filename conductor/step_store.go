package conductor

import (
	"context"
	"errors"
	"time"

	"unironic/conductor/inspection"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// Now implements steps.Ledger.
func (r *runner) Now() time.Time { return r.lease.Now() }

// CheckLease implements steps.Ledger. It reads the clock itself, since after a pause of the process the
// step may wake before the cancellation does.
func (r *runner) CheckLease(ctx context.Context) error {
	if r.holder.safeFor() <= 0 {
		return db.ErrLeaseLost
	}
	return ctx.Err()
}

// Checkpoint implements steps.Ledger.
func (r *runner) Checkpoint(ctx context.Context) error {
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, _ *model.Node) error { return tx.SavePlan(ctx, r.lease, r.plan) })
}

// Boot implements steps.Ledger.
func (r *runner) Boot(ctx context.Context) (*model.Boot, error) {
	boot, err := r.store().Boot(ctx, r.lease.NodeID)
	if errors.Is(err, db.ErrNoBoot) {
		return nil, nil
	}
	return boot, err
}

// ReachMilestone implements steps.Ledger.
func (r *runner) ReachMilestone(ctx context.Context, boot *model.Boot, milestone string) error {
	return r.store().ReachMilestone(ctx, boot.Secret, milestone)
}

// Ports implements steps.Ledger.
func (r *runner) Ports(ctx context.Context) ([]*model.Port, error) {
	return r.store().PortsOfNode(ctx, r.lease.NodeID)
}

// ConfigDrive implements steps.Ledger.
func (r *runner) ConfigDrive(ctx context.Context) (string, error) {
	return r.store().ConfigDrive(ctx, r.lease.NodeID)
}

// ClaimMachine implements steps.Ledger.
func (r *runner) ClaimMachine(ctx context.Context, systems []string) error {
	var taken error
	err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		node.MachineIdentities = systems
		if taken = transition.CheckNoDuplicateInUse(ctx, tx, node); taken != nil && !model.Refused(taken, model.Conflict) {
			return taken
		}
		return tx.SaveNode(ctx, node, r.actor().Because("identified", "The BMC said which machine this is."))
	})
	if err != nil {
		return err
	}
	return taken
}

// TakeCleanSlot implements steps.Ledger.
func (r *runner) TakeCleanSlot(ctx context.Context, slots int) (taken bool, err error) {
	err = r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
		taken, err = tx.TakeCleanSlot(ctx, node.ID, slots)
		return err
	})
	return taken, err
}

// Facts implements steps.Ledger.
func (r *runner) Facts(ctx context.Context, kind model.FactKind) (model.Facts, error) {
	return r.store().Facts(ctx, r.lease.NodeID, kind)
}

// Report implements steps.Ledger.
func (r *runner) Report(ctx context.Context) (*model.Report, error) {
	return r.store().Report(ctx, r.lease.NodeID)
}

// ApplyReport implements steps.Ledger.
func (r *runner) ApplyReport(ctx context.Context, report model.Report, outOfBand bool) error {
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		if err := transition.ApplyReport(ctx, tx, node, inspection.Report(report), outOfBand, r.actor()); err != nil {
			return err
		}
		return tx.SavePlan(ctx, r.lease, r.plan)
	})
}
