package db

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// goneAfter is longer than uptimeGrace, because a machine may be restarted for a process that is taken for gone.
const goneAfter = 10 * time.Second

// Processes lists the processes that have run between since and now.
func (s *Store) Processes(ctx context.Context, since, now time.Time) ([]model.ProcessStatus, error) {
	// After an outage of the database all have been silent, and each needs a moment to be heard again.
	const list = `
		SELECT urls, bool_or(role = 'boot'), max(seen_at), bool_or(stopped) OR (
			max(seen_at) < $2::timestamptz - $4::interval AND EXISTS (
				SELECT FROM uptime
				WHERE seen_at >= $2::timestamptz - $3::interval AND started_at <= $2::timestamptz - $3::interval))
		FROM uptime WHERE seen_at >= $1::timestamptz - $3::interval GROUP BY process, urls`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.ProcessStatus], list, since, now, uptimeGrace, goneAfter)
}

// Peers lists the running processes that offer their cache, apart from one.
func (s *Store) Peers(ctx context.Context, except string) ([]model.Peer, error) {
	const list = `
		SELECT DISTINCT ON (process) peer_url, peer_key FROM uptime
		WHERE process <> $1 AND peer_url <> '' AND NOT stopped AND seen_at >= now() - $2::interval`
	scan := func(row pgx.CollectableRow) (peer model.Peer, err error) {
		var key []byte
		err = row.Scan(&peer.URL, &key)
		_ = sealedText(s.key, &peer.Key).open(key) // A damaged row must not hide the other peers.
		return peer, err
	}
	peers, err := collect(ctx, s.pool, scan, list, except, goneAfter)
	return slices.DeleteFunc(peers, func(peer model.Peer) bool { return peer.Key == "" }), err
}

// OldBootServiceMayRun reports whether a boot service of release 00c43e1 may answer. Such a one announces nothing.
func (s *Store) OldBootServiceMayRun(ctx context.Context) (may bool, err error) {
	const query = `
		SELECT NOT EXISTS (SELECT FROM uptime WHERE peer_url <> '')
			OR EXISTS (SELECT FROM conductors WHERE expires_at > now() AND NOT leaves_newer_plans)`
	err = s.pool.QueryRow(ctx, query).Scan(&may)
	return may, translate(err)
}
