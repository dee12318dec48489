package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

// Rollouts holds the rollouts. Whatever changes one, or its turns, first locks its row, and only then one node's.
var Rollouts = newTable("rollouts", "Rollout",
	func(r *model.Rollout) *model.Record { return &r.Record },
	[]tableColumn[model.Rollout]{
		{name: "ended_at", field: func(r *model.Rollout) any { return &r.EndedAt }},
		{name: "state", field: func(r *model.Rollout) any { return &r.State }},
		{name: "reason", field: func(r *model.Rollout) any { return &r.Reason }},
		{name: "query", field: func(r *model.Rollout) any { return &r.Query }},
		{name: "runbook_uuid", field: func(r *model.Rollout) any { return &r.Runbook.UUID }},
		{name: "runbook_name", field: func(r *model.Rollout) any { return &r.Runbook.Name }},
		{name: "traits", field: func(r *model.Rollout) any { return &r.Runbook.Traits }},
		{name: "steps", field: func(r *model.Rollout) any { return &r.Runbook.Steps }, sealed: true},
		{name: "disable_ramdisk", field: func(r *model.Rollout) any { return &r.Runbook.DisableRamdisk }},
		{name: "batch", field: func(r *model.Rollout) any { return &r.Batch }},
		{name: "max_failures", field: func(r *model.Rollout) any { return &r.MaxFailures }},
		{name: "failures_accepted", field: func(r *model.Rollout) any { return &r.FailuresAccepted }},
		{name: "one_per", field: func(r *model.Rollout) any { return &r.OnePer }},
		{name: "starter", field: func(r *model.Rollout) any { return &r.Starter }},
		{name: "owner", field: func(r *model.Rollout) any { return &r.Owner }},
		{name: "roles", field: func(r *model.Rollout) any { return &r.Roles }},
		{name: "rollback_seen", field: func(r *model.Rollout) any { return &r.RollbackSeen }},
		{name: "pending", field: func(r *model.Rollout) any { return &r.Counts.Pending }},
		{name: "working", field: func(r *model.Rollout) any { return &r.Counts.Working }},
		{name: "succeeded", field: func(r *model.Rollout) any { return &r.Counts.Succeeded }},
		{name: "failed", field: func(r *model.Rollout) any { return &r.Counts.Failed }},
		{name: "skipped", field: func(r *model.Rollout) any { return &r.Counts.Skipped }},
	})

// CreateRollout stores a rollout with its turns, in their order, and updates it to what was stored.
func (tx *Tx) CreateRollout(ctx context.Context, rollout *model.Rollout, turns []model.Turn) (err error) {
	if rollout.RollbackSeen, _, err = tx.LastRollback(ctx); err != nil {
		return err
	}
	rollout.Starter = storableReason(model.Reason{Actor: rollout.Starter}, nil).Actor
	for _, turn := range turns {
		rollout.Counts.Add(turn.State, 1)
	}
	if err := Rollouts.Insert(ctx, tx, rollout); err != nil {
		return err
	}
	return tx.insertTurns(ctx, rollout.ID, turns)
}

// LockRolloutIfFree returns nil if another transaction has the rollout, or it has ended.
func (tx *Tx) LockRolloutIfFree(ctx context.Context, id int64) (*model.Rollout, error) {
	rollout, err := Rollouts.scanRow(tx.store, tx.conn.QueryRow(ctx,
		`SELECT `+Rollouts.fields+` FROM rollouts n WHERE id = $1 AND ended_at IS NULL FOR UPDATE SKIP LOCKED`, id))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return rollout, translate(err)
}

// SaveRollout writes what can change of a locked rollout.
func (tx *Tx) SaveRollout(ctx context.Context, r *model.Rollout) error {
	const update = `
		UPDATE rollouts SET updated_at = now(), ended_at = CASE WHEN $2 IN ('cancelled', 'finished') THEN now() END,
			(state, reason, max_failures, failures_accepted, rollback_seen, pending, working, succeeded, failed, skipped)
			= ($2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		WHERE id = $1 RETURNING updated_at, ended_at`
	r.Reason = storableText(r.Reason, maxReasonLength)
	return translate(tx.conn.QueryRow(ctx, update, r.ID, r.State, r.Reason, r.MaxFailures, r.FailuresAccepted,
		r.RollbackSeen, r.Counts.Pending, r.Counts.Working, r.Counts.Succeeded, r.Counts.Failed, r.Counts.Skipped).
		Scan(&r.UpdatedAt, &r.EndedAt))
}

// LastRollback says when and how the database was last found to have lost commits. The time is nil if it never was.
func (tx *Tx) LastRollback(ctx context.Context) (at *time.Time, cause model.Rollback, err error) {
	err = tx.conn.QueryRow(ctx, `SELECT rolled_back_at, coalesce(rollback, 0) FROM lineage`).Scan(&at, &cause)
	return at, cause, translate(err)
}

// DueRollouts lists the rollouts in which a turn has ended or can begin, or that have yet to learn of lost commits. It
// also says whether any has work under way or ahead. It takes no lock, and writes nothing.
func (s *Store) DueRollouts(ctx context.Context) (ids []int64, anyActive bool, err error) {
	query := `
		SELECT ARRAY(
			SELECT id FROM rollouts r WHERE ended_at IS NULL AND (
				rollback_seen IS DISTINCT FROM (SELECT rolled_back_at FROM lineage)
				OR working > 0 AND EXISTS (SELECT ` + endedTurnsOfR + `)
				OR state = 'running' AND working < batch AND (SELECT position ` + nextTurnOfR + `) IS NOT NULL)
			ORDER BY id),
			EXISTS (SELECT FROM rollouts WHERE ended_at IS NULL AND (state = 'running' OR working > 0))`
	err = s.pool.QueryRow(ctx, query).Scan(&ids, &anyActive)
	return ids, anyActive, translate(err)
}

// PruneRollouts forgets those that ended longer ago than the retention.
func (s *Store) PruneRollouts(ctx context.Context, retention time.Duration) error {
	return exec(connection.AsLongWork(ctx), s.pool, `DELETE FROM rollouts WHERE ended_at < now() - $1::interval`, retention)
}
