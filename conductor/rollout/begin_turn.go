package rollout

import (
	"context"
	"errors"
	"fmt"

	"unironic/conductor/intake"
	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/redact"
)

// errTurnRefused rolls back a transaction that may have begun to move a node.
var errTurnRefused = errors.New("the node's work was refused")

// takeNextTurn reports whether there was one.
func (d *driver) takeNextTurn(ctx context.Context, tx *db.Tx, rollout *model.Rollout) (bool, error) {
	turn, err := tx.NextTurn(ctx, rollout)
	if turn == nil {
		return false, err
	}
	if reason, refused := d.refusals[turn.Position]; refused {
		return true, tx.MoveTurn(ctx, rollout, turn, model.TurnSkipped, reason)
	}
	node, err := tx.LockNode(ctx, turn.NodeID)
	switch {
	case model.Refused(err, model.NotFound):
		return true, tx.MoveTurn(ctx, rollout, turn, model.TurnSkipped, "It was deleted before its turn.")
	case err != nil:
		return false, err
	case node.Holders() != turn.Holders:
		return true, tx.MoveTurn(ctx, rollout, turn, model.TurnSkipped, "It has changed hands since the rollout was confirmed.")
	default:
		return true, d.takeTurn(ctx, tx, rollout, turn, node)
	}
}

// takeTurn judges a locked node again. It starts its work, skips it or puts it off.
func (d *driver) takeTurn(
	ctx context.Context, tx *db.Tx, rollout *model.Rollout, turn *model.Turn, node *model.Node,
) error {
	policy, err := tx.ConductorPolicy(ctx, node.ConductorGroup)
	if err != nil {
		return err
	}
	others, err := db.RolloutsOfNodes(ctx, tx, []int64{node.ID}, model.TurnWorking)
	if err != nil {
		return err
	}
	served, err := tx.LiveGroups(ctx, node.ConductorGroup)
	if err != nil {
		return err
	}
	judge := judgeFor(rollout)
	now := judge.turnFor(node, surroundings{d.intake.SettingsUnder(policy), others[node.ID]})
	skip := func(reason string) error { return tx.MoveTurn(ctx, rollout, turn, model.TurnSkipped, reason) }
	switch group := node.ConductorGroup; {
	case now.State == model.TurnSkipped:
		return skip(now.Reason)
	case unconfirmed(*turn, now) != "":
		return skip(unconfirmed(*turn, now))
	case served[group] == "" && turn.WasPutOff:
		return skip(noConductorFor(group))
	case served[group] == "": // A restart of the group's only conductor must not cost all its nodes their turns.
		return tx.PutTurnOff(ctx, rollout, turn, group, noConductorFor(group)+" It waits a minute for one.")
	case now.Value != turn.Value: // It may have to wait for another node with that value.
		turn.Value = now.Value
		return tx.MoveTurn(ctx, rollout, turn, model.TurnPending, "")
	}
	sight := node.SeenBy(judge.starter.Rights)
	err = d.startWork(ctx, tx, judge, turn.Action, node)
	if refusal, ok := errors.AsType[*model.Refusal](err); ok && refusal.Kind != model.Unavailable {
		d.refusals[turn.Position] = "Its work was refused. " + sight.Text(redact.Text(refusal.Text, node.Secrets()...))
		return errTurnRefused
	} else if err != nil {
		return err
	}
	return tx.MoveTurn(ctx, rollout, turn, model.TurnWorking, "")
}

// startWork takes an available node through manageable in this one transaction, and its plan leads back in one as
// well. So nothing can take the node in between, and no pause, cancellation or crash leaves it manageable.
func (d *driver) startWork(ctx context.Context, tx *db.Tx, judge judge, action model.TurnAction, node *model.Node) error {
	rollout, starter := judge.rollout, judge.starter
	if err := tx.Record(ctx, node, db.EventProvisioning, starter.Because("rollout_turn",
		fmt.Sprintf("Rollout %s runs the runbook %s.", rollout.UUID, rollout.Runbook.Name))); err != nil {
		return err
	}
	wasAvailable := action == model.ActionCleanAndProvide
	if wasAvailable {
		if err := d.intake.ProvisionIn(ctx, tx, node, intake.ProvisionRequest{Verb: string(lifecycle.Manage)}, starter); err != nil {
			return err
		}
	}
	return d.intake.ProvisionIn(ctx, tx, node,
		intake.ProvisionRequest{Verb: verbOf(action), Runbook: &rollout.Runbook, ThenProvide: wasAvailable}, starter)
}
