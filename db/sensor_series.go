package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

// A batch of series ends at whichever of these it reaches first.
const seriesBatchRows, seriesBatchBytes = 1000, 1 << 20

// SensorSeriesAfter returns the next batch of fresh series of the metrics with a prefix, by metric and node. Start with
// the zero value; an empty batch is the end.
func (s *Store) SensorSeriesAfter(
	ctx context.Context, prefix string, last model.SensorSeries,
) ([]model.SensorSeries, error) {
	const query = `
		SELECT s.metric, s.node_id, n.uuid::text, coalesce(n.name, ''), coalesce(n.instance_uuid::text, ''), s.samples
		FROM (
			SELECT *, sum(octet_length(samples)) OVER (ORDER BY metric, node_id) - octet_length(samples) AS before
			FROM (
				SELECT metric, node_id, samples FROM sensor_series
				WHERE (metric, node_id) > ($1, $2) AND metric < $3 AND expires_at > now()
				ORDER BY metric, node_id LIMIT $4) page) s,
			LATERAL (SELECT uuid, name, instance_uuid FROM nodes WHERE id = s.node_id LIMIT 1) n
		WHERE s.before < $5 ORDER BY s.metric, s.node_id`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.SensorSeries], query,
		max(last.Metric, prefix), last.NodeID, prefix+"~", seriesBatchRows, seriesBatchBytes)
}

// PruneSensorSeries removes the stale readings of nodes that nobody reads any more.
func (s *Store) PruneSensorSeries(ctx context.Context) error {
	const prune = `
		DELETE FROM sensor_series WHERE (metric, node_id) IN (
			SELECT metric, node_id FROM sensor_series WHERE expires_at < now() FOR UPDATE SKIP LOCKED)`
	return exec(connection.AsLongWork(ctx), s.pool, prune)
}
