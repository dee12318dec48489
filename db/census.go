package db

import (
	"context"
	"time"

	"unironic/db/model"
)

// Census is the whole fleet in a few numbers.
type Census struct {
	Nodes map[model.State]int
	// InMaintenance counts nodes by their fault. Those that a client put in maintenance are under NoFault.
	InMaintenance map[model.Fault]int
	// Unhealthy and UnhealthyInMaintenance count nodes by their level of bad health.
	Unhealthy, UnhealthyInMaintenance map[string]int
	LiveConductors                    int
	// Stalled counts the plans that no conductor is there to go on with.
	Stalled int
	// Rollouts counts those that have not ended.
	Rollouts map[model.RolloutState]int
	// WorkOverdue and PollOverdue say how long the oldest of each has been due with no conductor on it.
	WorkOverdue, PollOverdue time.Duration
}

// Census is one statement: a pass over the nodes, one over the plans, and the first entry of two indexes.
func (s *Store) Census(ctx context.Context) (Census, error) {
	const count = `
		WITH kinds AS (
			SELECT provision_state, maintenance, fault, learned->'health'->>'level' AS level, count(*) AS nodes
			FROM nodes GROUP BY 1, 2, 3, 4),
		levels AS (SELECT level, maintenance, sum(nodes) AS nodes FROM kinds WHERE level IS NOT NULL GROUP BY 1, 2)
		SELECT
			(SELECT jsonb_object_agg(provision_state, nodes) FROM (
				SELECT provision_state, sum(nodes) AS nodes FROM kinds GROUP BY 1) AS states),
			(SELECT jsonb_object_agg(fault, nodes) FROM (
				SELECT fault, sum(nodes) AS nodes FROM kinds WHERE maintenance GROUP BY 1) AS faults),
			(SELECT jsonb_object_agg(level, nodes) FROM levels WHERE NOT maintenance),
			(SELECT jsonb_object_agg(level, nodes) FROM levels WHERE maintenance),
			(SELECT jsonb_object_agg(state, rollouts) FROM (
				SELECT state, count(*) AS rollouts FROM rollouts WHERE ended_at IS NULL GROUP BY 1) AS unended),
			(SELECT count(*) FROM (` + servedGroups + `) AS live),
			(SELECT count(*) FROM node_work w JOIN nodes n ON n.id = w.node_id WHERE ` + workIsStalled + `),
			greatest(now() - (SELECT min(due_at) FROM node_work WHERE holder IS NULL), interval '0',
				now() - (SELECT min(` + conductorHeardAt + `) FROM conductors c
					WHERE EXISTS (SELECT FROM node_work WHERE holder = c.id AND NOT polling) AND NOT ` + conductorIsUp + `)),
			greatest(now() - (SELECT min(poll_at) FROM node_work WHERE holder IS NULL AND due_at IS NULL),
				interval '0')`
	var census Census
	err := s.pool.QueryRow(ctx, count).
		Scan(&census.Nodes, &census.InMaintenance, &census.Unhealthy, &census.UnhealthyInMaintenance,
			&census.Rollouts, &census.LiveConductors, &census.Stalled, &census.WorkOverdue, &census.PollOverdue)
	return census, translate(err)
}
