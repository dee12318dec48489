package db

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

// historyEra is a run of event ids. Each rollback starts the next, so that no id is given to two events.
const historyEra = 1 << 32

// Settle makes a locked node safe after a rollback, and reports whether it put the node in maintenance. stale means
// that a change of this node is known to be lost.
type Settle func(ctx context.Context, tx *Tx, node *model.Node, cause model.Rollback, stale bool) (bool, error)

// settleRollback ends all leases, BMC requests and agents' boots, and passes every node to settle.
func (tx *Tx) settleRollback(
	ctx context.Context, cause model.Rollback, stale []int64, settle Settle,
) (stopped int, err error) {
	ctx = connection.AsLongWork(ctx)
	for _, statement := range []string{
		`DROP TABLE IF EXISTS restored_from_backup`,
		`DELETE FROM calls`,
		`UPDATE conductors SET expires_at = least(expires_at, now())`,
		`UPDATE node_work SET holder = NULL, epoch = epoch + 1, clean_slot = NULL,
			poll_at = CASE WHEN poll_at IS NOT NULL THEN now() END`,
		// The boot service may be up long before a conductor is.
		`DELETE FROM boots WHERE runs_agent`,
	} {
		if err := exec(ctx, tx.conn, statement); err != nil {
			return 0, err
		}
	}
	const record = `
		UPDATE lineage SET rolled_back_at = now(), rollback = $1
		RETURNING setval('node_history_id_seq', ((SELECT last_value FROM node_history_id_seq) / $2 + 1) * $2)`
	if err := exec(ctx, tx.conn, record, int(cause), int64(historyEra)); err != nil {
		return 0, err
	}
	nodeIDs, err := collect(ctx, tx.conn, pgx.RowTo[int64], `SELECT id FROM nodes ORDER BY id`)
	if err != nil {
		return 0, err
	}
	slices.Sort(stale)
	return tx.settleNodes(ctx, nodeIDs, cause, stale, settle)
}

// settleLate is for a process that reports after the rollback was dealt with. It leaves out the nodes that somebody
// has moved on since.
func (tx *Tx) settleLate(ctx context.Context, stale []int64, since time.Time, settle Settle) (int, error) {
	var cause model.Rollback
	var nodeIDs []int64
	const untouched = `
		SELECT rollback, ARRAY(SELECT id FROM nodes
			WHERE id = ANY ($1) AND coalesce(provision_updated_at, created_at) < $2 AND fault <> $3 AND NOT EXISTS (
				SELECT FROM node_history
				WHERE node_id = nodes.id AND created_at > $2 AND reason->>'code' = 'maintenance_lifted')
			ORDER BY id)
		FROM lineage`
	if err := tx.conn.QueryRow(ctx, untouched, stale, since, model.StaleRecord).Scan(&cause, &nodeIDs); err != nil {
		return 0, err
	}
	return tx.settleNodes(ctx, nodeIDs, cause, nodeIDs, settle)
}

// settleNodes takes the stale nodes in order.
func (tx *Tx) settleNodes(
	ctx context.Context, nodeIDs []int64, cause model.Rollback, stale []int64, settle Settle,
) (stopped int, err error) {
	for _, nodeID := range nodeIDs {
		node, err := tx.LockNode(ctx, nodeID)
		if model.Refused(err, model.NotFound) {
			continue
		} else if err != nil {
			return 0, err
		}
		_, isStale := slices.BinarySearch(stale, nodeID)
		if held, err := settle(ctx, tx, node, cause, isStale); err != nil {
			return 0, err
		} else if held {
			stopped++
		}
		delete(tx.locked, nodeID) // A whole fleet need not stay in memory.
	}
	return stopped, nil
}

// EventIsUnknown reports whether an event's id is another database's, or was lost in a rollback.
func (s *Store) EventIsUnknown(ctx context.Context, id int64) (unknown bool, err error) {
	last, err := s.LastEventID(ctx)
	if err != nil || id > last {
		return err == nil, err
	}
	if id%historyEra == 0 || id/historyEra == last/historyEra {
		return false, nil
	}
	const query = `SELECT NOT EXISTS (SELECT FROM node_history WHERE id >= $1 AND id < $2)`
	err = s.pool.QueryRow(ctx, query, id, (id/historyEra+1)*historyEra).Scan(&unknown)
	return unknown, translate(err)
}
