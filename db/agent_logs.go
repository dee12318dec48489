package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Beyond these limits, the oldest archives go.
const (
	agentLogsPerNode = 3
	agentLogsInAll   = 1000
	agentLogsSize    = 512 << 20
)

// KeepAgentLog stores an archive of the logs of a locked node's agent.
func (tx *Tx) KeepAgentLog(ctx context.Context, nodeID int64, operation model.Operation, archive []byte) error {
	const insert = `INSERT INTO agent_logs (node_id, operation, size, content) VALUES ($1, $2, $3, $4)`
	if err := exec(ctx, tx.conn, insert, nodeID, operation, len(archive),
		sealedText(tx.store.key, &archive)); err != nil {
		return err
	}
	// When many nodes fail at once, none waits for another's rows.
	const forget = `
		DELETE FROM agent_logs WHERE id IN (
			SELECT id FROM agent_logs WHERE id IN (
				SELECT id FROM (
					SELECT id, row_number() OVER (PARTITION BY node_id ORDER BY id DESC) AS of_node,
						row_number() OVER newest AS of_all, sum(size) OVER newest AS total
					FROM agent_logs WINDOW newest AS (ORDER BY id DESC)) AS ranked
				WHERE of_node > $1 OR of_all > $2 OR total > $3)
			FOR UPDATE SKIP LOCKED)`
	return exec(ctx, tx.conn, forget, agentLogsPerNode, agentLogsInAll, agentLogsSize)
}

// AgentLogs lists the archives kept of a node, which may have been deleted, oldest first.
func (s *Store) AgentLogs(ctx context.Context, nodeID int64) ([]model.AgentLog, error) {
	const list = `SELECT id, created_at, operation, size FROM agent_logs WHERE node_id = $1 ORDER BY id`
	return collect(ctx, s.pool, pgx.RowToStructByPos[model.AgentLog], list, nodeID)
}

// AgentLog returns one archive as the agent made it, if it is not older than since, or a NotFound refusal.
func (s *Store) AgentLog(ctx context.Context, nodeID, id int64, since time.Time) ([]byte, error) {
	if err := s.reserveCopies(ctx, textGrowth, `SELECT size FROM agent_logs WHERE id = $1`, id); err != nil {
		return nil, err
	}
	var archive []byte
	const query = `SELECT content FROM agent_logs WHERE node_id = $1 AND id = $2 AND created_at >= $3`
	err := s.pool.QueryRow(ctx, query, nodeID, id, since).Scan(sealedText(s.key, &archive))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.Refuse(model.NotFound, "The node has no agent log %d. Only the newest few are kept.", id)
	}
	return archive, translate(err)
}
