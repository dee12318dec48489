package rollout

import (
	"context"
	"fmt"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
)

// endTurns ends the turns whose nodes have left their work, and pauses the rollout if too many have failed. It returns
// how many more have failed, and keep their place in the batch while a clean-up runs on their machine.
func endTurns(ctx context.Context, tx *db.Tx, rollout *model.Rollout) (failing int, err error) {
	ends, err := tx.EndedTurns(ctx, rollout)
	if err != nil {
		return 0, err
	}
	rights := starterOf(rollout).Rights
	var lastFailed *model.Turn
	for _, end := range ends {
		state, reason := outcome(end, rights)
		if state == model.TurnFailed && end.Busy && !lifecycle.HasWork(end.NodeState) {
			failing++
			continue
		}
		if err := tx.MoveTurn(ctx, rollout, &end.Turn, state, reason); err != nil {
			return 0, err
		}
		if state == model.TurnFailed {
			lastFailed = &end.Turn
		}
	}
	// With no node left to hold back, a pause would only keep the rollout from ending.
	if lastFailed != nil && rollout.State == model.RolloutRunning && exceedsLimit(rollout, 0) && rollout.Counts.Pending > 0 {
		rollout.State = model.RolloutPaused
		rollout.Reason = fmt.Sprintf("%s failed, and the limit is %d. The last was %s: %s",
			nodeCount(rollout.Counts.Failed-rollout.FailuresAccepted), rollout.MaxFailures, Label(*lastFailed), lastFailed.Reason)
	}
	return failing, nil
}

// outcome gives the reason as one with the rights may read it.
func outcome(end model.TurnEnd, rights access.Rights) (model.TurnState, string) {
	event := end.Event.ShownTo(rights)
	why := fmt.Sprintf("%s [%s]", event.Reason.Text, event.Reason.Actor)
	if !rights.May(access.ReadInternals, event.Holders) {
		why = "Only the node's owner is told why."
	}
	switch {
	case end.Deleted:
		return model.TurnFailed, "It was deleted in the middle of the work."
	case actions[event.State] == end.Action:
		return model.TurnSucceeded, ""
	case end.Action == model.ActionCleanAndProvide && event.State == model.Manageable:
		return model.TurnSucceeded, "It was retired meanwhile, and so stays manageable."
	case lifecycle.KindOf(event.State) == lifecycle.Failed:
		return model.TurnFailed, fmt.Sprintf("It went to %q. %s", event.State, why)
	default:
		return model.TurnFailed, fmt.Sprintf("It was moved to %q before the runbook was done. %s", event.State, why)
	}
}
