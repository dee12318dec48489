package db

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"unironic/db/model"
	"unironic/db/seal"
)

const (
	defaultConnections = 16
	connectTimeout     = 5 * time.Second
	// idleTransactionLimit frees the row locks of a process that is paused or cut off.
	idleTransactionLimit = 5 * time.Second
)

// Config says where the database is and how its secrets are sealed.
type Config struct {
	URL string
	// Key may be nil; secrets are then stored as they are.
	Key *seal.Key
}

// Store is a migrated database.
type Store struct {
	pool     *pgxpool.Pool
	key      *seal.Key
	serving  servingCache
	pollEnds pollEnds
}

// querier is a pool or a transaction.
type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Open connects, brings the schema up to date and checks the key.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	poolConfig, err := parseURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	if err := migrateUp(ctx, poolConfig.ConnConfig); err != nil {
		return nil, err
	}
	poolConfig.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', $1, false),
			set_config('jit', 'off', false)`, strconv.FormatInt(idleTransactionLimit.Milliseconds(), 10))
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, poolConfig)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	store := &Store{pool: pool, key: cfg.Key}
	if err := store.checkKey(ctx); err != nil {
		pool.Close()
		return nil, err
	}
	return store, nil
}

func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(strings.TrimSpace(url))
	if err != nil {
		// pgx's message repeats the URL, and cannot hide the password of one that it cannot parse.
		return nil, errors.New("the database URL is not valid; its form is postgres://user:password@host:5432/name, " +
			"with special characters in the password percent-encoded")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	// Each connection is a PostgreSQL process of several MiB.
	config.MaxConnIdleTime, config.HealthCheckPeriod = 20*time.Second, 10*time.Second
	return config, nil
}

// Close waits for running queries and disconnects.
func (s *Store) Close() { s.pool.Close() }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return translate(s.pool.Ping(ctx)) }

// Tx is one transaction.
type Tx struct {
	store *Store
	conn  pgx.Tx
	now   time.Time
	// locked holds each locked node as stored, for SaveNode to tell what changed.
	locked  map[int64]*model.Node
	signals []Signal
}

// InTx commits what do has done, unless it fails.
func (s *Store) InTx(ctx context.Context, do func(*Tx) error) error {
	conn, err := s.pool.Begin(ctx)
	if err != nil {
		return translate(err)
	}
	defer func() { _ = conn.Rollback(ctx) }()
	tx := &Tx{store: s, conn: conn, locked: map[int64]*model.Node{}}
	if err := do(tx); err != nil {
		return translate(err)
	}
	if err := conn.Commit(ctx); err != nil {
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

// collect runs a query and scans each of its rows.
func collect[T any](ctx context.Context, q querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, translate(err)
	}
	items, err := pgx.CollectRows(rows, scan)
	return items, translate(err)
}
