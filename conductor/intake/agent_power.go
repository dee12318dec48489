package intake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
	"unironic/pxe"
)

// admitAgent gives an agent that was started by hand a boot to belong to, on a node that has no other way to get one.
// A boot that is there stays, however long its agent has been silent: only a client can void a token.
func (in *Intake) admitAgent(ctx context.Context, settings plan.Settings, found *model.Node, actor model.Actor) error {
	welcome := func(node *model.Node) bool { return plan.AwaitsAgent(node) && settings.UsesFastTrack(node) }
	if !welcome(found) {
		return nil
	}
	old, err := in.store.OldBootServiceMayRun(ctx)
	if err != nil {
		return err
	}
	return in.withNode(ctx, found.ID, actor.Unlimited(), func(tx *db.Tx, node *model.Node) error {
		if !welcome(node) {
			return nil
		}
		if _, err := tx.LockBoot(ctx, node.ID); !errors.Is(err, db.ErrNoBoot) {
			return err
		}
		record := pxe.Record{Secret: pxe.NewSecret(), Node: node.UUID, Method: pxe.MethodDisk, UnderRedfish: !old}
		encoded, err := json.Marshal(record)
		if err != nil {
			return fmt.Errorf("encode the boot record: %w", err)
		}
		boot := &model.Boot{NodeID: node.ID, Secret: record.Secret, Record: encoded, RunsAgent: true}
		if err := tx.StartBoot(ctx, boot); err != nil {
			return err
		}
		return tx.Record(ctx, node, db.EventProvisioning, actor.Because("agent_admitted",
			"An agent that no operation had booted looked the node up. The node has the agent power interface, "+
				"so that agent gets its token."))
	})
}
