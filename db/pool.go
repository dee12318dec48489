package db

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// pingAfter is how long a connection may idle and still be trusted.
	pingAfter = time.Second
	// crowdedPause is the time between attempts to connect to a server that has no connection to spare.
	crowdedPause = 100 * time.Millisecond
)

// pool is the only way to pooled connections, and puts a deadline on all that is done with them.
type pool struct {
	poolConfig
	connector *connector
	conns     *pgxpool.Pool
	// guarded means that the rollback guard has admitted the connections, all since admissions had this value.
	guarded    bool
	admissions atomic.Int64
	// cut closes every socket of the pool.
	cut context.CancelFunc
	// lockWaiters has a place for each connection that may wait for a node's lock.
	lockWaiters chan struct{}

	lastAnswer moment
	// stalled is set from a timeout until the next answer, and hung from a second one.
	stalled, hung atomic.Bool
}

type poolConfig struct {
	limits
	size int32
	// reserved connections stay open, so that they are there when the server has none to spare.
	reserved int32
	// refusal, if set, can keep the pool from being used.
	refusal func() error
	// validate is a check that each of the URL's hosts must pass, or give way to the next. The default is the rollback
	// guard's.
	validate pgconn.ValidateConnectFunc
}

// newPool does not wait for a connection.
func (c *connector) newPool(cfg poolConfig) (*pool, error) {
	open, cut := context.WithCancel(context.Background())
	p := &pool{poolConfig: cfg, connector: c, cut: cut, lockWaiters: make(chan struct{}, max(cfg.size/3, 1))}
	config := c.config.Copy()
	config.MaxConns, config.MinIdleConns = cfg.size, min(config.MinIdleConns, cfg.size)
	config.MinConns = min(config.MinConns, cfg.size)
	if cfg.reserved > 0 {
		config.MinConns, config.MaxConnLifetime = min(cfg.reserved, cfg.size), 0
	}
	if p.guarded = cfg.validate == nil; p.guarded {
		cfg.validate = c.admit
	}
	alsoValidate(config.ConnConfig, cfg.validate)
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // acquire does
	config.BeforeConnect = func(_ context.Context, config *pgx.ConnConfig) error {
		c.aim(open, config, cfg.limits)
		return nil
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if err := c.prepare(ctx, conn, cfg.limits); err != nil {
			return err
		}
		// Only now: a pooler answers a login even while the server behind it hangs.
		socketOf(conn.PgConn()).pool.Store(p)
		p.answered()
		return nil
	}
	var err error
	if p.conns, err = pgxpool.NewWithConfig(open, config); err != nil {
		cut()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	if config.MinConns > 0 {
		go p.keepAlive(open)
	}
	return p, nil
}

func alsoValidate(config *pgx.ConnConfig, check pgconn.ValidateConnectFunc) {
	first := config.ValidateConnect
	config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if first != nil {
			if err := first(ctx, conn); err != nil {
				return err
			}
		}
		return check(ctx, conn)
	}
}

// Close gives running statements a moment, and disconnects.
func (p *pool) Close() {
	defer time.AfterFunc(closeTimeout, p.cut).Stop()
	p.conns.Close()
	p.cut()
}

// keepAlive keeps the server from ending reserved connections as idle. The others are closed long before that.
func (p *pool) keepAlive(open context.Context) {
	for sleep(open, idleSessionLimit/3) {
		var unused []*session
		for _, conn := range p.conns.AcquireAllIdle(open) {
			if s := p.session(conn); s.socket.active.age() > idleSessionLimit/3 {
				unused = append(unused, s)
			} else {
				s.release()
			}
		}
		for _, s := range unused {
			s.ping(open)
			s.release()
		}
	}
}

func (p *pool) session(conn *pgxpool.Conn) *session {
	return &session{pool: p, conn: conn, socket: socketOf(conn.Conn().PgConn())}
}

// Reset replaces every connection: the idle ones now, and the others when their statements end.
func (p *pool) Reset() { p.conns.Reset() }

func (p *pool) answered() {
	p.lastAnswer.setNow()
	p.stalled.Store(false)
	p.hung.Store(false)
}

// timedOut notes a timeout, unless other connections still get answers.
func (p *pool) timedOut() {
	if p.lastAnswer.age() > stalledWait {
		p.hung.Store(p.stalled.Swap(true))
	}
}

// patience is how long the pool may go without an answer before a wait for a connection ends.
func (p *pool) patience() time.Duration {
	switch {
	case p.hung.Load():
		return hungWait
	case p.stalled.Load():
		return stalledWait
	default:
		return p.silence
	}
}

// acquire waits its turn for as long as the pool's connections get answers, up to busyWait.
func (p *pool) acquire(ctx context.Context) (*session, error) {
	if p.refusal != nil {
		if err := p.refusal(); err != nil {
			return nil, err
		}
	}
	if now := p.connector.admissions.Load(); p.guarded && p.admissions.Load() != now {
		p.Reset()
		p.admissions.Store(now)
	}
	began := time.Now()
	waiting := watch(ctx, min(p.patience(), stalledWait), func() (time.Duration, error) {
		waited := time.Since(began)
		if waited >= busyWait {
			return 0, errPoolBusy
		}
		return min(p.patience()-min(waited, p.lastAnswer.age()), stalledWait), errSilent
	})
	defer waiting.stop()
	for {
		conn, err := p.conns.Acquire(waiting.ctx)
		if err == nil {
			s := p.session(conn)
			if s.socket.active.age() < pingAfter || s.ping(waiting.ctx) {
				return s, nil
			}
			s.release()
			continue
		}
		if p.mayGetOneBack(err) && sleep(waiting.ctx, crowdedPause) {
			continue
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, ctx.Err()
		}
		// A caller's own deadline says little about the database.
		if err = waiting.explain(err); ctx.Err() == nil && troubleOf(err) == errSilent {
			p.timedOut()
		}
		return nil, unavailable(err)
	}
}

// mayGetOneBack reports whether the pool could not grow, but has connections at work. A pooler with none to spare
// keeps a new one waiting.
func (p *pool) mayGetOneBack(err error) bool {
	stat := p.conns.Stat()
	return (hasCode(err, pgerrcode.TooManyConnections) || pgconn.Timeout(err)) && stat.AcquiredConns()+stat.IdleConns() > 0
}

func (p *pool) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	s, err := p.acquire(ctx)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	defer s.release()
	return s.exec(ctx, sql, args...)
}

func (p *pool) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	s, err := p.acquire(ctx)
	if err != nil {
		return nil, err
	}
	return s.query(ctx, s.release, sql, args...)
}

func (p *pool) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return firstRow(p.Query(ctx, sql, args...))
}

// sleep reports whether ctx is still alive.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
