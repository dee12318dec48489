package connection

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"unironic/internal/sleep"
)

// longWorkLimits are for migrations and other commands, which wait for locks and may compute between statements.
var longWorkLimits = Limits{Silence: RequestLimits.Silence, idleTransaction: time.Minute}

// WithConnection runs work of any length on a connection of its own, to a server that is fit for unironic.
func WithConnection(ctx context.Context, url string, do func(*pgx.Conn) error) error {
	c, err := Open(ctx, url)
	if err != nil {
		return err
	}
	return c.WithConnection(ctx, do)
}

// WithConnection runs work of any length on a connection of its own.
func (c *Connector) WithConnection(ctx context.Context, do func(*pgx.Conn) error) error {
	conn, err := c.Connect(ctx, longWorkLimits)
	if err != nil {
		return err
	}
	defer HangUp(ctx, conn)
	return c.supervise(ctx, conn, func() error { return do(conn) })
}

// longWork is work that may take any time.
type longWork struct {
	// The server knows its connection by the backend's process id, or else by the application's name.
	backend int
	name    string

	quietFor func() time.Duration
	cut      func()
}

// supervise is superviseWork for all that work does on conn.
func (c *Connector) supervise(ctx context.Context, conn *pgx.Conn, work func() error) error {
	backend, err := backendOf(ctx, conn)
	if err != nil {
		return err
	}
	socket := socketOf(conn.PgConn())
	return c.superviseWork(ctx,
		longWork{backend: backend, quietFor: socket.active.age, cut: func() { _ = socket.Close() }}, work)
}

// superviseWork is the deadline of long work. Whenever that has been quiet for a while, a second connection asks
// whether the server is still at it. If not, the work is cut.
func (c *Connector) superviseWork(ctx context.Context, watched longWork, work func() error) error {
	silence := longWorkLimits.Silence
	supervising, stop := context.WithCancel(ctx)
	verdict := make(chan error, 1)
	go func() {
		defer close(verdict)
		for sleep.For(supervising, silence/4) {
			// Twice, since a server under load may miss one question, and an answer may be on its way.
			stuck := func() bool { return watched.quietFor() >= silence && !c.isAtWork(supervising, watched) }
			if stuck() && sleep.For(supervising, silence/4) && stuck() && supervising.Err() == nil {
				verdict <- Unavailable(ErrSilent)
				watched.cut()
				return
			}
		}
	}()
	err := work()
	stop()
	if cut := <-verdict; err != nil && cut != nil {
		return cut
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// isAtWork gives a server that has no connection to spare the benefit of the doubt.
func (c *Connector) isAtWork(ctx context.Context, watched longWork) bool {
	conn, err := c.dial(ctx, longWorkLimits)
	if err != nil {
		return HasCode(err, pgerrcode.TooManyConnections)
	}
	defer HangUp(ctx, conn)
	const look = `
		SELECT EXISTS (SELECT FROM pg_stat_activity
			WHERE (pid = $1::int OR application_name = nullif($2, '')) AND pid <> pg_backend_pid()
				AND (wait_event_type IS DISTINCT FROM 'Client' OR state_change > clock_timestamp() - interval '5 s'))`
	ctx, cancel := context.WithTimeout(ctx, longWorkLimits.Silence)
	defer cancel()
	var atWork bool
	return conn.QueryRow(ctx, look, pgx.QueryExecModeExec, watched.backend, watched.name).Scan(&atWork) == nil && atWork
}

// backendOf returns the id of the server's process. A pooler gives another at the login.
func backendOf(ctx context.Context, conn *pgx.Conn) (int, error) {
	pid, err := ask(ctx, conn, `SELECT pg_backend_pid()`)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(pid)
}

// ask returns one value as text. It prepares no statement, so it works through any pooler.
func ask(ctx context.Context, conn *pgx.Conn, query string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, longWorkLimits.Silence)
	defer cancel()
	results, err := conn.PgConn().Exec(ctx, query).ReadAll()
	if err != nil {
		return "", Unavailable(err)
	}
	if len(results) != 1 || len(results[0].Rows) != 1 {
		return "", errors.New("the database gave no answer to: " + query)
	}
	return string(results[0].Rows[0][0]), nil
}

// WithHandle is WithConnection for a library that needs database/sql.
func (c *Connector) WithHandle(ctx context.Context, do func(*sql.DB) error) error {
	config := c.config.ConnConfig.Copy()
	c.aim(ctx, config, longWorkLimits)
	var conn *pgx.Conn
	handle := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, made *pgx.Conn) error {
		if conn != nil {
			HangUp(ctx, made)
			return errors.New("the connection was lost") // a second would not be supervised
		}
		conn = made
		return c.prepare(ctx, conn, longWorkLimits)
	}))
	defer func() { _ = handle.Close() }()
	first, err := handle.Conn(ctx)
	if err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	}
	_ = first.Close() // it stays open in the handle
	return c.supervise(ctx, conn, func() error { return do(handle) })
}
