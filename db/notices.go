package db

import (
	"context"

	"unironic/db/model"
	"unironic/internal/redact"
)

// maxNoticeText bounds, in bytes, each text of a notice that a user or a machine wrote.
const maxNoticeText = 1000

// QueueRolloutNotice has the webhook told of a rollout if the transaction commits. A site with no webhook stores nothing.
func (tx *Tx) QueueRolloutNotice(ctx context.Context, rollout model.RolloutNotice) error {
	for _, text := range []*string{&rollout.Runbook, &rollout.Query, &rollout.Reason, &rollout.StartedBy} {
		*text = storableText(redact.Text(*text), maxNoticeText)
	}
	const insert = `INSERT INTO notices (of_rollout, content) SELECT true, $1 FROM webhook`
	return exec(ctx, tx.conn, insert, rollout)
}
