package rollout

import (
	"context"

	"unironic/conductor/explain"
	"unironic/db/catalog"
	"unironic/db/model"
)

// Show returns a rollout that the caller may read, with up to limit of its nodes that are in one of the states. It says
// what holds the rollout or a node up, which is never stored.
func (r *Rollouts) Show(
	ctx context.Context, rollout *model.Rollout, states []string, limit int, caller model.Caller,
) (Summary, error) {
	summary, scope := Summarise(rollout, caller.Rights), r.catalog.For(caller)
	served, err := r.store.ServingConductors(ctx)
	if err != nil {
		return summary, err
	}
	if rollout.State == model.RolloutRunning && len(served) == 0 {
		summary.Reason = "It stands still until a conductor is started."
	}
	if len(states) == 0 {
		return summary, nil
	}
	if summary.Nodes, err = scope.Turns(ctx, rollout, states, limit); err != nil {
		return summary, err
	}
	return summary, addHindrances(ctx, scope, summary.Nodes)
}

func addHindrances(ctx context.Context, scope catalog.Scope, turns []model.Turn) error {
	var uuids []string
	atWork := map[string]*model.Turn{}
	for i, turn := range turns {
		if turn.NodeState != "" {
			uuids, atWork[turn.UUID] = append(uuids, turn.UUID), &turns[i]
		}
	}
	if len(uuids) == 0 {
		return nil
	}
	statuses, err := catalog.Statuses.All(ctx, scope, catalog.StatusUUID.OneOf(uuids))
	for _, status := range statuses {
		atWork[status.UUID].Reason = explain.Hindrance(status)
	}
	return err
}
