package transition

import (
	"context"

	"unironic/db"
	"unironic/db/model"
)

// AgentBoot locks and returns the node's boot. It fails with db.ErrNoBoot unless that boot runs the agent.
func AgentBoot(ctx context.Context, tx *db.Tx, node *model.Node) (*model.Boot, error) {
	boot, err := tx.LockBoot(ctx, node.ID)
	if err == nil && !boot.RunsAgent {
		return nil, db.ErrNoBoot
	}
	return boot, err
}
