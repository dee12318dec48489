package db

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

// planRunsPerNode holds apart for plans that keep the provision state, so that power actions cannot push out a deploy.
const planRunsPerNode = 12

// KeepTimings moves a plan's timings into the locked node's past runs, and deletes the oldest of those.
func (tx *Tx) KeepTimings(ctx context.Context, nodeID int64, plan *model.Plan) error {
	timings := plan.Timings
	if len(timings.Laps) == 0 {
		return nil
	}
	plan.Timings = model.Timings{}
	const keep = `
		WITH forgotten AS (
			DELETE FROM plan_runs WHERE node_id = $1 AND id IN (
				SELECT id FROM plan_runs WHERE node_id = $1 AND (operation = ANY ($6)) = ($2 = ANY ($6))
				ORDER BY id DESC OFFSET $5))
		INSERT INTO plan_runs (node_id, operation, request_id, timings) VALUES ($1, $2, $3, $4)`
	return tx.later(ctx, keep, nodeID, plan.Operation, plan.AskedBy.RequestID, timings, planRunsPerNode-1,
		[]model.Operation{model.OpPower, model.OpReconfigure})
}

// StepRuns returns the steps that have ended in a node's last few plans and in its present one,
// oldest first. The node may have been deleted.
func (s *Store) StepRuns(ctx context.Context, nodeID int64) ([]model.StepRun, error) {
	// One statement, so that a plan that ends meanwhile shows exactly once.
	const all = `
		SELECT id, operation, request_id, timings, NULL::bytea FROM plan_runs WHERE node_id = $1
		UNION ALL SELECT NULL, '', '', '{}', plan FROM node_work WHERE node_id = $1
		ORDER BY id NULLS LAST`
	plans, err := collect(ctx, s.pool, func(row pgx.CollectableRow) ([]model.StepRun, error) {
		plan := &model.Plan{}
		var sealed []byte
		err := row.Scan(nil, &plan.Operation, &plan.AskedBy.RequestID, bestEffort[model.Timings]{&plan.Timings}, &sealed)
		if present, _ := s.openPlan(sealed); present != nil { // One that cannot be decoded has no timings to show.
			plan = present
		}
		return plan.Timings.Runs(plan.Operation, plan.AskedBy.RequestID), err
	}, all, nodeID)
	return slices.Concat(plans...), err
}

// PruneRuns forgets the timings, agent logs and recordings of deleted nodes whose history is gone.
func (s *Store) PruneRuns(ctx context.Context) error {
	for _, table := range []string{"plan_runs", "agent_logs", "console_recordings"} {
		err := exec(connection.AsLongWork(ctx), s.pool, `
			DELETE FROM `+table+` r
			WHERE NOT EXISTS (SELECT FROM nodes WHERE id = r.node_id)
				AND NOT EXISTS (SELECT FROM node_history WHERE node_id = r.node_id)`)
		if err != nil {
			return err
		}
	}
	return nil
}
