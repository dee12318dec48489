package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/redact"
)

// PendingBMCRequest is one that a client is still waiting for. Its table is named calls.
type PendingBMCRequest struct {
	ID      int64
	Request model.BMCRequest
	// Left is how much longer the client will wait.
	Left time.Duration
	// Interrupted means that it was taken under an earlier lease, and may have reached the BMC.
	Interrupted bool
	// Unknown names what a newer release has added to the request. Unreadable is set if it cannot be decoded.
	Unknown    string
	Unreadable error
}

// QueueBMCRequest stores a request for a locked node, revokes any power poll under way, and returns the request's id.
func (tx *Tx) QueueBMCRequest(
	ctx context.Context, nodeID int64, request model.BMCRequest, timeout time.Duration,
) (int64, error) {
	// A conductor that has left the node's plan can still answer this.
	const place = `
		WITH work AS (
			UPDATE node_work SET due_at = least(due_at, now()), wakes = wakes + 1, left_by = '{}',
				epoch = epoch + (polling AND holder IS NOT NULL)::int
			WHERE node_id = $1)
		INSERT INTO calls (node_id, expires_at, request) VALUES ($1, now() + $2::interval, $3) RETURNING id`
	var id int64
	err := tx.conn.QueryRow(ctx, place, nodeID, timeout, sealedJSON(tx.store.key, &request)).Scan(&id)
	tx.signal(SignalRevoked)
	tx.signal(SignalDue)
	return id, translate(err)
}

// TakeBMCRequest returns a node's oldest unanswered request, or nil, within UnderLease. It marks the request as taken,
// so that after a crash the next holder knows that it may have been sent.
func (tx *Tx) TakeBMCRequest(ctx context.Context, nodeID int64) (*PendingBMCRequest, error) {
	const take = `
		UPDATE calls c SET taken = true
		FROM (SELECT id, taken FROM calls WHERE node_id = $1 AND reply IS NULL AND expires_at > now()
			ORDER BY id LIMIT 1 FOR UPDATE) oldest
		WHERE c.id = oldest.id RETURNING c.id, c.request, c.expires_at - now(), oldest.taken`
	pending := &PendingBMCRequest{}
	var sealed []byte
	err := tx.conn.QueryRow(ctx, take, nodeID).Scan(&pending.ID, &sealed, &pending.Left, &pending.Interrupted)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, translate(err)
	}
	stored, err := tx.store.key.Open(sealed)
	if err == nil {
		pending.Request, pending.Unknown, err = model.DecodeKnown[model.BMCRequest](stored)
	}
	if err != nil {
		pending.Unreadable = model.Unreadable("the stored request", err.Error())
	}
	return pending, nil
}

// AnswerBMCRequest stores a request's reply.
func (tx *Tx) AnswerBMCRequest(ctx context.Context, id int64, reply model.BMCReply) error {
	if refusal := reply.Refusal; refusal != nil {
		reply.Refusal = &model.Refusal{Kind: refusal.Kind, Text: redact.Text(refusal.Text)}
	}
	return exec(ctx, tx.conn, `UPDATE calls SET reply = $2 WHERE id = $1`, id, sealedJSON(tx.store.key, &reply))
}

// BMCReply returns a request's reply, or nil if there is none yet.
func (s *Store) BMCReply(ctx context.Context, id int64) (*model.BMCReply, error) {
	var reply *model.BMCReply
	err := s.pool.QueryRow(ctx, `SELECT reply FROM calls WHERE id = $1`, id).Scan(sealedJSON(s.key, &reply))
	return reply, nodeGone(err)
}

// WithdrawUnserved deletes an unanswered request if no conductor of its node's group is alive. It reports whether it
// did, and whether a conductor had taken the request.
func (s *Store) WithdrawUnserved(ctx context.Context, id int64) (withdrawn, taken bool, err error) {
	const withdraw = `
		DELETE FROM calls WHERE id = $1 AND reply IS NULL AND NOT EXISTS (
			SELECT FROM conductors c JOIN nodes n USING (conductor_group)
			WHERE n.id = calls.node_id AND c.expires_at > now())
		RETURNING taken`
	rows, err := collect(ctx, s.pool, pgx.RowTo[bool], withdraw, id)
	return len(rows) > 0, len(rows) > 0 && rows[0], err
}

// DropBMCRequest deletes a request, and also those whose API process died waiting.
func (s *Store) DropBMCRequest(ctx context.Context, id int64) error {
	return exec(ctx, s.pool, `DELETE FROM calls WHERE id = $1 OR expires_at < now() - interval '1 minute'`, id)
}
