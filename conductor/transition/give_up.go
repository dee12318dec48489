package transition

import (
	"context"
	"errors"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

// GiveUp drops a locked node's plan, which may be unreadable, and fails the operation that the node's state shows. No
// clean-up runs, so the machine is not touched. It needs no conductor.
func GiveUp(ctx context.Context, tx *db.Tx, node *model.Node, reason model.Reason) error {
	before := node.State
	if err := AuditCutOff(ctx, tx, node, PlanOrShown(ctx, tx, node), reason, true); err != nil {
		return err
	}
	if lifecycle.KindOf(node.State) == lifecycle.Held { // A plan can fail only from a wait state.
		if err := lifecycle.Apply(node, lifecycle.Unhold); err != nil {
			return err
		}
	}
	if lifecycle.HasWork(node.State) {
		if err := lifecycle.Apply(node, lifecycle.Fail); err != nil {
			return err
		}
	}
	NoteUse(node, reason, tx.Now())
	node.TargetPower, node.LastError = model.PowerUnknown, reason.Text
	if err := Save(ctx, tx, node, nil, reason); err != nil {
		return err
	}
	if node.State == before {
		if err := tx.Record(ctx, node, db.EventProvisioning, reason); err != nil {
			return err
		}
	}
	if err := tx.TakeOver(node.ID, nil); err != nil {
		return err
	}
	tx.EndRecording(node.ID, model.StepFailed)
	if err := tx.FreeCleanSlot(ctx, node.ID); err != nil {
		return err
	}
	// The boot of an instance stays, since the machine may run from it.
	if _, err := AgentBoot(ctx, tx, node); errors.Is(err, db.ErrNoBoot) {
		return nil
	} else if err != nil {
		return err
	}
	return tx.EndBoot(ctx, node.ID)
}
