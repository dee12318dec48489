package db

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/internal/sleep"
)

// RestoreMark is the statement that marks a database as older than the machines that it describes.
const RestoreMark = `CREATE TABLE IF NOT EXISTS restored_from_backup ()`

// MarkRestored runs RestoreMark on a database that no process is using.
func MarkRestored(ctx context.Context, url string) error {
	return withExclusiveAccess(ctx, url, func(tx pgx.Tx) error { return exec(ctx, tx, RestoreMark) })
}

// HasSchema reports whether the database has unironic's tables.
func HasSchema(ctx context.Context, url string) (has bool, err error) {
	err = connection.WithConnection(ctx, url, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT to_regclass('nodes') IS NOT NULL`).Scan(&has)
	})
	return has, err
}

// SettleRestore deals with a database that has the RestoreMark, in one transaction. It returns how many nodes it put
// in maintenance.
func (s *Store) SettleRestore(ctx context.Context, settle Settle) (stopped int, err error) {
	if found, err := s.connector.lineageThrough(ctx, s.pool, uuid.Nil.String()); err != nil || !found.Restored {
		return 0, err
	}
	for turn := false; !turn && err == nil; {
		err = s.InTx(ctx, func(tx *Tx) (err error) {
			if turn, err = tx.lockLineage(ctx); !turn {
				return err
			}
			found, err := s.connector.lineageThrough(ctx, tx.conn, uuid.Nil.String())
			if err != nil || !found.Restored {
				return err // A process that started beside this one has done it.
			}
			if stopped, err = tx.settleRollback(ctx, model.Restored, nil, settle); err != nil {
				return err
			}
			_, err = tx.endReview(ctx, found.Server)
			return err
		})
		if !turn && !sleep.For(ctx, reviewInterval) {
			return 0, ctx.Err()
		}
	}
	return stopped, err
}
