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
func (j *runner) Now() time.Time { return j.lease.Now() }

// CheckLease implements steps.Ledger. It reads the clock itself, since after a pause of the process the
// step may wake before the cancellation does.
func (j *runner) CheckLease(ctx context.Context) error {
	if j.holder.safeFor() <= 0 {
		return db.ErrLeaseLost
	}
	return ctx.Err()
}

// Checkpoint implements steps.Ledger.
func (j *runner) Checkpoint(ctx context.Context) error {
	return j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, _ *model.Node) error { return tx.SavePlan(ctx, j.lease, j.plan) })
}

// Boot implements steps.Ledger.
func (j *runner) Boot(ctx context.Context) (*model.Boot, error) {
	boot, err := j.store().Boot(ctx, j.lease.NodeID)
	if errors.Is(err, db.ErrNoBoot) {
		return nil, nil
	}
	return boot, err
}

// ReachMilestone implements steps.Ledger.
func (j *runner) ReachMilestone(ctx context.Context, boot *model.Boot, milestone string) error {
	return j.store().ReachMilestone(ctx, boot.Secret, milestone)
}

// Ports implements steps.Ledger.
func (j *runner) Ports(ctx context.Context) ([]*model.Port, error) {
	return j.store().PortsOfNode(ctx, j.lease.NodeID)
}

// ConfigDrive implements steps.Ledger.
func (j *runner) ConfigDrive(ctx context.Context) (string, error) {
	return j.store().ConfigDrive(ctx, j.lease.NodeID)
}

// ClaimMachine implements steps.Ledger.
func (j *runner) ClaimMachine(ctx context.Context, systems []string) error {
	var taken error
	err := j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) error {
		node.MachineIdentities = systems
		if taken = transition.CheckNoDuplicateInUse(ctx, tx, node); taken != nil && !model.Refused(taken, model.Conflict) {
			return taken
		}
		return tx.SaveNode(ctx, node, j.actor().Because("identified", "The BMC said which machine this is."))
	})
	if err != nil {
		return err
	}
	return taken
}

// TakeCleanSlot implements steps.Ledger.
func (j *runner) TakeCleanSlot(ctx context.Context, slots int) (taken bool, err error) {
	err = j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) (err error) {
		taken, err = tx.TakeCleanSlot(ctx, node.ID, slots)
		return err
	})
	return taken, err
}

// Facts implements steps.Ledger.
func (j *runner) Facts(ctx context.Context, kind model.FactKind) (model.Facts, error) {
	return j.store().Facts(ctx, j.lease.NodeID, kind)
}

// Report implements steps.Ledger.
func (j *runner) Report(ctx context.Context) (*model.Report, error) {
	return j.store().Report(ctx, j.lease.NodeID)
}

// ApplyReport implements steps.Ledger.
func (j *runner) ApplyReport(ctx context.Context, report model.Report, outOfBand bool) error {
	return j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) error {
		if err := transition.ApplyReport(ctx, tx, node, inspection.Report(report), outOfBand, j.actor()); err != nil {
			return err
		}
		return tx.SavePlan(ctx, j.lease, j.plan)
	})
}
