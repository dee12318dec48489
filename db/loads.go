package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// ConductorLoads lists the conductors' processes by name, each with up to nodesShown of the nodes that it works on.
// One that has stopped is left out once it holds nothing and another has started in its place.
func (s *Store) ConductorLoads(ctx context.Context, nodesShown int) ([]model.ConductorLoad, error) {
	// A process registers anew after it has lost its leases. An earlier release does not say which process it is.
	const list = `
		WITH leases AS MATERIALIZED (
			SELECT coalesce(c.process, c.id) AS process, w.node_id, w.polling
			FROM node_work w JOIN conductors c ON c.id = w.holder
		), processes AS MATERIALIZED (
			SELECT DISTINCT ON (1) coalesce(process, id) AS process, name, coalesce(pid, 0) AS pid, conductor_group,
				min(created_at) OVER (PARTITION BY coalesce(process, id)) AS started_at, updated_at, expires_at,
				` + conductorIsUp + ` AS up, ` + conductorHeardAt + ` AS heard_at
			FROM conductors c ORDER BY 1, created_at DESC)
		SELECT name, pid, conductor_group, up, started_at, updated_at, heard_at, expires_at,
			(SELECT count(*) FROM leases WHERE process = p.process AND NOT polling),
			(SELECT count(*) FROM leases WHERE process = p.process AND polling),
			(SELECT coalesce(jsonb_agg(jsonb_build_object('uuid', uuid, 'name', name) ORDER BY id), '[]')
			FROM nodes WHERE id IN (
				SELECT node_id FROM leases WHERE process = p.process AND NOT polling ORDER BY node_id LIMIT $1))
		FROM (SELECT *, max(started_at) OVER (PARTITION BY name, conductor_group) AS latest_start FROM processes) p
		WHERE up OR latest_start <= heard_at OR process IN (SELECT process FROM leases)
		ORDER BY name, started_at`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.ConductorLoad], list, nodesShown)
}

// workIsStalled holds for the work w of the node n if it has a plan, and its holder or its whole group is down.
const workIsStalled = `(w.plan IS NOT NULL AND (n.conductor_group NOT IN (` + servedGroups + `) OR ` + holderIsDown + `))`

const holderIsDown = `(w.holder IS NOT NULL AND w.holder NOT IN (SELECT c.id FROM conductors c WHERE ` + conductorIsUp + `))`

// GroupLoads lists the conductor groups that have nodes, by name.
func (s *Store) GroupLoads(ctx context.Context) ([]model.GroupLoad, error) {
	const list = `
		SELECT conductor_group, count(*), count(*) FILTER (WHERE work = 'running'), count(*) FILTER (WHERE work = 'due'),
			count(*) FILTER (WHERE work = 'waiting'), count(*) FILTER (WHERE work = 'stalled')
		FROM (
			SELECT n.conductor_group, CASE WHEN w.plan IS NULL THEN 'none' WHEN ` + workIsStalled + ` THEN 'stalled'
				WHEN w.holder IS NOT NULL THEN 'running' WHEN w.due_at <= now() THEN 'due' ELSE 'waiting' END AS work
			FROM nodes n JOIN node_work w ON w.node_id = n.id OFFSET 0) AS each_node
		GROUP BY 1 ORDER BY 1`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.GroupLoad], list)
}
