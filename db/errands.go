package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Children returns a node's children, oldest first, without extra and network_data.
func Children(ctx context.Context, from Reader, parentUUID string) ([]*model.Node, error) {
	return slimNodes.List(ctx, from, Page{}, Equal("parent_node", parentUUID))
}

// Relative returns a parent or a child without extra and network_data, or nil if it has been deleted.
func Relative(ctx context.Context, from Reader, nodeUUID string) (*model.Node, error) {
	node, err := slimNodes.one(ctx, from, Equal("uuid", nodeUUID))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return node, translate(err)
}

// LockRelative is LockNode for a transaction that holds a node already. It never waits, since the relative's own
// transaction may be reaching for the first node. It returns nil if the node is locked or gone.
func (tx *Tx) LockRelative(ctx context.Context, id int64) (*model.Node, error) {
	err := tx.conn.QueryRow(ctx, `SELECT FROM nodes WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED`, id).Scan()
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, translate(err)
	}
	return tx.LockNode(ctx, id)
}

// StartErrand notes the errand that a locked node's plan waits for, in place of its last one. The errand of a plan that
// it has suspended is kept.
func (tx *Tx) StartErrand(ctx context.Context, nodeID int64, asker *model.Plan, errandID string) error {
	depth := 0
	for below := asker.Suspended; below != nil; below = below.Suspended {
		depth++
	}
	const upsert = `
		INSERT INTO errands (node_id, depth, id) VALUES ($1, $2, $3)
		ON CONFLICT (node_id, depth) DO UPDATE SET id = excluded.id, ended = false, failure = ''`
	return exec(ctx, tx.conn, upsert, nodeID, depth, errandID)
}

// EndErrand leaves the result for the node that asked. The failure is empty if all went well.
func (tx *Tx) EndErrand(ctx context.Context, errandID, failure string) error {
	return exec(ctx, tx.conn, `UPDATE errands SET ended = true, failure = $2 WHERE id = $1`, errandID,
		storableText(failure, maxReasonLength))
}

// ErrandResult is zero until EndErrand.
func (tx *Tx) ErrandResult(ctx context.Context, errandID string) (status model.ErrandStatus, err error) {
	err = tx.conn.QueryRow(ctx, `SELECT ended, failure FROM errands WHERE id = $1`, errandID).
		Scan(&status.Ended, &status.Failure)
	if errors.Is(err, pgx.ErrNoRows) {
		return status, nil
	}
	return status, translate(err)
}

// SwitchedAfter reports whether one node's history has a newer change of power than another's.
func (tx *Tx) SwitchedAfter(ctx context.Context, nodeID, otherID int64) (after bool, err error) {
	const compare = `
		SELECT coalesce(max(id) FILTER (WHERE node_id = $1) > coalesce(max(id) FILTER (WHERE node_id = $2), 0), false)
		FROM node_history WHERE node_id IN ($1, $2) AND event_type = 'power' AND summary LIKE 'power % -> power %'`
	err = tx.conn.QueryRow(ctx, compare, nodeID, otherID).Scan(&after)
	return after, translate(err)
}
