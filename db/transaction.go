package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// nodeLockWait outlasts the locks of a process that is paused or cut off.
	nodeLockWait = 6 * time.Second
	lockRecheck  = 100 * time.Millisecond
)

// transaction takes its connection, and begins, at its first statement.
type transaction struct {
	pool    *pool
	begin   string
	session *session
}

// inTransaction commits what do has done, unless it fails.
func (p *pool) inTransaction(ctx context.Context, do func(*transaction) error) error {
	return (&transaction{pool: p, begin: `begin`}).run(ctx, do)
}

// inSnapshot lets do read one moment of the database.
func (p *pool) inSnapshot(ctx context.Context, do func(*transaction) error) error {
	return (&transaction{pool: p, begin: `begin isolation level repeatable read read only`}).run(ctx, do)
}

func (t *transaction) run(ctx context.Context, do func(*transaction) error) error {
	if isLongWork(ctx) {
		t.begin += `; SET LOCAL lock_timeout = 0`
	}
	defer t.rollBack(ctx)
	if err := do(t); err != nil || t.session == nil {
		return err
	}
	tag, err := t.session.exec(ctx, `commit`)
	if err == nil && tag.String() == "ROLLBACK" {
		return pgx.ErrTxCommitRollback
	}
	return err
}

// rollBack gives the connection back. A later statement would begin anew.
func (t *transaction) rollBack(ctx context.Context) {
	if t.session == nil {
		return
	}
	if conn := t.session.conn.Conn(); !conn.IsClosed() && conn.PgConn().TxStatus() != 'I' {
		// A caller that has given up should not cost the connection.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.pool.silence/3)
		defer cancel()
		_, _ = t.session.exec(ctx, `rollback`) // if this fails, the connection is closed
	}
	t.session.release()
	t.session = nil
}

func (t *transaction) open(ctx context.Context) error {
	if t.session != nil {
		return nil
	}
	session, err := t.pool.acquire(ctx)
	if err != nil {
		return err
	}
	if _, err := session.exec(ctx, t.begin); err != nil {
		session.release()
		return err
	}
	t.session = session
	return nil
}

func (t *transaction) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if err := t.open(ctx); err != nil {
		return pgconn.CommandTag{}, err
	}
	return t.session.exec(ctx, sql, args...)
}

func (t *transaction) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := t.open(ctx); err != nil {
		return nil, err
	}
	return t.session.query(ctx, func() {}, sql, args...)
}

func (t *transaction) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return firstRow(t.Query(ctx, sql, args...))
}

// lockRow runs a query that ends in a locking clause. If that is the transaction's first statement, only a few
// connections wait for locks at once, and the other callers wait without one. So a row that stays locked cannot use up
// the pool.
func (t *transaction) lockRow(ctx context.Context, scan func(pgx.Row) error, query string, args ...any) error {
	if t.session != nil || isLongWork(ctx) {
		return scan(t.QueryRow(ctx, query, args...))
	}
	for giveUp := time.Now().Add(nodeLockWait); time.Now().Before(giveUp); {
		if err := scan(t.QueryRow(ctx, query+` SKIP LOCKED`, args...)); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		t.rollBack(ctx)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockRecheck):
		case t.pool.lockWaiters <- struct{}{}:
			err := scan(t.QueryRow(ctx, query, args...))
			<-t.pool.lockWaiters
			if !hasCode(err, pgerrcode.LockNotAvailable) {
				return err
			}
			t.rollBack(ctx)
		}
	}
	return unavailable(errLocked)
}
