package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/redact"
)

// maxNoticeText bounds, in bytes, each text of a notice that a user or a machine wrote.
const maxNoticeText = 1000

func noticeText(text string) string { return storableText(redact.Text(text), maxNoticeText) }

// QueueRolloutNotice has the webhook told of a rollout if the transaction commits. A site with no webhook stores nothing.
func (tx *Tx) QueueRolloutNotice(ctx context.Context, rollout model.RolloutNotice) error {
	for _, text := range []*string{&rollout.Runbook, &rollout.Query, &rollout.Reason, &rollout.StartedBy} {
		*text = noticeText(*text)
	}
	const insert = `INSERT INTO notices (of_rollout, content) SELECT true, $1 FROM webhook`
	return exec(ctx, tx.conn, insert, rollout)
}

// NoticesForMessage returns the oldest notices, and keeps other processes from making a message until the transaction
// ends. It returns none while a message is being delivered.
func (tx *Tx) NoticesForMessage(ctx context.Context, limit int) ([]model.Notice, error) {
	free, err := collect(ctx, tx.conn, pgx.RowTo[bool], `SELECT true FROM webhook WHERE message_id = '' FOR UPDATE`)
	if len(free) == 0 {
		return nil, err
	}
	const list = `SELECT id, created_at, of_rollout, content FROM notices ORDER BY id LIMIT $1`
	return collect(ctx, tx.conn, func(row pgx.CollectableRow) (notice model.Notice, err error) {
		var ofRollout bool
		var content []byte
		if err := row.Scan(&notice.ID, &notice.At, &ofRollout, &content); err != nil {
			return notice, err
		}
		// A damaged notice must not hold up those behind it.
		if ofRollout {
			notice.Rollout = &model.RolloutNotice{}
			return notice, bestEffort[model.RolloutNotice]{notice.Rollout}.Scan(content)
		}
		notice.Node = &model.NodeNotice{}
		return notice, bestEffort[model.NodeNotice]{notice.Node}.Scan(content)
	}, list, limit)
}

// PutMessage replaces some of the notices that NoticesForMessage returned with the message that tells them.
func (tx *Tx) PutMessage(ctx context.Context, message model.Message, told []model.Notice, recent int) error {
	ids := make([]int64, len(told))
	for i, notice := range told {
		ids[i] = notice.ID
	}
	const put = `
		WITH told AS (DELETE FROM notices WHERE id = ANY ($3) RETURNING created_at)
		UPDATE webhook SET message_id = $1, body = $2, attempts = 0, composed_at = now(), recent = $4,
			(notices, oldest_at) = (SELECT count(*), min(created_at) FROM told)`
	return exec(ctx, tx.conn, put, message.ID, message.Body, ids, recent)
}
