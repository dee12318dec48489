package catalog

import (
	"context"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/budget"
)

// turnFootprint is the memory that a turn takes on its way into an answer.
const turnFootprint = 2 << 10

// Rollouts shows a project those that it owns.
var Rollouts = Kind[model.Rollout]{&db.Rollouts.View, visibility{access.ReadRollout, func(owners, _ []string) db.Condition {
	return db.OneOf("owner", owners)
}}}

// NewestRollouts returns up to limit rollouts: first those that have not ended, and of each sort the newest first.
func (s Scope) NewestRollouts(ctx context.Context, limit int) (rollouts []*model.Rollout, err error) {
	for _, ended := range []bool{false, true} {
		if len(rollouts) == limit {
			break
		}
		more, err := Rollouts.view.List(ctx, s.reader, Page{Limit: limit - len(rollouts), Descending: true},
			append(Rollouts.visible.conditions(s), db.IsSet("ended_at", ended))...)
		if err != nil {
			return nil, err
		}
		rollouts = append(rollouts, more...)
	}
	return rollouts, nil
}

// Turns returns up to limit turns of a rollout that the scope has found: those in one of the states.
func (s Scope) Turns(ctx context.Context, rollout *model.Rollout, states []string, limit int) ([]model.Turn, error) {
	if err := budget.Reserve(ctx, int64(min(limit, rollout.Counts.Total()))*turnFootprint); err != nil {
		return nil, err
	}
	return s.store.Turns(ctx, rollout.ID, states, limit)
}
