package dbtest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"unironic/db"
)

// clockSchema shadows PostgreSQL's two clock functions, so the product's SQL runs unchanged. It must exist before the
// migrations run, because a column's default binds its function once.
const clockSchema = `
	CREATE SCHEMA test_clock;
	CREATE TABLE test_clock.reading AS SELECT ` + clockStart + ` AS at;
	CREATE FUNCTION test_clock.now() RETURNS timestamptz STABLE LANGUAGE sql AS 'SELECT at FROM test_clock.reading';
	CREATE FUNCTION test_clock.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS 'SELECT test_clock.now()'`

const (
	clockStart = `timestamptz '2030-01-01 00:00:00Z'`
	// clockSearchPath names pg_catalog, which would otherwise be searched first.
	clockSearchPath = "&search_path=public,test_clock,pg_catalog"
	clockTemplate   = "with_clock"
)

// makeClockTemplate migrates once, since copying a database is cheaper.
var makeClockTemplate = sync.OnceValue(func() error {
	if err := execute(shared.server.URL(), "CREATE DATABASE "+clockTemplate); err != nil {
		return err
	}
	if err := execute(urlOf(clockTemplate), clockSchema); err != nil {
		return err
	}
	return db.Migrate(context.Background(), urlOf(clockTemplate)+clockSearchPath)
})

// Clock is the time of one test's database, and of the conductors that are given it. It stands still until the test
// advances it, so a busy machine changes no outcome. It is safe for concurrent use.
type Clock struct {
	t    testing.TB
	conn *pgx.Conn

	mutex  sync.Mutex
	now    time.Time
	timers []timer
}

type timer struct {
	at    time.Time
	fired chan time.Time
}

// New opens a migrated database whose time is the returned clock's. It is emptied when the test ends, and used
// again, so a test that changes the schema must use URL.
func New(t testing.TB) (*db.Store, *Clock) {
	t.Helper()
	requireServer(t)
	require.NoError(t, makeClockTemplate())
	url := idleDatabase(t)
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() {
		defer conn.Close(context.Background())
		_, err := conn.Exec(context.Background(), emptyDatabase)
		require.NoError(t, err)
		idle.Lock()
		defer idle.Unlock()
		idle.urls = append(idle.urls, url)
	})
	clock := &Clock{t: t, conn: conn}
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT now()`).Scan(&clock.now))
	return Store(t, url), clock
}

// Now is the time that the database reads too.
func (c *Clock) Now() time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.now
}

// After is time.After by this clock.
func (c *Clock) After(length time.Duration) <-chan time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	fired := make(chan time.Time, 1)
	c.timers = append(c.timers, timer{c.now.Add(length), fired})
	c.fireDueTimers()
	return fired
}

// Advance moves the time on, in whole microseconds as PostgreSQL keeps it, and fires the timers that fall due.
func (c *Clock) Advance(length time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.now = c.now.Add(length).Truncate(time.Microsecond)
	if _, err := c.conn.Exec(context.Background(), `UPDATE test_clock.reading SET at = $1`, c.now); err != nil {
		c.t.Errorf("advance the database's clock: %v", err)
	}
	c.fireDueTimers()
}

// HasTimer reports whether something waits for the moment that is length from now. A test advances the clock once the
// code under test has come to its pause.
func (c *Clock) HasTimer(length time.Duration) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.ContainsFunc(c.timers, func(t timer) bool { return t.at.Equal(c.now.Add(length)) })
}

func (c *Clock) fireDueTimers() {
	c.timers = slices.DeleteFunc(c.timers, func(t timer) bool {
		if t.at.After(c.now) {
			return false
		}
		t.fired <- c.now
		return true
	})
}
