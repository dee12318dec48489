package db

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Query lets tests run any statement through the pool.
func (s *Store) Query(ctx context.Context, sql string) (pgx.Rows, error) {
	return s.pool.Query(ctx, sql)
}

// Exec lets tests run any statement in a transaction.
func (tx *Tx) Exec(ctx context.Context, sql string, args ...any) error {
	return exec(ctx, tx.conn, sql, args...)
}
