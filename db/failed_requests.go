package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// KeepFailedRequest stores what a locked node has just failed at, in place of any earlier request.
func (tx *Tx) KeepFailedRequest(ctx context.Context, nodeID int64, request *model.FailedRequest) error {
	const keep = `
		INSERT INTO failed_requests (node_id, request) VALUES ($1, $2)
		ON CONFLICT (node_id) DO UPDATE SET request = excluded.request`
	return exec(ctx, tx.conn, keep, nodeID, sealedJSON(tx.store.key, request))
}

// ForgetFailedRequest is for a locked node that leaves its failed state. The steps may hold secrets.
func (tx *Tx) ForgetFailedRequest(ctx context.Context, nodeID int64) error {
	return tx.later(ctx, `DELETE FROM failed_requests WHERE node_id = $1`, nodeID)
}

// FailedRequest returns the request that put a node in its failed state, or nil if that was not kept.
func (s *Store) FailedRequest(ctx context.Context, node *model.Node) (*model.FailedRequest, error) {
	return s.failedRequest(ctx, s.pool, node)
}

func (s *Store) failedRequest(ctx context.Context, q querier, node *model.Node) (*model.FailedRequest, error) {
	if !model.KeepsFailedRequest(node.State) {
		return nil, nil
	}
	var sealed []byte
	err := q.QueryRow(ctx, `SELECT request FROM failed_requests WHERE node_id = $1`, node.ID).Scan(&sealed)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, translate(err)
	}
	// A damaged row must not keep the node from being explained, and an older release leaves rows of earlier failures.
	var request model.FailedRequest
	if usable := sealedJSON(s.key, &request).open(sealed) == nil &&
		request.AskedBy.RequestID == node.StateCause.Actor.RequestID; usable {
		return &request, nil
	}
	return nil, nil
}
