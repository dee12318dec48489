package rollout

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
)

// Request asks for a rollout.
type Request struct {
	Selection
	// UUID, if set, makes the request safe to repeat.
	UUID               string
	Batch, MaxFailures int
	// RunbookDigest and Confirmed are from the preview, if there was one. Then the rollout has exactly those nodes, and
	// does no more to any than its Action and ErasesDisks say.
	RunbookDigest string
	Confirmed     []model.Turn
}

// Start stores a rollout, for the conductors to drive.
func (r *Rollouts) Start(ctx context.Context, request Request, caller model.Caller) (*model.Rollout, error) {
	if request.UUID == "" {
		request.UUID = uuid.NewString()
	}
	rollout, err := r.create(ctx, request, caller)
	if err == nil {
		return rollout, nil
	}
	// A repeated request fails in one way or another, since the first has taken its UUID and its nodes.
	earlier, findErr := catalog.Rollouts.Find(ctx, r.catalog.For(caller), catalog.ByUUID(request.UUID))
	switch {
	case model.Refused(findErr, model.NotFound):
		return nil, err
	case findErr != nil:
		return nil, findErr
	case earlier.Starter.User != caller.User || earlier.Runbook.UUID != request.Runbook.UUID || earlier.Batch != request.Batch:
		return nil, conflict("Another rollout has the UUID %s.", request.UUID)
	default:
		return earlier, nil
	}
}

func (r *Rollouts) create(ctx context.Context, request Request, caller model.Caller) (*model.Rollout, error) {
	rollout, err := draft(request.Selection, caller)
	if err != nil {
		return nil, err
	}
	if request.RunbookDigest != "" && request.RunbookDigest != digest(request.Runbook) {
		return nil, conflict("Runbook %s has been changed since the preview. Look at it, and start again.", request.Runbook.Name)
	}
	rollout.UUID, rollout.Batch, rollout.MaxFailures = request.UUID, request.Batch, request.MaxFailures
	turns, err := r.confirmedTurns(ctx, rollout, request)
	switch {
	case err != nil:
		return nil, err
	case len(turns) == 0:
		return nil, invalid("No node matches the query.")
	case !slices.ContainsFunc(turns, func(turn model.Turn) bool { return turn.State == model.TurnPending }):
		return nil, invalid("Every node would be skipped. The first is %s: %s", Label(turns[0]), turns[0].Reason)
	}
	return rollout, r.store.InTx(ctx, func(tx *db.Tx) error { return tx.CreateRollout(ctx, rollout, turns) })
}

func (r *Rollouts) confirmedTurns(ctx context.Context, rollout *model.Rollout, request Request) ([]model.Turn, error) {
	confirmed := map[string]model.Turn{}
	if len(request.Confirmed) > 0 {
		request.UUIDs = nil
	}
	for _, turn := range request.Confirmed {
		request.UUIDs, confirmed[turn.UUID] = append(request.UUIDs, turn.UUID), turn
	}
	turns, _, err := r.judgeAll(ctx, rollout, request.Selection)
	for i, turn := range turns {
		if was, listed := confirmed[turn.UUID]; listed && turn.State == model.TurnPending && unconfirmed(was, turn) != "" {
			turns[i] = skipped(turn, unconfirmed(was, turn))
		}
	}
	return turns, err
}
