package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// PendingBMCRequest is one that a client is still waiting for. Its table is named calls.
type PendingBMCRequest struct {
	ID      int64
	Request model.BMCRequest
	// Left is how much longer the client will wait.
	Left time.Duration
}

// QueueBMCRequest stores a request for a locked node, revokes any power poll under way, and returns the request's id.
func (tx *Tx) QueueBMCRequest(
	ctx context.Context, nodeID int64, request model.BMCRequest, timeout time.Duration,
) (int64, error) {
	const place = `
		WITH work AS (
			UPDATE node_work SET due_at = least(due_at, now()), wakes = wakes + 1,
				epoch = epoch + (polling AND holder IS NOT NULL)::int
			WHERE node_id = $1)
		INSERT INTO calls (node_id, expires_at, request) VALUES ($1, now() + $2::interval, $3) RETURNING id`
	var id int64
	err := tx.conn.QueryRow(ctx, place, nodeID, timeout, sealedJSON(tx.store.key, &request)).Scan(&id)
	tx.signal(SignalRevoked)
	tx.signal(SignalDue)
	return id, translate(err)
}

// TakeBMCRequest returns a node's oldest request, or nil, within UnderLease. Each is taken only once, so a crash cannot
// repeat it.
func (tx *Tx) TakeBMCRequest(ctx context.Context, nodeID int64) (*PendingBMCRequest, error) {
	const take = `
		UPDATE calls SET taken = true
		WHERE id = (SELECT min(id) FROM calls WHERE node_id = $1 AND NOT taken AND expires_at > now())
		RETURNING id, request, expires_at - now()`
	taken, err := collect(ctx, tx.conn, func(row pgx.CollectableRow) (*PendingBMCRequest, error) {
		pending := &PendingBMCRequest{}
		return pending, row.Scan(&pending.ID, sealedJSON(tx.store.key, &pending.Request), &pending.Left)
	}, take, nodeID)
	if len(taken) == 0 {
		return nil, err
	}
	return taken[0], err
}

// AnswerBMCRequest stores a request's reply.
func (tx *Tx) AnswerBMCRequest(ctx context.Context, id int64, reply model.BMCReply) error {
	return exec(ctx, tx.conn, `UPDATE calls SET reply = $2 WHERE id = $1`, id, sealedJSON(tx.store.key, &reply))
}

// BMCReply returns a request's reply, or nil if there is none yet.
func (s *Store) BMCReply(ctx context.Context, id int64) (*model.BMCReply, error) {
	var reply *model.BMCReply
	err := s.pool.QueryRow(ctx, `SELECT reply FROM calls WHERE id = $1`, id).Scan(sealedJSON(s.key, &reply))
	return reply, nodeGone(err)
}

// DropBMCRequest deletes a request, and also those whose API process died waiting.
func (s *Store) DropBMCRequest(ctx context.Context, id int64) error {
	return exec(ctx, s.pool, `DELETE FROM calls WHERE id = $1 OR expires_at < now() - interval '1 minute'`, id)
}
