package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

const (
	// UptimeInterval is how often a process says that it is up.
	UptimeInterval = time.Second
	// uptimeGrace is the silence after which it counts as having been down.
	uptimeGrace = 3 * UptimeInterval
	// uptimeRetention outlasts the longest wait of a step.
	uptimeRetention = 31 * 24 * time.Hour
	// maxUptimeSpans keeps a process that crashes again and again from slowing every look at the table.
	maxUptimeSpans = 3000
)

// NoteUptime records that a process serves its roles now. After a silence it begins a new span, so an outage of the
// database shows as one of every role. It uses no connection that clients could take.
func (s *Store) NoteUptime(ctx context.Context, process model.Process) error {
	const note = `
		WITH extended AS (
			UPDATE uptime SET seen_at = now() WHERE process = $1 AND seen_at >= now() - $3::interval RETURNING 1)
		INSERT INTO uptime (process, role, urls, peer_url, peer_key)
		SELECT $1, unnest($2::text[]), coalesce($4::text[], '{}'), $5, $6 WHERE NOT EXISTS (SELECT FROM extended)`
	if err := s.health.refusal(); err != nil { // The process serves nothing meanwhile.
		return err
	}
	return exec(ctx, s.health.pool, note, process.ID, process.Roles, uptimeGrace, process.URLs, process.Peer.URL,
		sealedText(s.key, &process.Peer.Key))
}

// EndUptime records that a process has stopped, which others would otherwise learn only from its silence.
func (s *Store) EndUptime(ctx context.Context, process string) error {
	return exec(ctx, s.health.pool, `UPDATE uptime SET stopped = true WHERE process = $1`, process)
}

// PruneUptime forgets spans that no wait reaches back to.
func (s *Store) PruneUptime(ctx context.Context) error {
	const prune = `
		DELETE FROM uptime
		WHERE seen_at < greatest(now() - $1::interval, (SELECT seen_at FROM uptime ORDER BY 1 DESC OFFSET $2 LIMIT 1))`
	return exec(ctx, s.pool, prune, uptimeRetention, maxUptimeSpans)
}

// Outages lists the times, from since up to now, in which no process served one of the roles. A role counts as up
// before its first span, since the first release records none. An outage that goes on counts for model.MaxOutage.
func (s *Store) Outages(ctx context.Context, since, now time.Time, roles ...model.Role) (model.Outages, error) {
	const gaps = `
		WITH spans AS (
			SELECT role, started_at, seen_at, NOT stopped AND seen_at >= $2::timestamptz - $4::interval AS is_up
			FROM uptime WHERE role = ANY ($3)
		), closed AS (
			SELECT role, started_at, max(seen_at) OVER earlier AS down_at, bool_or(is_up) OVER earlier AS covered
			FROM spans
			WINDOW earlier AS (PARTITION BY role ORDER BY started_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
		)
		SELECT down_at, least(started_at, $2), role, false FROM closed
		WHERE down_at < least(started_at, $2) AND started_at > $1 AND NOT covered
		UNION ALL
		SELECT max(seen_at), least(max(seen_at) + $5::interval, $2), role, true FROM spans
		GROUP BY role HAVING NOT bool_or(is_up) AND max(seen_at) <= $2 AND max(seen_at) + $5::interval > $1`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.Outage], gaps, since, now, roles, uptimeGrace, model.MaxOutage)
}
