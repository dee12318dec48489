package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// lingerTime is how long the connections of a process that has just stopped may linger.
const lingerTime = 2 * time.Second

// withExclusiveAccess runs a transaction while no process is connected. One that starts meanwhile waits at its
// check of the key.
func withExclusiveAccess(ctx context.Context, url string, do func(pgx.Tx) error) error {
	const others = `
		SELECT count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend'
			AND pid <> pg_backend_pid()`
	return withConnection(ctx, url, func(conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if err := exec(ctx, tx, `LOCK TABLE key_check`); err != nil {
				return err
			}
			for giveUp := time.Now().Add(lingerTime); ; time.Sleep(lingerTime / 20) {
				var count int
				if err := errors.Join(exec(ctx, tx, `SELECT pg_stat_clear_snapshot()`),
					tx.QueryRow(ctx, others).Scan(&count)); err != nil {
					return err
				}
				if count == 0 {
					return do(tx)
				}
				if time.Now().After(giveUp) {
					return fmt.Errorf("the database has %d other connections of this user: "+
						"stop every unironic process first", count)
				}
			}
		})
	})
}
