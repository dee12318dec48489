package connection

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

var errSharedSessions = errors.New("the database is behind a pooler in transaction or statement mode, and unironic " +
	"needs a session of its own on each connection: " +
	"set PgBouncer's pool_mode to session, or connect to PostgreSQL directly")

// Open refuses a server that unironic cannot work with.
func Open(ctx context.Context, url string) (*Connector, error) {
	c, err := newConnector(url)
	if err != nil {
		return nil, err
	}
	encoding, err := c.examine(ctx)
	if err == nil && encoding != "UTF8" {
		err = fmt.Errorf("the database's encoding is %s, and unironic needs UTF8: make one with "+
			"CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0, and move any data with backup and restore", encoding)
	}
	return c, err
}

// examine refuses a pooler that shares sessions, and returns the database's encoding.
func (c *Connector) examine(ctx context.Context) (encoding string, err error) {
	conn, err := c.dial(ctx, longWorkLimits)
	if err != nil {
		return "", err
	}
	defer HangUp(ctx, conn)
	backend, err := backendOf(ctx, conn)
	if err == nil && backend != int(conn.PgConn().PID()) {
		err = c.checkPooler(ctx, conn, backend)
	}
	if err != nil {
		return "", err
	}
	return ask(ctx, conn, `SHOW server_encoding`)
}

// checkPooler has two clients ask in turn which backend serves them. In session mode each keeps its own. Otherwise an
// idle pooler gives both the same one, and a busy one changes them.
func (c *Connector) checkPooler(ctx context.Context, first *pgx.Conn, firstBackend int) error {
	second, err := c.dial(ctx, longWorkLimits)
	if err != nil {
		return fmt.Errorf("the database's pooler gives no second connection; its pool may be too small: %w", err)
	}
	defer HangUp(ctx, second)
	secondBackend, err := backendOf(ctx, second)
	if err != nil {
		return err
	} else if secondBackend == firstBackend {
		return errSharedSessions
	}
	own := map[*pgx.Conn]int{first: firstBackend, second: secondBackend}
	for _, conn := range slices.Repeat([]*pgx.Conn{first, first, second, second}, 4) {
		if backend, err := backendOf(ctx, conn); err != nil {
			return err
		} else if backend != own[conn] {
			return errSharedSessions
		}
	}
	return nil
}
