package transition

import (
	"context"
	"errors"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

var restorer = model.Actor{Client: "unironic restore"}

// AfterRestore fails the plan of a node that comes from a backup, and drops its steps, so that the machine is not
// touched. The backup may be older than what the machine now runs.
func AfterRestore(ctx context.Context, tx *db.Tx, node *model.Node) (hadPlan bool, err error) {
	// Otherwise --restore-power would switch off a machine that was deployed after the backup.
	node.Power, node.Learned.PowerBeforeOutage = model.PowerUnknown, model.PowerUnknown
	if lifecycle.KindOf(node.State) == lifecycle.Held { // A plan can fail only from a wait state.
		if err := lifecycle.Apply(node, lifecycle.Unhold); err != nil {
			return false, err
		}
	}
	reason := restorer.Because("restored", "The database was restored from a backup, which may be out of date.")
	if err := tx.SaveNode(ctx, node, reason); err != nil {
		return false, err
	}
	first, err := tx.Plan(ctx, node.ID)
	if errors.Is(err, model.ErrUnreadable) || first != nil && (first.Unknown != "" || len(node.UnreadableFields()) > 0) {
		return true, GiveUp(ctx, tx, node, restorer.Because("restored", "The database was restored from a backup, "+
			"so the work was given up without touching the machine. Check the machine's state and ask again.").
			As(model.Failure))
	}
	if err != nil || first == nil {
		return false, err
	}
	for work := first; work != nil; work = work.Suspended {
		if work.Failure == nil {
			text := "The database was restored from a backup made during " + work.Purpose +
				", so that was given up without touching the machine. Check the machine's state and ask again."
			work.Failure = &model.PlanFailure{Reason: restorer.Because("restored", text).As(model.Failure)}
		}
		work.Steps, work.Next, work.Interrupt, work.Due = nil, 0, nil, tx.Now()
		work.Cleanup, work.BMCSteps = nil, nil // A step of a newer release among them would hold the failure up.
	}
	return true, tx.TakeOver(ctx, node.ID, first)
}
