package connection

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

// Transaction takes its connection, and begins, at its first statement.
type Transaction struct {
	pool    *Pool
	begin   string
	session *session
}

// InTransaction commits what do has done, unless it fails.
func (p *Pool) InTransaction(ctx context.Context, do func(*Transaction) error) error {
	return (&Transaction{pool: p, begin: `begin`}).run(ctx, do)
}

// InSnapshot lets do read one moment of the database.
func (p *Pool) InSnapshot(ctx context.Context, do func(*Transaction) error) error {
	return (&Transaction{pool: p, begin: `begin isolation level repeatable read read only`}).run(ctx, do)
}

func (t *Transaction) run(ctx context.Context, do func(*Transaction) error) error {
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
func (t *Transaction) rollBack(ctx context.Context) {
	if t.session == nil {
		return
	}
	if conn := t.session.conn.Conn(); !conn.IsClosed() && conn.PgConn().TxStatus() != 'I' {
		// A caller that has given up should not cost the connection.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.pool.Silence/3)
		defer cancel()
		_, _ = t.session.exec(ctx, `rollback`) // if this fails, the connection is closed
	}
	t.session.release()
	t.session = nil
}

// Begun reports whether a statement has been run.
func (t *Transaction) Begun() bool { return t.session != nil }

func (t *Transaction) open(ctx context.Context) error {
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

// Exec is that of pgx, on the transaction's connection.
func (t *Transaction) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if err := t.open(ctx); err != nil {
		return pgconn.CommandTag{}, err
	}
	return t.session.exec(ctx, sql, args...)
}

// Query is that of pgx, on the transaction's connection.
func (t *Transaction) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := t.open(ctx); err != nil {
		return nil, err
	}
	return t.session.query(ctx, func() {}, sql, args...)
}

// QueryRow is that of pgx, on the transaction's connection.
func (t *Transaction) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return firstRow(t.Query(ctx, sql, args...))
}

// LockRow runs a query that ends in a locking clause. If that is the transaction's first statement, only a few
// connections wait for locks at once, and the other callers wait without one. So a row that stays locked cannot use up
// the pool.
func (t *Transaction) LockRow(ctx context.Context, scan func(pgx.Row) error, query string, args ...any) error {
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
			if !HasCode(err, pgerrcode.LockNotAvailable) {
				return err
			}
			t.rollBack(ctx)
		}
	}
	return Unavailable(ErrLocked)
}
