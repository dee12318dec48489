package connection

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// session is a connection on loan from a pool. Each of its statements ends when the connection falls silent.
type session struct {
	pool   *Pool
	conn   *pgxpool.Conn
	socket *socket
	// retires has the connection closed after this use.
	retires bool
	// callersTurn is set while the caller is busy with a row. That time is not the server's silence.
	callersTurn atomic.Bool
}

func (s *session) release() {
	if s.retires && !s.conn.Conn().IsClosed() {
		ctx, cancel := context.WithTimeout(context.Background(), CloseTimeout)
		defer cancel()
		_ = s.conn.Conn().Close(ctx) // It is gone either way.
		s.conn.Release()
		return
	}
	if s.conn.Conn().IsClosed() {
		// pgx goes on trying to cancel the statement for 15 s. The pool must not keep its place for that long.
		s.conn.Hijack()
	} else {
		s.conn.Release()
	}
}

func (s *session) watch(ctx context.Context) *watchdog {
	silence := s.pool.Silence
	if isLongWork(ctx) {
		silence = longSilence
	}
	s.socket.active.setNow()
	return watch(ctx, silence, func() (time.Duration, error) {
		if s.callersTurn.Load() {
			return silence, nil
		}
		return silence - s.socket.active.age(), ErrSilent
	})
}

// end stops a statement's watchdog, and makes an outage of an error that cost the connection.
func (s *session) end(statement *watchdog, err error) error {
	defer statement.stop()
	if err == nil || !s.conn.Conn().IsClosed() {
		return err
	}
	// pgx closes the connection when it cannot encode an argument in a batch. It has no type for that.
	if strings.HasPrefix(err.Error(), "error preprocessing batch (build)") {
		return err
	}
	if err = statement.explain(err); errors.Is(err, ErrSilent) {
		s.pool.timedOut()
	} else if errors.Is(statement.ctx.Err(), context.Canceled) {
		return context.Canceled
	}
	// What cut or silenced this connection, or made it read-only, has most likely done so to the others.
	s.pool.Reset()
	return Unavailable(err)
}

// ping closes a connection that does not answer soon, and replaces the others.
func (s *session) ping(ctx context.Context) bool {
	limited, cancel := context.WithTimeout(ctx, s.pool.Silence/3)
	defer cancel()
	err := s.conn.Ping(limited)
	if err != nil && ctx.Err() == nil {
		s.pool.Reset()
	}
	return err == nil
}

func (s *session) exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	statement := s.watch(ctx)
	tag, err := s.conn.Exec(statement.ctx, sql, args...)
	return tag, s.end(statement, err)
}

// query calls done when it has failed, or when its rows are closed.
func (s *session) query(ctx context.Context, done func(), sql string, args ...any) (pgx.Rows, error) {
	statement := s.watch(ctx)
	rows, err := s.conn.Query(statement.ctx, sql, args...)
	if err != nil {
		defer done()
		return nil, s.end(statement, err)
	}
	return &watchedRows{Rows: rows, session: s, statement: statement, done: done}, nil
}

func (s *session) execBatch(ctx context.Context, batch *pgx.Batch) error {
	statement := s.watch(ctx)
	return s.end(statement, s.conn.SendBatch(statement.ctx, batch).Close())
}

// queryAfter is query, with a batch before it in the same round trip.
func (s *session) queryAfter(ctx context.Context, batch *pgx.Batch, sql string, args ...any) (pgx.Rows, error) {
	before := batch.QueuedQueries
	batch.Queue(sql, args...)
	statement := s.watch(ctx)
	results := s.conn.SendBatch(statement.ctx, batch)
	var err error
	for i := 0; i < len(before) && err == nil; i++ {
		if before[i].Fn != nil {
			err = before[i].Fn(results)
		} else {
			_, err = results.Exec()
		}
	}
	var rows pgx.Rows
	if err == nil {
		rows, err = results.Query()
	}
	if err != nil {
		_ = results.Close() // It repeats the error.
		return nil, s.end(statement, err)
	}
	return &watchedRows{Rows: &lastOfBatch{Rows: rows, results: results}, session: s, statement: statement, done: func() {}}, nil
}

// lastOfBatch ends its batch when it is closed.
type lastOfBatch struct {
	pgx.Rows
	results pgx.BatchResults
	err     error
}

func (r *lastOfBatch) Close() {
	r.Rows.Close()
	r.err = r.results.Close()
}

func (r *lastOfBatch) Err() error { return cmp.Or(r.Rows.Err(), r.err) }

type watchedRows struct {
	pgx.Rows
	session   *session
	statement *watchdog
	// done is nil once the rows are closed.
	done func()
	err  error
}

func (r *watchedRows) Next() bool {
	if r.done == nil {
		return false
	}
	r.serversTurn()
	if !r.Rows.Next() {
		r.Close()
		return false
	}
	r.session.callersTurn.Store(true)
	return true
}

func (r *watchedRows) serversTurn() {
	r.session.socket.active.setNow()
	r.session.callersTurn.Store(false)
}

// Scan is watched because pgx reads the rest of the rows when it fails.
func (r *watchedRows) Scan(targets ...any) error {
	r.serversTurn()
	err := r.Rows.Scan(targets...)
	r.session.callersTurn.Store(true)
	if err != nil {
		r.Close()
	}
	return err
}

func (r *watchedRows) Close() {
	if r.done == nil {
		return
	}
	r.serversTurn()
	r.Rows.Close()
	r.err = r.session.end(r.statement, r.Rows.Err())
	r.done()
	r.done = nil
}

func (r *watchedRows) Err() error { return r.err }

// row is the answer to QueryRow.
type row struct {
	rows pgx.Rows
	err  error
}

func firstRow(rows pgx.Rows, err error) pgx.Row { return row{rows, err} }

func (r row) Scan(targets ...any) error {
	if r.err != nil {
		return r.err
	}
	defer r.rows.Close()
	if r.rows.Next() {
		if err := r.rows.Scan(targets...); err != nil {
			return err
		}
	} else if r.rows.Err() == nil {
		return pgx.ErrNoRows
	}
	r.rows.Close()
	return r.rows.Err()
}
