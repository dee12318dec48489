package db

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Query lets tests run any statement through the pool.
func (s *Store) Query(ctx context.Context, sql string) (pgx.Rows, error) {
	return s.pool.Query(ctx, sql)
}
