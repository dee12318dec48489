package console

import (
	"context"
	"time"

	"unironic/db"
	"unironic/db/model"
)

// refusalPause comes before the only repeat of a refused login, which a restarting BMC may have refused by mistake.
// Accounts lock after three failures or more.
const refusalPause = 15 * time.Minute

// refusal is a BMC's answer to a login, with the credentials that the node had after so many edits.
type refusal struct {
	edits int64
	text  string
}

// noteRefusal keeps a refusal in memory until the database has it, which may take longer than a lease.
func (k *Keeper) noteRefusal(nodeID, edits int64, text string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.unstored[nodeID] = refusal{edits, text}
}

// storeRefusal comes before any login. CheckConsole then finds the refusal, even if the session's news is older.
func (k *Keeper) storeRefusal(ctx context.Context, nodeID int64) error {
	k.mutex.Lock()
	refused, found := k.unstored[nodeID]
	k.mutex.Unlock()
	if !found {
		return nil
	}
	if err := k.store.RefuseConsoleLogins(ctx, nodeID, refused.edits, refused.text, refusalPause); err != nil {
		return err
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.unstored, nodeID)
	return nil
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
