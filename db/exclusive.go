package db

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/internal/sleep"
)

const (
	// lingerTime is how long the connections of a process that has just stopped may linger.
	lingerTime = 2 * time.Second
	// keyCheckTime is how long a running process may take to check its key again. The first release does every 5 s.
	keyCheckTime = 7 * time.Second
)

// withExclusiveAccess runs a transaction while no process is running. One that starts meanwhile waits at its
// check of the key.
func withExclusiveAccess(ctx context.Context, url string, do func(pgx.Tx) error) error {
	return connection.WithConnection(ctx, url, func(conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if err := exec(ctx, tx, `LOCK TABLE key_check`); err != nil {
				return err
			}
			if err := requireNoProcess(ctx, tx); err != nil {
				return err
			}
			return do(tx)
		})
	})
}

// requireNoProcess tells processes from other connections, such as a pooler's idle ones, in two ways. A running process
// soon waits for key_check, which the caller has locked. One that is paused still shows its name or its last
// statement, which a pooler would have reset.
func requireNoProcess(ctx context.Context, tx pgx.Tx) error {
	const look = `
		SELECT count(*), coalesce(bool_or(waits), false),
			array_agg(format('backend %s from %s', pid, coalesce(host(client_addr), 'a local socket')))
				FILTER (WHERE waits OR application_name = $2
					OR usename = session_user AND (state NOT IN ('idle', 'disabled') OR query ~ $1))
		FROM pg_stat_activity, LATERAL (
			SELECT pid IN (SELECT pid FROM pg_locks WHERE relation = 'key_check'::regclass AND NOT granted) AS waits) locks
		WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
			AND coalesce(backend_type, 'client backend') = 'client backend'`
	const ourStatement = `\m(key_check|node_work|conductors|pg_notify)\M|^(LISTEN unironic|commit|rollback)$`
	began := time.Now()
	for lastClear := began; ; {
		if err := exec(ctx, tx, `SELECT pg_stat_clear_snapshot()`); err != nil {
			return err
		}
		var connections int
		var waits bool
		var processes []string
		err := tx.QueryRow(ctx, look, ourStatement, connection.ApplicationName).Scan(&connections, &waits, &processes)
		if err != nil {
			return translate(err)
		}
		switch {
		case connections == 0, len(processes) == 0 && time.Since(began) > keyCheckTime:
			return nil
		case len(processes) == 0:
			lastClear = time.Now()
		case waits, time.Since(lastClear) > lingerTime:
			return fmt.Errorf("the database is in use (%s): stop every unironic process first",
				strings.Join(processes, ", "))
		}
		if !sleep.For(ctx, lingerTime/20) {
			return ctx.Err()
		}
	}
}
