package connection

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

	"unironic/internal/sleep"
)

const (
	// pingAfter is how long a connection may idle and still be trusted.
	pingAfter = time.Second
	// crowdedPause is the time between attempts to connect to a server that has no connection to spare.
	crowdedPause = 100 * time.Millisecond
)

// Pool is the only way to pooled connections, and puts a deadline on all that is done with them.
type Pool struct {
	PoolConfig
	connector *Connector
	conns     *pgxpool.Pool
	// guarded means that Connector.Admit has passed the connections, all since admissions had this value.
	guarded    bool
	admissions atomic.Int64
	// cut closes every socket of the pool.
	cut context.CancelFunc
	// lockWaiters has a place for each connection that may wait for a node's lock.
	lockWaiters chan struct{}

	bursts     burstMeter
	lastAnswer moment
	// stalled is set from a timeout until the next answer, and hung from a second one.
	stalled, hung atomic.Bool
}

// PoolConfig says how large and how patient a Pool is.
type PoolConfig struct {
	Limits
	Size int32
	// Reserved connections stay open, so that they are there when the server has none to spare.
	Reserved int32
	// Refusal, if set, can keep the pool from being used.
	Refusal func() error
	// Validate is a check that each of the URL's hosts must pass, or give way to the next. The default is
	// Connector.Admit.
	Validate pgconn.ValidateConnectFunc
}

// NewPool does not wait for a connection.
func (c *Connector) NewPool(cfg PoolConfig) (*Pool, error) {
	open, cut := context.WithCancel(context.Background())
	p := &Pool{PoolConfig: cfg, connector: c, cut: cut, lockWaiters: make(chan struct{}, max(cfg.Size/3, 1))}
	config := c.config.Copy()
	config.MaxConns, config.MinIdleConns = cfg.Size, min(config.MinIdleConns, cfg.Size)
	config.MinConns = min(config.MinConns, cfg.Size)
	if cfg.Reserved > 0 {
		config.MinConns, config.MaxConnLifetime = min(cfg.Reserved, cfg.Size), 0
	}
	if p.guarded = cfg.Validate == nil; p.guarded {
		cfg.Validate = c.Admit
	}
	alsoValidate(config.ConnConfig, cfg.Validate)
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // acquire does
	config.BeforeConnect = func(_ context.Context, config *pgx.ConnConfig) error {
		c.aim(open, config, cfg.Limits)
		return nil
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if err := c.prepare(ctx, conn, cfg.Limits); err != nil {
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
func (p *Pool) Close() {
	defer time.AfterFunc(CloseTimeout, p.cut).Stop()
	p.conns.Close()
	p.cut()
}

// keepAlive keeps the server from ending reserved connections as idle. The others are closed long before that.
func (p *Pool) keepAlive(open context.Context) {
	for sleep.For(open, idleSessionLimit/3) {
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

func (p *Pool) session(conn *pgxpool.Conn) *session {
	return &session{pool: p, conn: conn, socket: socketOf(conn.Conn().PgConn())}
}

// Reset replaces every connection: the idle ones now, and the others when their statements end.
func (p *Pool) Reset() { p.conns.Reset() }

// Guarded reports whether Connector.Admit checks the pool's connections.
func (p *Pool) Guarded() bool { return p.guarded }

// QuietFor is how long none of the pool's connections has had an answer.
func (p *Pool) QuietFor() time.Duration { return p.lastAnswer.age() }

// ExpectAnswers gives the next caller time to connect, once the server is known to answer again.
func (p *Pool) ExpectAnswers() { p.hung.Store(false) }

// CheckAvailable fails unless a statement would get a connection.
func (p *Pool) CheckAvailable(ctx context.Context) error {
	if p.conns.Stat().AcquiredConns() > 0 {
		return nil
	}
	session, err := p.acquire(ctx)
	if err == nil {
		session.release()
	}
	return err
}

func (p *Pool) answered() {
	p.lastAnswer.setNow()
	p.stalled.Store(false)
	p.hung.Store(false)
}

// timedOut notes a timeout, unless other connections still get answers.
func (p *Pool) timedOut() {
	if p.lastAnswer.age() > stalledWait {
		p.hung.Store(p.stalled.Swap(true))
	}
}

// patience is how long the pool may go without an answer before a wait for a connection ends.
func (p *Pool) patience() time.Duration {
	switch {
	case p.hung.Load():
		return hungWait
	case p.stalled.Load():
		return stalledWait
	default:
		return p.Silence
	}
}

// acquire waits its turn for as long as the pool's connections get answers, up to busyWait.
func (p *Pool) acquire(ctx context.Context) (*session, error) {
	if p.Refusal != nil {
		if err := p.Refusal(); err != nil {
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
		return min(p.patience()-min(waited, p.lastAnswer.age()), stalledWait), ErrSilent
	})
	defer waiting.stop()
	for {
		conn, err := p.conns.Acquire(waiting.ctx)
		if err == nil {
			s := p.session(conn)
			s.retires = p.isSpent(s.socket)
			if s.socket.active.age() < pingAfter || s.ping(waiting.ctx) {
				return s, nil
			}
			s.release()
			continue
		}
		if p.mayGetOneBack(err) && sleep.For(waiting.ctx, crowdedPause) {
			continue
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, ctx.Err()
		}
		// A caller's own deadline says little about the database.
		if err = waiting.explain(err); ctx.Err() == nil && TroubleOf(err) == ErrSilent {
			p.timedOut()
		}
		return nil, Unavailable(err)
	}
}

// isSpent picks a connection that has served a burst of work, once that is over. Its backend keeps some 10 MiB of plans
// and catalogs, and the periodic work alone would keep it open. Reserved ones go one at a time, and never the only one.
func (p *Pool) isSpent(s *socket) bool {
	calm := p.bursts.count()
	return calm > burstTime && s.opened.age() > calm && p.Size > 1 && p.conns.Stat().TotalConns() >= p.Reserved
}

// mayGetOneBack reports whether the pool could not grow, but has connections at work. A pooler with none to spare
// keeps a new one waiting.
func (p *Pool) mayGetOneBack(err error) bool {
	stat := p.conns.Stat()
	return (HasCode(err, pgerrcode.TooManyConnections) || pgconn.Timeout(err)) && stat.AcquiredConns()+stat.IdleConns() > 0
}

// Exec is that of pgx, on a free connection.
func (p *Pool) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	s, err := p.acquire(ctx)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	defer s.release()
	return s.exec(ctx, sql, args...)
}

// Query is that of pgx, on a free connection.
func (p *Pool) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	s, err := p.acquire(ctx)
	if err != nil {
		return nil, err
	}
	return s.query(ctx, s.release, sql, args...)
}

// QueryRow is that of pgx, on a free connection.
func (p *Pool) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return firstRow(p.Query(ctx, sql, args...))
}
