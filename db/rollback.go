package db

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"unironic/db/connection"
	"unironic/db/journal"
	"unironic/internal/sleep"
)

const (
	sightingInterval = 2 * time.Second
	reviewInterval   = 100 * time.Millisecond
	// admitWait is how long a new connection waits for a review to end.
	admitWait = time.Second
)

// RollbackConfig says how a process looks out for a database that has gone back in time.
type RollbackConfig struct {
	// Folder keeps the process's journal for the next process.
	Folder string
	Settle Settle
	Log    zerolog.Logger
}

// rollbackGuard keeps a process from working on a database that has lost commits, until that has been dealt with.
//
// Every new connection is compared with the process's journal, and refused if anything differs. The guard then reviews
// the database over a connection of its own. It does so every sightingInterval too, which tells others that this
// process is running.
type rollbackGuard struct {
	RollbackConfig

	// store has the guard's own connection.
	store    *Store
	database string
	journal  *journal.Journal
	// doubt says that a new connection or a commit was refused.
	doubt chan struct{}
	// failure is the error of the last review, if any.
	failure atomic.Pointer[error]
}

// GuardAgainstRollback returns once the database is known to be whole, or its loss has been dealt with. It then keeps
// it so until Close. Call it before the store is shared.
func (s *Store) GuardAgainstRollback(ctx context.Context, config RollbackConfig) (err error) {
	g := &rollbackGuard{RollbackConfig: config, doubt: make(chan struct{}, 1)}
	if err := s.pool.QueryRow(ctx, `SELECT id FROM lineage`).Scan(&g.database); err != nil {
		return translate(err)
	}
	if g.journal, err = journal.Open(config.Folder, g.database); err != nil {
		g.Log.Warn().Err(err).Msg("cannot keep a journal of commits in the data folder; " +
			"a database failover while this process is down may stop the work under way")
		g.journal = journal.InMemory()
	}
	g.store = &Store{connector: s.connector, key: s.key}
	g.store.pool, err = s.connector.NewPool(connection.PoolConfig{
		Limits: connection.LimitsOf(checkTimeout), Size: 1, Refusal: s.health.refusal, Validate: g.refuseFormerPrimary,
	})
	if err != nil {
		return errors.Join(err, g.journal.Close())
	}
	if err = g.review(ctx); errors.Is(err, connection.ErrUnderReview) {
		g.Log.Info().Msg("waiting for the other processes to check whether the database has lost commits")
	}
	for errors.Is(err, connection.ErrUnderReview) && sleep.For(ctx, reviewInterval) {
		err = g.review(ctx)
	}
	if err != nil {
		g.store.pool.Close()
		return errors.Join(err, g.journal.Close())
	}
	s.connector.guard.Store(g)
	s.connector.Readmit() // The first connections were opened unchecked, perhaps to a former primary.

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watching sync.WaitGroup
	watching.Go(func() { g.watch(ctx) })
	s.stopGuard = sync.OnceFunc(func() {
		cancel()
		watching.Wait()
		g.signOff(context.WithoutCancel(ctx))
	})
	return nil
}

func (g *rollbackGuard) watch(ctx context.Context) {
	for pause := sightingInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		case <-g.doubt:
			g.store.pool.Reset() // The refused connection may have reached another server than ours did.
		}
		err := g.review(ctx)
		g.failure.Store(&err)
		switch {
		case err == nil:
			pause = sightingInterval
		case errors.Is(err, connection.ErrUnderReview):
			pause = reviewInterval
		default:
			if pause != sightingInterval/4 && ctx.Err() == nil {
				g.Log.Warn().Err(err).Msg("cannot check whether the database has lost commits")
			}
			g.store.pool.Reset()
			pause = sightingInterval / 4
		}
	}
}

// lastCommit returns the error of the guard's last review. A review ends in a commit, so it fails on a server that
// answers but cannot commit, as when its synchronous standby is gone.
func (c *connector) lastCommit() error {
	g := c.guard.Load()
	if g == nil {
		return nil
	}
	// A process that has its connections can work on a server that has none to spare.
	if err := g.failure.Load(); err != nil && !errors.Is(*err, connection.ErrCrowded) {
		return *err
	}
	return nil
}

// signOff tells others not to wait for this process after a failover.
func (g *rollbackGuard) signOff(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, connection.CloseTimeout)
	defer cancel()
	// A process that stops in the middle of a review may hold the only proof of a loss.
	claims := g.journal.Read()
	found, err := g.store.connector.lineageThrough(ctx, g.store.pool, claims.Writer)
	if err == nil && found.inOrder(claims) {
		_ = exec(ctx, g.store.pool, `UPDATE writers SET stopped = true WHERE id = $1`, claims.Writer)
	}
	g.store.pool.Close()
	if err := g.journal.Close(); err != nil {
		g.Log.Warn().Err(err).Msg("cannot close the journal of commits")
	}
}

// admit fails unless a connection leads to a database that holds all that this process has committed.
func (c *connector) admit(ctx context.Context, conn *pgconn.PgConn) error {
	return c.awaitOrder(ctx, func(writer string) (lineage, error) { return c.lineageAt(ctx, conn, writer) })
}

// requireWhole is admit for the connections that are open already. A dump can be loaded without closing any.
func (s *Store) requireWhole(ctx context.Context) error {
	return s.connector.awaitOrder(ctx, func(writer string) (lineage, error) {
		return s.connector.lineageThrough(ctx, s.renewals, writer)
	})
}

func (c *connector) awaitOrder(ctx context.Context, read func(writer string) (lineage, error)) error {
	g := c.guard.Load()
	if g == nil {
		return nil
	}
	for attempt := range admitWait / reviewInterval {
		claims := g.journal.Read()
		found, err := read(claims.Writer)
		if err = cmp.Or(err, found.refuseFormerPrimary(claims)); err != nil || found.inOrder(claims) {
			return err
		}
		if attempt == 0 {
			sleep.Nudge(g.doubt)
		}
		if !sleep.For(ctx, reviewInterval) {
			break
		}
	}
	return connection.Unavailable(connection.ErrUnderReview)
}

func (g *rollbackGuard) refuseFormerPrimary(ctx context.Context, conn *pgconn.PgConn) error {
	claims := g.journal.Read()
	found, err := g.store.connector.lineageAt(ctx, conn, claims.Writer)
	return cmp.Or(err, found.refuseFormerPrimary(claims))
}

// review compares the database with the journal, and does this process's part if they differ. It returns
// errUnderReview while other processes have yet to do theirs.
func (g *rollbackGuard) review(ctx context.Context) error {
	claims := g.journal.Read()
	var sighting *journal.Sighting
	// One transaction, so that the sighting is stored on the server that was read.
	err := g.store.InTx(ctx, func(tx *Tx) error {
		found, err := g.store.connector.lineageThrough(ctx, tx.conn, claims.Writer)
		if err == nil && found.inOrder(claims) {
			sighting, err = tx.recordSighting(ctx, claims.Writer, found)
		}
		return err
	})
	if err == nil && sighting == nil {
		g.store.connector.Readmit() // The open connections were admitted before this happened.
		sighting, err = g.report(ctx, claims)
	}
	if err == nil {
		g.journal.Saw(*sighting)
	}
	return err
}

func (tx *Tx) recordSighting(ctx context.Context, writer string, found lineage) (*journal.Sighting, error) {
	const record = `
		INSERT INTO writers (id, seen_at, synchronous)
		VALUES ($1, clock_timestamp(), current_setting('synchronous_standby_names') <> ''
			AND current_setting('synchronous_commit') NOT IN ('off', 'local'))
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, synchronous = excluded.synchronous, stopped = false
		RETURNING seen_at`
	sighting := &journal.Sighting{Server: found.Server, RolledBackAt: found.RolledBackAt}
	return sighting, tx.conn.QueryRow(ctx, record, writer).Scan(&sighting.At)
}
