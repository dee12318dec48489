package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// ClaimLook takes the turn to look at the attention list, if one is due, and keeps others from it for ttl. It returns
// nil if none is.
func (s *Store) ClaimLook(ctx context.Context, ttl time.Duration) (*model.Look, error) {
	const claim = `
		INSERT INTO webhook AS w (next_look_at) VALUES (now() + $1::interval)
		ON CONFLICT (single) DO UPDATE SET look = w.look + 1, next_look_at = excluded.next_look_at
		WHERE w.next_look_at <= now()
		RETURNING look, now(), (SELECT count(*) FROM notices)`
	looks, err := collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[model.Look], claim, ttl)
	if len(looks) == 0 {
		return nil, err
	}
	return looks[0], err
}

// WatchedNodes returns all of them.
func (s *Store) WatchedNodes(ctx context.Context) ([]model.WatchedNode, error) {
	const list = `SELECT node_uuid, node_name, told, told_at, repeats, seen, seen_at FROM watched_nodes`
	return collect(ctx, s.pool, func(row pgx.CollectableRow) (w model.WatchedNode, err error) {
		return w, row.Scan(&w.UUID, &w.Name, &w.Told, &w.ToldAt, &w.Repeats, &w.Seen, &w.SeenAt)
	}, list)
}

// EndLook stores a look's findings, all or none, and makes the next one due after a pause. It stores nothing if another
// process has taken the turn since.
func (s *Store) EndLook(ctx context.Context, look *model.Look, found model.Findings, pause time.Duration) error {
	var uuids, names, told, seen []string
	var toldAt, seenAt []time.Time
	var repeats []int
	for _, w := range found.Watched {
		uuids, names, repeats = append(uuids, w.UUID), append(names, w.Name), append(repeats, w.Repeats)
		told, toldAt = append(told, string(w.Told)), append(toldAt, w.ToldAt)
		seen, seenAt = append(seen, string(w.Seen)), append(seenAt, w.SeenAt)
	}
	for i := range found.Notices {
		found.Notices[i].Detail = noticeText(found.Notices[i].Detail)
	}
	const end = `
		WITH turn AS (
			UPDATE webhook SET looked_at = $2, next_look_at = now() + $3::interval WHERE look = $1 RETURNING 1
		), queued AS (
			INSERT INTO notices (created_at, of_rollout, content)
			SELECT $2, false, content FROM turn, unnest($4::json[]) WITH ORDINALITY AS n (content, place) ORDER BY place
		), forgotten AS (
			DELETE FROM watched_nodes USING turn WHERE node_uuid = ANY ($5::uuid[])
		)
		INSERT INTO watched_nodes (node_uuid, node_name, told, told_at, repeats, seen, seen_at)
		SELECT w.* FROM turn,
			unnest($6::uuid[], $7::text[], $8::text[], $9::timestamptz[], $10::int[], $11::text[], $12::timestamptz[]) AS w
		ON CONFLICT (node_uuid) DO UPDATE SET node_name = excluded.node_name, told = excluded.told,
			told_at = excluded.told_at, repeats = excluded.repeats, seen = excluded.seen, seen_at = excluded.seen_at`
	return exec(ctx, s.pool, end, look.Number, look.At, pause, found.Notices, found.Forgotten,
		uuids, names, told, toldAt, repeats, seen, seenAt)
}
