package db

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/db/seal"
)

// Config says where the database is and how its secrets are sealed.
type Config struct {
	URL string
	// Key may be nil; secrets are then stored as they are.
	Key *seal.Key
}

// Store is a migrated database.
type Store struct {
	connector *connector
	pool      *connection.Pool
	// renewals is pool, except in a conductor's store.
	renewals *connection.Pool
	// health is shared with the store's conductor.
	health   *health
	key      *seal.Key
	serving  servingCache
	pollEnds pollEnds
	// indexing is held while a batch of nodes goes into the search index.
	indexing sync.Mutex
	// consoleTurns has a place for each connection that consoles may use.
	consoleTurns chan struct{}
	// stopGuard is set by GuardAgainstRollback.
	stopGuard func()
}

// connector is shared by all the stores of one process.
type connector struct {
	*connection.Connector
	// guard is nil in a process that only runs a command.
	guard atomic.Pointer[rollbackGuard]
	// withholdsIdentity is set once the server has refused the functions of serverIdentity.
	withholdsIdentity atomic.Bool
}

// querier is a pool or a transaction.
type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Open connects, brings the schema up to date and checks the key.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	opened, err := connection.Open(ctx, cfg.URL)
	if err != nil {
		return nil, err
	}
	connector := &connector{Connector: opened}
	opened.Admit = connector.admit
	if err := connector.WithHandle(ctx, runMigrations); err != nil {
		return nil, err
	}
	// This waits for a rekey that is under way.
	err = connector.WithConnection(ctx, func(conn *pgx.Conn) error { return checkKey(ctx, conn, cfg.Key) })
	if err != nil {
		return nil, err
	}
	s := &Store{connector: connector, key: cfg.Key}
	if s.health, err = newHealth(connector, cfg.Key); err != nil {
		return nil, err
	}
	size := max(connector.MaxConns()-conductorShare(connector), 1)
	s.pool, err = connector.NewPool(connection.PoolConfig{
		Limits: connection.RequestLimits, Size: size, Refusal: s.health.refusal,
	})
	if err != nil {
		s.health.pool.Close()
		return nil, err
	}
	s.renewals, s.consoleTurns = s.pool, newConsoleTurns(size)
	return s, nil
}

// conductorShare is how many of the URL's pool_max_conns only a conductor may use.
func conductorShare(c *connector) int32 { return max(c.MaxConns()*3/8, 1) }

// ForConductor returns the same database on other connections, so that no client can keep a conductor from its work.
// One of them only renews leases. The caller closes the new store.
func (s *Store) ForConductor(leaseTTL time.Duration) (*Store, error) {
	limits := connection.ConductorLimits(leaseTTL)
	work, err := s.connector.NewPool(connection.PoolConfig{
		Limits: limits, Size: conductorShare(s.connector), Reserved: 2, Refusal: s.health.refusal,
	})
	if err != nil {
		return nil, err
	}
	renewals, err := s.connector.NewPool(connection.PoolConfig{
		Limits: limits, Size: 1, Reserved: 1, Refusal: s.health.refusal,
	})
	if err != nil {
		work.Close()
		return nil, err
	}
	return &Store{
		connector: s.connector, pool: work, renewals: renewals, health: s.health, key: s.key,
		consoleTurns: newConsoleTurns(work.Size),
	}, nil
}

// Close gives running statements a moment, and disconnects.
func (s *Store) Close() {
	if s.stopGuard != nil {
		s.stopGuard()
	}
	s.pool.Close()
	if s.renewals != s.pool {
		s.renewals.Close()
	} else {
		s.health.pool.Close()
	}
}

// Tx is one transaction.
type Tx struct {
	store *Store
	conn  *connection.Transaction
	now   time.Time
	// locked holds each locked node as stored, for SaveNode to tell what changed.
	locked  map[int64]*model.Node
	signals []Signal
	// events are rows of the history that are yet to be sent.
	events [][]any
	// decisive lists the nodes whose records would mislead if this transaction were lost.
	decisive []int64
}

// InTx commits what do has done, unless it fails.
func (s *Store) InTx(ctx context.Context, do func(*Tx) error) error {
	tx := &Tx{store: s, locked: map[int64]*model.Node{}}
	ended := func(err error) error { return err }
	err := s.pool.InTransaction(ctx, func(conn *connection.Transaction) (err error) {
		tx.conn = conn
		if err = do(tx); err == nil {
			err = tx.sendEvents(ctx)
		}
		if g := s.connector.guard.Load(); err == nil && g != nil && s.pool.Guarded() && conn.Begun() {
			ended = tx.mark(g)
		}
		return err
	})
	if err := ended(err); err != nil {
		return translate(err)
	}
	s.announce(ctx, tx.signals...)
	return nil
}

var errDryRun = errors.New("a dry run is rolled back")

// InTxOrDry is InTx, except that a dry run commits nothing.
func (s *Store) InTxOrDry(ctx context.Context, dry bool, do func(*Tx) error) error {
	err := s.InTx(ctx, func(tx *Tx) error {
		if err := do(tx); err != nil || !dry {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

// Now is the database's time when the transaction last locked or created a node.
func (tx *Tx) Now() time.Time { return tx.now }

func exec(ctx context.Context, q querier, sql string, args ...any) error {
	_, err := q.Exec(ctx, sql, args...)
	return translate(err)
}

// later is queue for a statement whose result is of no interest. A transaction's first one is sent at once.
func (tx *Tx) later(ctx context.Context, sql string, args ...any) error {
	if !tx.conn.Begun() {
		return exec(ctx, tx.conn, sql, args...)
	}
	_, err := tx.queue(sql, args...)
	return err
}

// queue is for a write on a locked node that no unique or foreign key can refuse. It goes to the server with the next
// statement, which gets its error. Its arguments must be values, or columns, which are encoded now.
func (tx *Tx) queue(sql string, args ...any) (_ *pgx.QueuedQuery, err error) {
	for i, arg := range args {
		if column, isColumn := arg.(driver.Valuer); isColumn {
			if args[i], err = column.Value(); err != nil {
				return nil, err
			}
		}
	}
	return tx.conn.Queue(sql, args...), nil
}

// collect runs a query and scans each of its rows.
func collect[T any](ctx context.Context, q querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, translate(err)
	}
	items, err := pgx.CollectRows(rows, scan)
	return items, translate(err)
}

// ownConnections is at least what a process opens beside those of pool_max_conns.
const ownConnections = 4

// MaxConnections is how many connections to the database a process with this store may have at once.
func (s *Store) MaxConnections() int { return int(s.connector.MaxConns()) + ownConnections }
