package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/sleep"
)

const (
	idlePause   = time.Second
	activePause = 250 * time.Millisecond
	// stepsInARow keeps one large rollout from holding up the others.
	stepsInARow = 100
)

// Drive advances all rollouts until ctx ends. Any number of processes may do so at once. With nothing to do, it costs
// one look at an index each second.
func (r *Rollouts) Drive(ctx context.Context, log zerolog.Logger) {
	var lastError string
	for {
		pause, err := r.advance(log.WithContext(ctx))
		if err == nil {
			lastError = ""
		} else if ctx.Err() == nil && !model.Refused(err, model.Unavailable) && err.Error() != lastError {
			lastError = err.Error() // An outage of the database is in the log already.
			log.Error().Err(err).Msg("could not advance a rollout")
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

// advance does what is due, and says how soon to look again.
func (r *Rollouts) advance(ctx context.Context) (pause time.Duration, err error) {
	due, anyActive, err := r.store.DueRollouts(ctx)
	if pause = idlePause; anyActive {
		pause = activePause
	}
	for _, id := range due {
		d := &driver{Rollouts: r, id: id, refusals: map[int]string{}}
		more, stepErr := true, error(nil)
		for steps := 0; more && stepErr == nil && steps < stepsInARow; steps++ {
			more, stepErr = d.step(ctx)
		}
		if err = errors.Join(err, stepErr); more && err == nil {
			pause = 0
		}
	}
	return pause, err
}

// driver advances one rollout.
type driver struct {
	*Rollouts
	id int64
	// refusals holds why the work of a turn could not be started, by its position. That transaction was rolled back,
	// and the next one skips the turn.
	refusals map[int]string
}

// step is one transaction: it ends the turns that are over, and takes at most one more, so that it locks one node.
// It reports whether another step may find more to do.
func (d *driver) step(ctx context.Context) (more bool, err error) {
	var rollout *model.Rollout
	var before model.Rollout
	err = d.store.InTx(ctx, func(tx *db.Tx) (err error) {
		if rollout, err = tx.LockRolloutIfFree(ctx, d.id); rollout == nil || err != nil {
			return err
		}
		before = *rollout
		if err := pauseAfterRollback(ctx, tx, rollout); err != nil {
			return err
		}
		failing, err := endTurns(ctx, tx, rollout)
		if err != nil {
			return err
		}
		if rollout.State == model.RolloutRunning && rollout.Counts.Working < rollout.Batch && !exceedsLimit(rollout, failing) {
			if more, err = d.takeNextTurn(ctx, tx, rollout); err != nil {
				return err
			}
		}
		if rollout.Counts == before.Counts && rollout.RollbackSeen == before.RollbackSeen {
			return nil
		}
		return save(ctx, tx, rollout, before.State)
	})
	if errors.Is(err, errTurnRefused) {
		return true, nil
	}
	if err == nil && rollout != nil && rollout.State != before.State {
		zerolog.Ctx(ctx).Info().Str("rollout", rollout.UUID).Str("reason", rollout.Reason).
			Msgf("a rollout is %s", rollout.State)
	}
	return more, err
}

// pauseAfterRollback stops a rollout whose record may be older than what it has done, or than its own cancellation.
func pauseAfterRollback(ctx context.Context, tx *db.Tx, rollout *model.Rollout) error {
	at, cause, err := tx.LastRollback(ctx)
	if err != nil || at == nil || rollout.RollbackSeen != nil && at.Equal(*rollout.RollbackSeen) {
		return err
	}
	if rollout.RollbackSeen = at; rollout.State != model.RolloutCancelling {
		rollout.State = model.RolloutPaused
		rollout.Reason = fmt.Sprintf("%s Nodes that show as pending may have had their turn, and would have it again. "+
			"Check them before you resume.", cause.Reason().Text)
	}
	return nil
}
