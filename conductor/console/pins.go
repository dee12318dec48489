package console

import (
	"context"
	"fmt"

	"unironic/db"
)

// pins is a node's drivers.HostKeyPins. A node has one pin, so a new address starts without any.
type pins struct {
	keeper *Keeper
	nodeID int64
}

func (p pins) Pinned(ctx context.Context, address string) (key string, err error) {
	err = p.keeper.store.InConsoleTx(ctx, func(tx *db.Tx) (err error) {
		key, err = tx.HostKey(ctx, p.nodeID, address)
		return err
	})
	return key, err
}

func (p pins) Pin(ctx context.Context, address, previous, key string) (holding string, err error) {
	err = p.keeper.store.InConsoleTx(ctx, func(tx *db.Tx) error {
		node, err := tx.LockNode(ctx, p.nodeID)
		if err != nil {
			return err
		}
		if holding, err = tx.HostKey(ctx, p.nodeID, address); err != nil || holding != previous || holding == key {
			return err
		}
		text := fmt.Sprintf("The SSH host key of the BMC at %s is pinned at its first use: %s.", address, key)
		if holding = key; previous != "" {
			text = fmt.Sprintf("The SSH host key of the BMC at %s is now pinned as %s, which driver_info accepts. It was %s.",
				address, key, previous)
		}
		if err := tx.PinHostKey(ctx, p.nodeID, address, key); err != nil {
			return err
		}
		return tx.Record(ctx, node, db.EventManagement, p.keeper.actor().Because("console_host_key_pinned", text))
	})
	return holding, err
}
