package rollout

import (
	"context"
	"fmt"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
)

// Pause starts no further node. It leaves a paused rollout as it is.
func (r *Rollouts) Pause(ctx context.Context, rollout *model.Rollout, caller model.Caller) error {
	return r.pause(ctx, rollout, fmt.Sprintf("It was paused by %s.", caller.Actor), caller)
}

func (r *Rollouts) pause(ctx context.Context, rollout *model.Rollout, reason string, caller model.Caller) error {
	return r.control(ctx, rollout, caller, func(*db.Tx) error {
		if rollout.State == model.RolloutRunning {
			rollout.State, rollout.Reason = model.RolloutPaused, reason
		}
		return refuseIfCancelling(rollout)
	})
}

// Resume goes on, with a new limit of failures unless that is nil. If the failures so far exceed the limit, it counts
// anew from here.
func (r *Rollouts) Resume(
	ctx context.Context, rollout *model.Rollout, maxFailures *int, users Users, caller model.Caller,
) error {
	return r.control(ctx, rollout, caller, func(*db.Tx) error {
		if err := refuseIfCancelling(rollout); err != nil {
			return err
		}
		if reason := withdrawn(rollout, users); reason != "" {
			return conflict("Rollout %s cannot be resumed. %s", rollout.UUID, reason)
		}
		if maxFailures != nil {
			rollout.MaxFailures = *maxFailures
		}
		if exceedsLimit(rollout, 0) {
			rollout.FailuresAccepted = rollout.Counts.Failed
		}
		rollout.State, rollout.Reason = model.RolloutRunning, ""
		return nil
	})
}

// Cancel skips the nodes that have not begun. The rollout ends once those at work have finished.
func (r *Rollouts) Cancel(ctx context.Context, rollout *model.Rollout, caller model.Caller) error {
	return r.control(ctx, rollout, caller, func(tx *db.Tx) error {
		if rollout.State == model.RolloutCancelling {
			return nil
		}
		rollout.State, rollout.Reason = model.RolloutCancelling, fmt.Sprintf("It was cancelled by %s.", caller.Actor)
		return tx.SkipPendingTurns(ctx, rollout, "The rollout was cancelled before its turn.")
	})
}

func refuseIfCancelling(rollout *model.Rollout) error {
	if rollout.State == model.RolloutCancelling {
		return conflict("Rollout %s has been cancelled, and only waits for its nodes at work.", rollout.UUID)
	}
	return nil
}

// control changes a rollout under its lock, and updates it to what was stored.
func (r *Rollouts) control(
	ctx context.Context, rollout *model.Rollout, caller model.Caller, change func(*db.Tx) error,
) error {
	if !caller.Rights.May(access.ControlRollout, rollout.Holders()) {
		return caller.Forbid(access.ControlRollout)
	}
	return r.store.InTx(ctx, func(tx *db.Tx) error {
		if err := db.Rollouts.Lock(ctx, tx, rollout); err != nil {
			return err
		}
		if rollout.EndedAt != nil {
			return conflict("Rollout %s has ended: it is %s.", rollout.UUID, rollout.State)
		}
		before := rollout.State
		if err := change(tx); err != nil {
			return err
		}
		return save(ctx, tx, rollout, before)
	})
}

// exceedsLimit reports whether too many nodes have failed, or would have with some more.
func exceedsLimit(rollout *model.Rollout, more int) bool {
	return rollout.Counts.Failed-rollout.FailuresAccepted+more > rollout.MaxFailures
}

// save stores a locked rollout, which ends if it has no turn left. It has the webhook told of a pause or an end.
func save(ctx context.Context, tx *db.Tx, rollout *model.Rollout, before model.RolloutState) error {
	counts := rollout.Counts
	ends := counts.Pending+counts.Working == 0
	switch {
	case ends && rollout.State == model.RolloutCancelling:
		rollout.State = model.RolloutCancelled
	case ends && counts.Failed > 0:
		rollout.State, rollout.Reason = model.RolloutFinished, nodeCount(counts.Failed)+" failed."
	case ends:
		rollout.State, rollout.Reason = model.RolloutFinished, ""
	}
	if err := tx.SaveRollout(ctx, rollout); err != nil {
		return err
	}
	if pauses := rollout.State == model.RolloutPaused && before != model.RolloutPaused; !pauses && !ends {
		return nil
	}
	return tx.QueueRolloutNotice(ctx, model.RolloutNotice{
		UUID: rollout.UUID, Runbook: rollout.Runbook.Name, Query: rollout.Query, State: string(rollout.State), Ended: ends,
		Reason: rollout.Reason, StartedBy: rollout.Starter.String(),
		Nodes: counts.Total(), Succeeded: counts.Succeeded, Failed: counts.Failed, Skipped: counts.Skipped,
	})
}
