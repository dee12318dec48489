package db

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
)

// longWorkLimits are for migrations and other commands, which wait for locks and may compute between statements.
var longWorkLimits = limits{silence: requestLimits.silence, idleTransaction: time.Minute}

// withConnection runs work of any length on a connection of its own, to a server that is fit for unironic.
func withConnection(ctx context.Context, url string, do func(*pgx.Conn) error) error {
	c, err := openConnector(ctx, url)
	if err != nil {
		return err
	}
	return c.withConnection(ctx, do)
}

func (c *connector) withConnection(ctx context.Context, do func(*pgx.Conn) error) error {
	conn, err := c.connect(ctx, longWorkLimits)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn)
	return c.supervise(ctx, conn, func() error { return do(conn) })
}

// supervise is the deadline of work that may take any time. Whenever its connection has been silent for a while, a
// second one asks whether the server is still at work for it. If not, the connection is cut.
func (c *connector) supervise(ctx context.Context, conn *pgx.Conn, work func() error) error {
	backend, err := backendOf(ctx, conn)
	if err != nil {
		return err
	}
	socket, silence := socketOf(conn.PgConn()), longWorkLimits.silence
	supervising, stop := context.WithCancel(ctx)
	verdict := make(chan error, 1)
	go func() {
		defer close(verdict)
		for sleep(supervising, silence/2) {
			// An answer may be on its way when the server is seen idle.
			if socket.active.age() >= silence && !c.isAtWork(supervising, backend) &&
				sleep(supervising, silence/4) && socket.active.age() >= silence {
				verdict <- unavailable(errSilent)
				_ = socket.Close()
				return
			}
		}
	}()
	err = work()
	stop()
	if cut := <-verdict; err != nil && cut != nil {
		return cut
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (c *connector) isAtWork(ctx context.Context, backend int) bool {
	conn, err := c.dial(ctx, longWorkLimits)
	if err != nil {
		return hasCode(err, pgerrcode.TooManyConnections)
	}
	defer hangUp(ctx, conn)
	found, err := ask(ctx, conn, fmt.Sprintf(`
		SELECT count(*) FROM pg_stat_activity WHERE pid = %d AND wait_event_type IS DISTINCT FROM 'Client'`, backend))
	return err == nil && found != "0"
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
	ctx, cancel := context.WithTimeout(ctx, longWorkLimits.silence)
	defer cancel()
	results, err := conn.PgConn().Exec(ctx, query).ReadAll()
	if err != nil {
		return "", unavailable(err)
	}
	if len(results) != 1 || len(results[0].Rows) != 1 {
		return "", errors.New("the database gave no answer to: " + query)
	}
	return string(results[0].Rows[0][0]), nil
}
