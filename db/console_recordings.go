package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/connection"
	"unironic/db/model"
)

// recordingsSize bounds all recordings together. Beyond it the oldest go, those of successful runs first.
const recordingsSize = 2 << 30

// StartRecording has a locked node's console recorded for a plan, unless it is already.
func (tx *Tx) StartRecording(ctx context.Context, nodeID int64, plan *model.Plan) error {
	// An earlier release may have replaced a plan without ending its recording.
	const endOther = `
		UPDATE console_recordings SET ended_at = now(), outcome = $4
		WHERE node_id = $1 AND ended_at IS NULL AND (operation, request_id) <> ($2, $3)`
	err := exec(ctx, tx.conn, endOther, nodeID, plan.Operation, plan.AskedBy.RequestID, model.StepInterrupted)
	if err != nil {
		return err
	}
	const start = `
		WITH console AS (` + wantConsole + `)
		INSERT INTO console_recordings (node_id, operation, request_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	tag, err := tx.conn.Exec(ctx, start, nodeID, plan.Operation, plan.AskedBy.RequestID)
	if tag.RowsAffected() > 0 {
		tx.signal(consoleSignal(ConsoleChanged, nodeID))
	}
	return translate(err)
}

// EndRecording ends a locked node's recording, if one is running. The console's holder adds the last of the output.
func (tx *Tx) EndRecording(nodeID int64, outcome string) {
	const end = `UPDATE console_recordings SET ended_at = now(), outcome = $2 WHERE node_id = $1 AND ended_at IS NULL`
	tx.conn.Queue(end, nodeID, outcome).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() > 0 {
			tx.signal(consoleSignal(ConsoleChanged, nodeID))
		}
		return nil
	})
}

// KeepRecordings moves the output of a node's ended recordings into them, and deletes the oldest.
func (s *Store) KeepRecordings(ctx context.Context, nodeID int64) error {
	return s.forConsole(ctx, func() error { return s.keepRecordings(ctx, s.pool, nodeID) })
}

// recordedChunks is the output of the recording r, while it is in console_output.
const recordedChunks = `
	ARRAY(SELECT content FROM console_output WHERE node_id = r.node_id AND recording_id = r.id ORDER BY ends_at)`

// planIsGone is true of a recording r whose plan was dropped, as after a lost commit.
const planIsGone = `NOT EXISTS (SELECT FROM node_work WHERE node_id = r.node_id AND plan IS NOT NULL)`

func (s *Store) keepRecordings(ctx context.Context, q querier, nodeID int64) error {
	type recording struct {
		ID     int64
		Chunks [][]byte
	}
	ended, err := collect(ctx, q, pgx.RowToStructByPos[recording], `
		SELECT id, `+recordedChunks+` FROM console_recordings r
		WHERE node_id = $1 AND size IS NULL AND (ended_at IS NOT NULL OR `+planIsGone+`)`, nodeID)
	if err != nil || len(ended) == 0 {
		return err
	}
	for _, r := range ended {
		const keep = `
			UPDATE console_recordings SET size = $3, content = $4, ended_at = coalesce(ended_at, now()),
				outcome = coalesce(nullif(outcome, ''), $5)
			WHERE node_id = $1 AND id = $2 AND size IS NULL`
		output := s.joinChunks(r.Chunks, model.ConsoleBytesKept)
		if err := exec(ctx, q, keep, nodeID, r.ID, len(output), s.key.Seal(output), model.StepInterrupted); err != nil {
			return err
		}
	}
	return exec(ctx, q, `
		DELETE FROM console_recordings WHERE node_id = $1
			AND id <= (SELECT id FROM console_recordings WHERE node_id = $1 ORDER BY id DESC OFFSET $2 LIMIT 1)`,
		nodeID, planRunsPerNode)
}

// Recordings lists those of a node, which may have been deleted, from a time on and oldest first.
func (s *Store) Recordings(ctx context.Context, nodeID int64, since time.Time) ([]model.Recording, error) {
	const list = `
		SELECT id, operation, request_id, started_at, ended_at, outcome, live_at, trouble,
			coalesce(size, least($2,
				(SELECT coalesce(sum(size), 0) FROM console_output WHERE node_id = $1 AND recording_id = r.id)))
		FROM console_recordings r WHERE node_id = $1 AND started_at >= $3 ORDER BY id`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.Recording], list, nodeID, model.ConsoleBytesKept, since)
}

// RecordedOutput returns what a recording holds so far, if it is not older than since, or a NotFound refusal.
func (s *Store) RecordedOutput(ctx context.Context, nodeID, id int64, since time.Time) ([]byte, error) {
	const query = `
		SELECT CASE WHEN content IS NULL THEN ` + recordedChunks + ` ELSE ARRAY[content] END
		FROM console_recordings r WHERE node_id = $1 AND id = $2 AND started_at >= $3`
	var chunks [][]byte
	err := s.pool.QueryRow(ctx, query, nodeID, id, since).Scan(&chunks)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.Refuse(model.NotFound, "The node has no console recording %d. Only the newest are kept.", id)
	}
	return s.joinChunks(chunks, model.ConsoleBytesKept), translate(err)
}

// PruneConsoles bounds the recordings' total size, and deletes what killed processes and deleted nodes have left.
func (s *Store) PruneConsoles(ctx context.Context) error {
	ctx = connection.AsLongWork(ctx)
	const surplus = `
		DELETE FROM console_recordings WHERE (node_id, id) IN (
			SELECT node_id, id FROM (
				SELECT node_id, id, sum(size) OVER (ORDER BY outcome = $2, id DESC) AS total
				FROM console_recordings WHERE size IS NOT NULL) AS ranked
			WHERE total > $1)`
	return errors.Join(exec(ctx, s.pool, surplus, int64(recordingsSize), model.StepDone),
		exec(ctx, s.pool, `DELETE FROM console_viewers WHERE expires_at < now()`),
		exec(ctx, s.pool, `DELETE FROM console_tokens WHERE ended_at < now() - interval '1 hour'`),
		exec(ctx, s.pool, `
			DELETE FROM console_output o WHERE NOT EXISTS (SELECT FROM consoles WHERE node_id = o.node_id AND wanted)`))
}
