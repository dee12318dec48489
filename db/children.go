package db

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// releaseChildren takes a node that is being deleted off its children, since lists leave out nodes that have a parent.
// The foreign key does the same, without a word in the history, for a child that is added meanwhile.
func (tx *Tx) releaseChildren(ctx context.Context, parent *model.Node, actor model.Actor) error {
	children, err := collect(ctx, tx.conn, pgx.RowTo[int64],
		`SELECT id FROM nodes WHERE parent_node = $1 ORDER BY id FOR NO KEY UPDATE`, parent.UUID)
	if err != nil {
		return err
	}
	for _, id := range children {
		child, err := tx.LockNode(ctx, id)
		if err != nil {
			return err
		}
		child.ParentNode = nil
		reason := actor.Because("parent_deleted",
			fmt.Sprintf("Its parent %s was deleted, so it has no parent now.", parent.MentionIn(child)))
		if err := tx.SaveNode(ctx, child, reason); err != nil {
			return err
		}
		if err := tx.Record(ctx, child, EventManagement, reason); err != nil {
			return err
		}
		delete(tx.locked, id) // Only one child is in memory at a time.
	}
	return nil
}
