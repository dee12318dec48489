package rollout

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/sleep"
)

// Users knows the present rights of those who have logged in.
type Users interface {
	StillMay(actor model.Actor, rule *access.Rule, holders access.Holders) bool
}

// withdrawn says that a rollout's starter has lost the right to it, or is "".
func withdrawn(rollout *model.Rollout, users Users) string {
	if users.StillMay(rollout.Starter, access.ControlRollout, rollout.Holders()) {
		return ""
	}
	return fmt.Sprintf("Its starter, %s, may no longer run it. Give the role back and resume it, or cancel it and start another.",
		rollout.Starter.User)
}

// WatchStarters pauses each rollout whose starter has lost the right to it, until ctx ends. It runs beside the API,
// since a conductor does not know the users.
func (r *Rollouts) WatchStarters(ctx context.Context, users Users, log zerolog.Logger) {
	for failing := false; sleep.For(ctx, idlePause); {
		err := r.pauseWithdrawn(ctx, users)
		if err != nil && !failing && ctx.Err() == nil && !model.Refused(err, model.Unavailable) {
			log.Error().Err(err).Msg("could not check the rights of the rollouts' starters")
		}
		failing = err != nil
	}
}

func (r *Rollouts) pauseWithdrawn(ctx context.Context, users Users) error {
	running, err := db.Rollouts.List(ctx, r.store, db.Page{},
		db.IsSet("ended_at", false), db.Equal("state", string(model.RolloutRunning)))
	if err != nil {
		return err
	}
	for _, rollout := range running {
		reason := withdrawn(rollout, users)
		if reason == "" {
			continue
		}
		// A conflict means that it has been cancelled or has ended meanwhile.
		if err := r.pause(ctx, rollout, reason, model.Actor{}.Unlimited()); err != nil && !model.Refused(err, model.Conflict) {
			return err
		}
	}
	return nil
}
