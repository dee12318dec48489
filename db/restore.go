package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/model"
)

// RestoreMark is the statement that marks a database as older than the machines that it describes.
const RestoreMark = `CREATE TABLE IF NOT EXISTS restored_from_backup ()`

// MarkRestored runs RestoreMark on a database that no process is using.
func MarkRestored(ctx context.Context, url string) error {
	return withExclusiveAccess(ctx, url, func(tx pgx.Tx) error { return exec(ctx, tx, RestoreMark) })
}

// HasSchema reports whether the database has unironic's tables.
func HasSchema(ctx context.Context, url string) (has bool, err error) {
	err = withConnection(ctx, url, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT to_regclass('nodes') IS NOT NULL`).Scan(&has)
	})
	return has, err
}

// SettleRestore takes the mark off a restored database, ends its leases and agents' boots, and passes each node,
// locked, to settle. All of that is one transaction. It returns how many nodes had a plan.
func (s *Store) SettleRestore(
	ctx context.Context, settle func(context.Context, *Tx, *model.Node) (hadPlan bool, err error),
) (failed int, err error) {
	var marked bool
	const query = `SELECT to_regclass('restored_from_backup') IS NOT NULL`
	if err := s.pool.QueryRow(ctx, query).Scan(&marked); err != nil || !marked {
		return 0, translate(err)
	}
	ctx = asLongWork(ctx)
	err = s.InTx(ctx, func(tx *Tx) error {
		for _, statement := range []string{
			`DROP TABLE restored_from_backup`,
			`DELETE FROM calls`,
			`UPDATE conductors SET expires_at = least(expires_at, now())`,
			`UPDATE node_work SET holder = NULL, epoch = epoch + 1, clean_slot = NULL,
				poll_at = CASE WHEN poll_at IS NOT NULL THEN now() END`,
			// The boot service may be up long before a conductor is.
			`DELETE FROM boots WHERE runs_agent`,
		} {
			if err := exec(ctx, tx.conn, statement); err != nil {
				return err
			}
		}
		nodeIDs, err := collect(ctx, tx.conn, pgx.RowTo[int64], `SELECT id FROM nodes ORDER BY id`)
		for _, nodeID := range nodeIDs {
			node, err := tx.LockNode(ctx, nodeID)
			if err != nil {
				return err
			}
			if hadPlan, err := settle(ctx, tx, node); err != nil {
				return err
			} else if hadPlan {
				failed++
			}
		}
		return err
	})
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == "42P01" {
		return 0, nil // a process that started beside this one took the mark off
	}
	return failed, err
}
