package console

import (
	"context"

	"unironic/db"
	"unironic/db/model"
)

// refusal is a BMC's answer to a login, with the credentials that the node had after so many edits.
type refusal struct {
	edits int64
	text  string
}

// noteRefusal keeps a refusal in memory until the database is seen to have it, which may take longer than a lease.
func (k *Keeper) noteRefusal(nodeID, edits int64, text string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.unstored[nodeID] = refusal{edits, text}
}

// refusalOf returns the BMC's refusal of the node's present credentials, or "". Unless it fails, that is stored.
func (k *Keeper) refusalOf(ctx context.Context, held db.HeldConsole) (string, error) {
	k.mutex.Lock()
	refused, found := k.unstored[held.NodeID]
	if found = found && refused.edits == held.Edits && held.Refusal == ""; !found {
		delete(k.unstored, held.NodeID)
	}
	k.mutex.Unlock()
	if !found {
		return held.Refusal, nil
	}
	return refused.text, k.store.RefuseConsoleLogins(ctx, held.NodeID, refused.edits, refused.text)
}

// warn writes to the log and the history. The console's status says the same, so a failure is not made up for.
func (k *Keeper) warn(ctx context.Context, nodeID int64, code, text string) {
	_ = k.store.InConsoleTx(ctx, func(tx *db.Tx) error {
		node, err := tx.PeekAtNode(ctx, nodeID)
		if err != nil {
			return err
		}
		k.log.Warn().Str("node", node.UUID).Str("code", code).Msg(text)
		return tx.Record(ctx, node, db.EventManagement, k.actor().Because(code, text).As(model.Warning))
	})
}

func (k *Keeper) actor() model.Actor { return model.Actor{Conductor: k.name} }
