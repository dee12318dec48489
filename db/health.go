package db

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/singleflight"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/db/seal"
)

const (
	// CheckInterval is how often a running process must call Check.
	CheckInterval = 2 * time.Second
	// checkTimeout is shorter than a probe's own, so that a database that hangs gets a 503 and not silence.
	checkTimeout = 3 * time.Second
	// diskFullTime is how long a full disk is believed before it is tried again.
	diskFullTime = 5 * time.Second

	isReadOnly = `current_setting('transaction_read_only')::boolean`
)

// health checks the database on a connection of its own, so that a busy process is not taken for a broken one.
type health struct {
	connector *connector
	pool      *connection.Pool
	key       *seal.Key
	version   int
	checks    singleflight.Group
	// unusable is set while the schema is missing or older than ours, a restore is unfinished, or the key is wrong.
	unusable atomic.Pointer[error]
	// newerSchema and silent are as the last check found them.
	newerSchema, silent atomic.Bool
}

func newHealth(c *connector, key *seal.Key) (*health, error) {
	version, err := schemaVersion()
	if err != nil {
		return nil, err
	}
	pool, err := c.NewPool(connection.PoolConfig{
		Limits: connection.LimitsOf(checkTimeout), Size: 1, Reserved: 1, Validate: anyServer,
	})
	return &health{connector: c, pool: pool, key: key, version: version}, err
}

func anyServer(context.Context, *pgconn.PgConn) error { return nil }

// refusal keeps all work away from a schema that is not ours.
func (h *health) refusal() error {
	if err := h.unusable.Load(); err != nil {
		return *err
	}
	return nil
}

// NeedsRestart returns what Check last found that only a start mends, such as a missing schema.
func (s *Store) NeedsRestart() error { return s.health.refusal() }

// HasNewerSchema reports whether Check has found a later release's schema. Migrations only add, so work goes on.
func (s *Store) HasNewerSchema() bool { return s.health.newerSchema.Load() }

// Hanging returns an Unavailable refusal while neither Check nor any request gets an answer. It does not wait.
func (s *Store) Hanging() error {
	if s.health.silent.Load() && s.pool.QuietFor() > checkTimeout {
		return connection.Unavailable(connection.ErrSilent)
	}
	return nil
}

// Check returns an Unavailable refusal unless the database answers, takes writes, has this release's schema or a newer
// one, and is opened by our key. For the last, the error is also a seal.ErrWrongKey.
func (s *Store) Check(ctx context.Context) error {
	checked := s.health.checks.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
		defer cancel()
		err := s.health.check(ctx)
		s.health.silent.Store(errors.Is(err, connection.ErrSilent))
		if errors.Is(err, connection.ErrReadOnly) {
			// Connections that only read would stay on this server for good.
			s.health.pool.Reset()
			s.pool.Reset()
		} else if err == nil {
			s.pool.ExpectAnswers()
		}
		return nil, err
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-checked:
		return result.Err
	}
}

// Ready is Check, and also makes sure that commits go through and that a request would get a connection.
func (s *Store) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if err := s.Check(ctx); err != nil {
		return translate(err)
	}
	if err := s.connector.lastCommit(); err != nil {
		return connection.Unavailable(err)
	}
	return s.pool.CheckAvailable(ctx)
}

func (h *health) check(ctx context.Context) error {
	const look = `
		SELECT ` + isReadOnly + `, (SELECT coalesce(max(version), 0) FROM schema_migrations),
			num_nulls(to_regclass('nodes'), to_regclass('node_work'), to_regclass('conductors'), to_regclass('key_check')),
			to_regclass('restored_from_backup') IS NOT NULL`
	var readOnly, restored bool
	var version, missing int
	err := translate(h.pool.QueryRow(ctx, look).Scan(&readOnly, &version, &missing, &restored))
	switch {
	case err != nil && !errors.Is(err, connection.ErrNoTables):
		return err
	case readOnly:
		return connection.Unavailable(connection.ErrReadOnly)
	case err != nil || missing > 0 || version == 0:
		return h.setUnusable(model.Refuse(model.Unavailable, "The database is unavailable: %s. "+
			"Restore a backup, or restart unironic to begin with no nodes.", connection.ErrNoTables))
	case version < h.version:
		return h.setUnusable(model.Refuse(model.Unavailable, "The database is unavailable: its schema is of version %d, "+
			"and this release needs %d. Restart unironic, or run unironic migrate.", version, h.version))
	case restored:
		return h.setUnusable(model.Refuse(model.Unavailable,
			"The database is unavailable: a backup has been loaded into it. Restart unironic to finish the restore."))
	}
	err = checkKey(ctx, h.pool, h.key)
	if errors.Is(err, seal.ErrWrongKey) {
		return h.setUnusable(wrongKeyOutage{err})
	} else if err != nil {
		return connection.Unavailable(err)
	}
	h.unusable.Store(nil)
	h.newerSchema.Store(version > h.version)
	return h.checkRoom(ctx)
}

func (h *health) setUnusable(err error) error {
	h.unusable.Store(&err)
	return err
}

type wrongKeyOutage struct{ error }

func (w wrongKeyOutage) Unwrap() []error {
	return []error{
		w.error, model.Refuse(model.Unavailable, "The database is unavailable: it is encrypted with another key."),
	}
}

// checkRoom fails from the server's saying that its disk is full until a table can grow again.
func (h *health) checkRoom(ctx context.Context) error {
	fullAt := h.connector.DiskFullAt.Load()
	if fullAt == nil {
		return nil
	} else if time.Since(*fullAt) < diskFullTime {
		return connection.Unavailable(connection.ErrDiskFull)
	}
	err := h.pool.InTransaction(ctx, func(tx *connection.Transaction) error {
		const grow = `CREATE UNLOGGED TABLE room_check_%d AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)`
		if _, err := tx.Exec(ctx, fmt.Sprintf(grow, fullAt.UnixNano())); err != nil {
			return err
		}
		return errDryRun
	})
	// A user who may not create tables cannot find out.
	if !errors.Is(err, errDryRun) && !errors.Is(translate(err), connection.ErrDenied) {
		return connection.Unavailable(err)
	}
	h.connector.DiskFullAt.CompareAndSwap(fullAt, nil)
	return nil
}
