// Package dbtest gives tests real PostgreSQL databases. Those of New have a clock that the test advances.
//
// The databases are in a container when a Docker engine answers and can supply
// the image, and otherwise in a server run from the installed binaries.
// UNIRONIC_TEST_POSTGRES_IMAGE names another image, or is "none".
//
// No test sees another's data, and no process, container or folder outlives the
// test binary, even if that panics or is killed.
package dbtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"unironic/db/local"
)

const serverTimeout = 2 * time.Minute

// sharedServer is a containerServer or a local.Server.
type sharedServer interface {
	URL() string
	Stop() error
}

// shared is the test binary's one server, started when first needed.
var shared struct {
	managed   bool // Main is running, and will stop it
	once      sync.Once
	scratch   *scratchDir
	server    sharedServer
	err       error
	databases atomic.Int64
}

// Main runs the tests and then stops the server behind URL:
//
//	func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }
func Main(m *testing.M) int {
	shared.managed = true
	code := m.Run()
	var err error
	if shared.server != nil {
		err = shared.server.Stop()
	}
	if shared.scratch != nil {
		err = errors.Join(err, shared.scratch.remove())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dbtest:", err)
		return 1
	}
	return code
}

// URL makes an empty database, which is dropped when the test ends. Commits
// are not flushed to disk; NewServer's are.
func URL(t testing.TB) string {
	t.Helper()
	requireServer(t)
	name := createDatabase(t, "template1")
	t.Cleanup(func() { require.NoError(t, execute(shared.server.URL(), "DROP DATABASE "+name+" WITH (FORCE)")) })
	return urlOf(name)
}

func requireServer(t testing.TB) {
	t.Helper()
	require.True(t, shared.managed, "dbtest needs a TestMain that calls dbtest.Main")
	shared.once.Do(func() { shared.server, shared.err = startShared() })
	require.NoError(t, shared.err)
}

func createDatabase(t testing.TB, template string) (name string) {
	t.Helper()
	name = fmt.Sprintf("test_%d", shared.databases.Add(1))
	require.NoError(t, execute(shared.server.URL(), "CREATE DATABASE "+name+" TEMPLATE "+template))
	return name
}

func urlOf(database string) string {
	return strings.Replace(shared.server.URL(), "/postgres?", "/"+database+"?", 1)
}

func startShared() (sharedServer, error) {
	contained, err := startContainer()
	if err == nil {
		return contained, nil
	}
	if !errors.Is(err, errNoEngine) {
		fmt.Fprintln(os.Stderr, "dbtest: using the installed PostgreSQL, since Docker cannot run", err)
	}
	if shared.scratch, err = newScratchDir(); err != nil {
		return nil, err
	}
	installed, err := start(shared.scratch.path, true)
	if err != nil {
		return nil, err
	}
	return installed, nil
}

func start(dir string, disposable bool) (*local.Server, error) {
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	return local.Start(ctx, local.Config{Dir: dir, Log: zerolog.Nop(), Disposable: disposable})
}

// execute has its own context because a test's ends before its cleanups run.
func execute(url, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
