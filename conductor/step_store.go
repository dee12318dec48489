package conductor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"unironic/conductor/inspection"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// The methods in this file make a runner a steps.Store, which has their contracts.

// Now is the database's time, carried forward from the claim by the process's monotonic clock.
func (r *runner) Now() time.Time { return r.lease.ClaimedAt.Add(r.holder.Clock.Now().Sub(r.claimedAt)) }

// CheckLease reads the clock itself: after a pause of the process, a step may wake before it is cancelled.
func (r *runner) CheckLease(ctx context.Context) error {
	if r.holder.safeFor() <= 0 {
		return db.ErrLeaseLost
	}
	return ctx.Err()
}

func (r *runner) Processes(ctx context.Context, since time.Time) ([]model.ProcessStatus, error) {
	return r.store().Processes(ctx, since, r.Now())
}

func (r *runner) OldBootServiceMayRun(ctx context.Context) (bool, error) {
	return r.store().OldBootServiceMayRun(ctx)
}

func (r *runner) Checkpoint(ctx context.Context) error {
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, _ *model.Node) error {
		return tx.SavePlan(ctx, r.lease, r.plan)
	})
}

func (r *runner) Boot(ctx context.Context) (*model.Boot, error) {
	boot, err := r.store().Boot(ctx, r.lease.NodeID)
	if errors.Is(err, db.ErrNoBoot) {
		return nil, nil
	}
	return boot, err
}

func (r *runner) ReachMilestone(ctx context.Context, boot *model.Boot, milestone string) error {
	return r.store().ReachMilestone(ctx, boot.Secret, milestone)
}

func (r *runner) Ports(ctx context.Context) ([]*model.Port, error) {
	return r.store().PortsOfNode(ctx, r.lease.NodeID)
}

func (r *runner) References(ctx context.Context) (model.References, error) {
	references, err := r.store().References(ctx, r.lease.NodeID)
	references.Conductor = r.holder.Name
	return references, err
}

func (r *runner) ConfigDrive(ctx context.Context) (string, error) {
	return r.store().ConfigDrive(ctx, r.lease.NodeID)
}

func (r *runner) ClaimMachine(ctx context.Context, seen *model.Sighting) error {
	var refusal error // not returned from the transaction, so that the sighting is stored all the same
	err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
		switch {
		// A BMC request does not make the node busy.
		case !slices.Equal(plan.ConfiguredIdentities(node), plan.ConfiguredIdentities(r.node)):
			err = model.Refuse(model.Conflict, "the node's BMC address was changed meanwhile")
		case seen == nil:
			err = transition.CheckNoDuplicateInUse(ctx, tx, node, r.plan)
		default:
			err = transition.Identify(ctx, tx, node, r.plan, *seen, r.actor())
		}
		if model.Refused(err, model.Conflict) {
			refusal, err = err, nil
		}
		return err
	})
	return cmp.Or(err, refusal)
}

func (r *runner) Runbook(ctx context.Context, ident string) (*model.Runbook, error) {
	if id, err := uuid.Parse(ident); err == nil {
		return db.Runbooks.Find(ctx, r.store(), "uuid", id.String())
	}
	return db.Runbooks.Find(ctx, r.store(), "name", ident)
}

func (r *runner) TakeCleanSlot(ctx context.Context, slots int) (taken bool, err error) {
	err = r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
		taken, err = tx.TakeCleanSlot(ctx, node.ID, slots)
		return err
	})
	return taken, err
}

func (r *runner) Facts(ctx context.Context, kind model.FactKind) (model.Facts, error) {
	return r.store().Facts(ctx, r.lease.NodeID, kind)
}

func (r *runner) Report(ctx context.Context) (*model.Report, error) {
	return r.store().Report(ctx, r.lease.NodeID)
}

func (r *runner) RuleCalls(ctx context.Context, report model.Report, outOfBand bool) (calls []model.APICall, _ error) {
	err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
		calls, err = transition.RuleCalls(ctx, tx, node, inspection.Report(report), outOfBand)
		return err
	})
	return calls, err
}

func (r *runner) ApplyReport(ctx context.Context, report model.Report, outOfBand bool) error {
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		actor := r.actor()
		actor.Project = r.plan.AskedBy.Project
		if err := transition.ApplyReport(ctx, tx, node, inspection.Report(report), outOfBand, actor); err != nil {
			return err
		}
		return tx.SavePlan(ctx, r.lease, r.plan)
	})
}

func (r *runner) Children(ctx context.Context) ([]*model.Node, error) {
	return db.Children(ctx, r.store(), r.node.UUID)
}

func (r *runner) Relative(ctx context.Context, nodeUUID string) (*model.Node, error) {
	return db.Relative(ctx, r.store(), nodeUUID)
}

func (r *runner) errand(asker *model.Node, step model.RequestedStep) transition.ErrandRequest {
	return transition.ErrandRequest{Settings: r.holder.Tools.Settings, Asker: asker, Work: r.plan, Step: step}
}

func (r *runner) CheckErrand(ctx context.Context, relative *model.Node, step model.RequestedStep) error {
	return r.store().InTx(ctx, func(tx *db.Tx) error { return r.errand(r.node, step).Check(ctx, tx, relative) })
}

func (r *runner) SendErrand(ctx context.Context, relative *model.Node, step model.RequestedStep) error {
	err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
		if r.plan.Progress.Errand, err = r.errand(node, step).Send(ctx, tx, relative.ID); err != nil {
			return err
		}
		return tx.SavePlan(ctx, r.lease, r.plan)
	})
	if err != nil { // If the commit is in doubt the runner stops, and the stored plan tells.
		r.plan.Progress.Errand = nil
	}
	return err
}

func (r *runner) FollowErrand(ctx context.Context, sent model.SentErrand) (status model.ErrandStatus, err error) {
	err = r.store().InTx(ctx, func(tx *db.Tx) (err error) {
		status, err = transition.FollowErrand(ctx, tx, sent)
		return err
	})
	return status, err
}

func (r *runner) ErrandIsAwaited(ctx context.Context) (awaited bool, err error) {
	err = r.store().InTx(ctx, func(tx *db.Tx) (err error) {
		awaited, err = transition.ErrandIsAwaited(ctx, tx, *r.plan.Errand)
		return err
	})
	return awaited, err
}
