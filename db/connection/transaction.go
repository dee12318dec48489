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
	pool  *Pool
	begin string
	long  bool
	begun bool
	// session is nil until something is sent.
	session *session
	// queued has the statements that have not been sent yet.
	queued pgx.Batch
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
	t.long = isLongWork(ctx)
	defer t.RollBack(ctx)
	if err := do(t); err != nil || !t.begun {
		return err
	}
	if err := t.connect(ctx); err != nil {
		return err
	}
	t.queued.Queue(`commit`).Exec(func(tag pgconn.CommandTag) error {
		if tag.String() == "ROLLBACK" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	return t.session.execBatch(ctx, t.takeQueued())
}

// Queue puts off a statement until the next one or the commit, to share its round trip. That fails if this does.
// The arguments must not change meanwhile.
func (t *Transaction) Queue(sql string, args ...any) *pgx.QueuedQuery {
	t.queueBegin()
	return t.queued.Queue(sql, args...)
}

func (t *Transaction) queueBegin() {
	if t.begun {
		return
	}
	t.begun = true
	if t.queued.Queue(t.begin); t.long {
		t.queued.Queue(`SET LOCAL lock_timeout = 0`)
	}
}

func (t *Transaction) connect(ctx context.Context) (err error) {
	if t.session == nil {
		t.session, err = t.pool.acquire(ctx)
	}
	return err
}

// RollBack gives the connection back. A later statement would begin anew.
func (t *Transaction) RollBack(ctx context.Context) {
	t.begun, t.queued = false, pgx.Batch{}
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

// Begun reports whether a statement has been run or queued.
func (t *Transaction) Begun() bool { return t.begun }

func (t *Transaction) takeQueued() *pgx.Batch {
	queued := t.queued
	t.queued = pgx.Batch{}
	return &queued
}

// open returns what must be sent together with a statement, or nil. A batch takes no options, and no text of several
// statements, which only one without arguments can be.
func (t *Transaction) open(ctx context.Context, args []any) (before *pgx.Batch, err error) {
	if err := t.connect(ctx); err != nil {
		return nil, err
	}
	t.queueBegin()
	if t.queued.Len() == 0 {
		return nil, nil
	}
	if len(args) > 0 {
		if _, isOption := args[0].(pgx.QueryExecMode); !isOption {
			return t.takeQueued(), nil
		}
	}
	return nil, t.session.execBatch(ctx, t.takeQueued())
}

// Exec is that of pgx, on the transaction's connection.
func (t *Transaction) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	batch, err := t.open(ctx, args)
	if err != nil {
		return tag, err
	}
	if batch == nil {
		return t.session.exec(ctx, sql, args...)
	}
	batch.Queue(sql, args...).Exec(func(result pgconn.CommandTag) error {
		tag = result
		return nil
	})
	err = t.session.execBatch(ctx, batch)
	return tag, err
}

// Query is that of pgx, on the transaction's connection.
func (t *Transaction) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	batch, err := t.open(ctx, args)
	if err != nil {
		return nil, err
	}
	if batch == nil {
		return t.session.query(ctx, func() {}, sql, args...)
	}
	return t.session.queryAfter(ctx, batch, sql, args...)
}

// QueryRow is that of pgx, on the transaction's connection.
func (t *Transaction) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return firstRow(t.Query(ctx, sql, args...))
}

// LockRow runs a query with a locking clause after it. If that is the transaction's first statement, only a few
// connections wait for locks at once, and the other callers wait without one. So a row that stays locked cannot use up
// the pool.
func (t *Transaction) LockRow(ctx context.Context, scan func(pgx.Row) error, query, locking string, args ...any) error {
	if t.begun || isLongWork(ctx) {
		return scan(t.QueryRow(ctx, query+locking, args...))
	}
	for giveUp := time.Now().Add(nodeLockWait); time.Now().Before(giveUp); {
		if err := scan(t.QueryRow(ctx, query+locking+` SKIP LOCKED`, args...)); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		// A row that is missing need not wait behind those that are locked.
		if err := t.QueryRow(ctx, `SELECT FROM (`+query+`) found`, args...).Scan(); err != nil {
			return err
		}
		t.RollBack(ctx)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockRecheck):
		case t.pool.lockWaiters <- struct{}{}:
			err := scan(t.QueryRow(ctx, query+locking, args...))
			<-t.pool.lockWaiters
			if !HasCode(err, pgerrcode.LockNotAvailable) {
				return err
			}
			t.RollBack(ctx)
		}
	}
	return Unavailable(ErrLocked)
}
