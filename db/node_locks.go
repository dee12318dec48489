package db

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/budget"
)

// LockNode reads a node and keeps others from changing it until the transaction ends.
func (tx *Tx) LockNode(ctx context.Context, id int64) (*model.Node, error) {
	node, err := tx.lockNode(ctx, &measuredRow{}, Equal("id", id))
	return node, nodeGone(err)
}

// FindAndLockNode is LockNode for a request that has not read the node before, and must begin the transaction. A large
// node is let go again until the memory budget has room for it and its copies. A missing one is a NotFound refusal.
func (tx *Tx) FindAndLockNode(ctx context.Context, uuid string, within ...Condition) (*model.Node, error) {
	conditions := append(slices.Clip(within), Equal("uuid", uuid))
	row := &measuredRow{limit: budget.Free}
	node, err := tx.lockNode(ctx, row, conditions...)
	if err == nil && node == nil {
		tx.conn.RollBack(ctx)
		if err := budget.Reserve(ctx, copiesToWrite*row.footprint); err != nil {
			return nil, err
		}
		node, err = tx.lockNode(ctx, &measuredRow{}, conditions...)
	}
	return node, notFound(err, Nodes.kind, uuid)
}

// lockNode returns no node if the row is over its limit.
func (tx *Tx) lockNode(ctx context.Context, row *measuredRow, conditions ...Condition) (*model.Node, error) {
	node := &model.Node{}
	row.targets = tx.store.targetsOf(nodeColumns, node, &tx.now)
	where, args := whereClause(conditions)
	err := tx.conn.LockRow(ctx, func(found pgx.Row) error { return found.Scan(row) },
		`SELECT `+nodeFields+`, clock_timestamp() FROM `+nodeSource+where, ` FOR NO KEY UPDATE OF n`, args...)
	if err != nil || row.footprint > row.limit {
		return nil, err
	}
	redactMessages(node)
	tx.locked[node.ID] = node.Clone()
	return node, nil
}

// measuredRow leaves a row undecoded whose footprint is over the limit. Without a limit, it measures nothing.
type measuredRow struct {
	targets          wideRow
	limit, footprint int64
}

// ScanRow implements pgx.RowScanner.
func (r *measuredRow) ScanRow(rows pgx.Rows) error {
	if r.limit > 0 {
		if r.footprint = extentOf(rows).footprint(); r.footprint > r.limit {
			return nil
		}
	}
	return r.targets.ScanRow(rows)
}
