package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// ConductorLoads lists the conductors by name, each with up to nodesShown of the nodes that it works on.
func (s *Store) ConductorLoads(ctx context.Context, nodesShown int) ([]model.ConductorLoad, error) {
	const list = `
		WITH leases AS MATERIALIZED (
			SELECT c.name, w.node_id, w.polling FROM node_work w JOIN conductors c ON c.id = w.holder)
		SELECT c.name, conductor_group, expires_at > now(), created_at, updated_at, expires_at,
			(SELECT count(*) FROM leases WHERE name = c.name AND NOT polling),
			(SELECT count(*) FROM leases WHERE name = c.name AND polling),
			(SELECT coalesce(jsonb_agg(jsonb_build_object('uuid', uuid, 'name', name) ORDER BY id), '[]')
			FROM nodes WHERE id IN (
				SELECT node_id FROM leases WHERE name = c.name AND NOT polling ORDER BY node_id LIMIT $1))
		FROM (SELECT DISTINCT ON (name) * FROM conductors ORDER BY name, expires_at DESC) c ORDER BY c.name`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.ConductorLoad], list, nodesShown)
}

// GroupLoads lists the conductor groups that have nodes, by name.
func (s *Store) GroupLoads(ctx context.Context) ([]model.GroupLoad, error) {
	const list = `
		SELECT n.conductor_group, count(*),
			count(*) FILTER (WHERE w.plan IS NOT NULL AND w.holder IS NOT NULL),
			count(*) FILTER (WHERE w.plan IS NOT NULL AND w.holder IS NULL AND w.due_at <= now()),
			count(*) FILTER (WHERE w.plan IS NOT NULL AND w.holder IS NULL AND w.due_at > now())
		FROM nodes n JOIN node_work w ON w.node_id = n.id GROUP BY 1 ORDER BY 1`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.GroupLoad], list)
}
