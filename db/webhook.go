package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// webhookRetention is how long notices are queued and kept after the last process with a webhook has stopped.
const webhookRetention = 7 * 24 * time.Hour

// OpenWebhook has notices queued from now on. It ends the turn of a process that was killed in the middle of a look.
func (s *Store) OpenWebhook(ctx context.Context) error {
	return exec(ctx, s.pool, `INSERT INTO webhook DEFAULT VALUES ON CONFLICT (single) DO UPDATE SET next_look_at = now()`)
}

// PruneWebhook forgets a webhook that no process has any more, with all that it was told or was to be told.
func (s *Store) PruneWebhook(ctx context.Context) error {
	const prune = `
		WITH closed AS (DELETE FROM webhook WHERE next_look_at < now() - $1::interval RETURNING 1),
			dropped AS (DELETE FROM notices USING closed)
		DELETE FROM watched_nodes USING closed`
	return exec(ctx, s.pool, prune, webhookRetention)
}

// WebhookSecret returns the site's own signing secret. The first call stores the one that it offers.
func (s *Store) WebhookSecret(ctx context.Context, offered string) (secret string, err error) {
	const ensure = `
		INSERT INTO webhook_secret (secret) VALUES ($1)
		ON CONFLICT (single) DO UPDATE SET secret = webhook_secret.secret RETURNING secret`
	err = s.InTx(ctx, func(tx *Tx) error {
		return tx.conn.QueryRow(ctx, ensure, sealedText(s.key, &offered)).Scan(sealedText(s.key, &secret))
	})
	return secret, err
}

// Outbox is zero at a site that has no webhook.
func (s *Store) Outbox(ctx context.Context) (model.Outbox, error) {
	const query = `
		SELECT now(), w.looked_at, n.waiting, coalesce(n.oldest, now()), coalesce(n.newest, now()),
			coalesce(n.has_rollout, false), w.notices, now() - least(w.oldest_at, n.oldest, now()), w.composed_at, w.recent
		FROM webhook w, (
			SELECT count(*) AS waiting, min(created_at) AS oldest, max(created_at) AS newest,
				bool_or(of_rollout) AS has_rollout
			FROM notices) n`
	found, err := collect(ctx, s.pool, pgx.RowToStructByPos[model.Outbox], query)
	if len(found) == 0 {
		return model.Outbox{}, err
	}
	return found[0], err
}

// ClaimMessage takes the next attempt at the message, if one is due, and keeps others from it for ttl. It returns nil
// if none is.
func (s *Store) ClaimMessage(ctx context.Context, ttl time.Duration) (*model.Message, error) {
	const claim = `
		UPDATE webhook SET attempts = attempts + 1, next_post_at = now() + $1::interval
		WHERE message_id <> '' AND next_post_at <= now() RETURNING message_id, body, attempts`
	claimed, err := collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[model.Message], claim, ttl)
	if len(claimed) == 0 {
		return nil, err
	}
	return claimed[0], err
}

// MessageDelivered makes way for the next message, which is posted after a pause at the earliest.
func (s *Store) MessageDelivered(ctx context.Context, message *model.Message, pause time.Duration) error {
	const done = `
		UPDATE webhook SET message_id = '', body = '', notices = 0, oldest_at = NULL, next_post_at = now() + $2::interval
		WHERE message_id = $1`
	return exec(ctx, s.pool, done, message.ID, pause)
}

// RetryMessage sets the time of the next attempt, unless another process has made one since.
func (s *Store) RetryMessage(ctx context.Context, message *model.Message, pause time.Duration) error {
	const retry = `UPDATE webhook SET next_post_at = now() + $3::interval WHERE message_id = $1 AND attempts = $2`
	return exec(ctx, s.pool, retry, message.ID, message.Attempts, pause)
}
