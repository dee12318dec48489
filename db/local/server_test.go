package local

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	waitTimeout = time.Minute
	tick        = 5 * time.Millisecond
)

func start(t *testing.T, dir string) *Server {
	t.Helper()
	return startWith(t, Config{Dir: dir, Log: zerolog.Nop(), Disposable: true})
}

func startWith(t *testing.T, config Config) *Server {
	t.Helper()
	server, err := Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func refusal(t *testing.T, dir string) error {
	t.Helper()
	server, err := Start(t.Context(), Config{Dir: dir, Log: zerolog.Nop(), Disposable: true})
	if err == nil {
		_ = server.Stop()
	}
	require.Error(t, err)
	return err
}

func execute(t *testing.T, url, statement string) error {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	return err
}

func query(t *testing.T, url, statement string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	var value string
	require.NoError(t, conn.QueryRow(t.Context(), statement).Scan(&value))
	return value
}

func commitData(t *testing.T, url string) {
	t.Helper()
	require.NoError(t, execute(t, url, "CREATE TABLE racks AS SELECT 'größe' AS name"))
}

func requireData(t *testing.T, url string) {
	t.Helper()
	require.Equal(t, "größe", query(t, url, "SELECT name FROM racks"))
}

// isRunning does not count a zombie that nobody has collected.
func isRunning(t *testing.T, pid int) bool {
	t.Helper()
	return strings.Contains(strings.Join(commandLine(t.Context(), pid), " "), "postgres")
}

func TestServerIsDurablePrivateAndKeepsItsData(t *testing.T) {
	t.Parallel()
	closed := t.TempDir()
	require.NoError(t, os.Chmod(closed, 0o700))
	dir := filepath.Join(closed, "made", "if", "missing")
	server := startWith(t, Config{Dir: dir, Log: zerolog.Nop()})

	for setting, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on",
		"server_encoding": "UTF8", "listen_addresses": "",
	} {
		assert.Equal(t, want, query(t, server.URL(), "SHOW "+setting), setting)
	}
	for _, path := range []string{closed, filepath.Join(dir, "postgres")} {
		var stat syscall.Stat_t
		require.NoError(t, syscall.Stat(path, &stat))
		assert.EqualValues(t, 0o700, stat.Mode&0o777, path)
		assert.EqualValues(t, os.Geteuid(), stat.Uid, path)
	}
	commitData(t, server.URL())

	require.NoError(t, server.Stop())
	require.NoError(t, server.Stop())
	<-server.Done()
	require.False(t, isRunning(t, server.PID()))
	requireData(t, start(t, dir).URL())
}

func TestServerOutlivesTheContextOfItsStart(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	server, err := Start(ctx, Config{Dir: t.TempDir(), Log: zerolog.Nop(), Disposable: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	cancel()
	commitData(t, server.URL())
	requireData(t, server.URL())
}

func TestDataFolderMayHaveAnyName(t *testing.T) {
	t.Parallel()
	parent, err := os.MkdirTemp("/tmp", "local") //nolint:usetesting // t.TempDir is too long for a plain socket path
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(parent) })
	dir := filepath.Join(parent, `first "$name'`)
	first := start(t, dir)
	commitData(t, first.URL())
	require.NoError(t, first.Stop())
	here, err := os.Getwd()
	require.NoError(t, err)

	names := []string{"my data", "a+b&c=d%20#?", "größe", `quote"'$x`}
	if hasDescriptorPaths {
		names = append(names, "rack 1, row 2", strings.Repeat("long", 50))
	}
	for _, name := range names {
		renamed := filepath.Join(parent, name)
		require.NoError(t, os.Rename(dir, renamed))
		dir = renamed
		relative, err := filepath.Rel(here, dir)
		require.NoError(t, err)

		server := start(t, relative+"/")
		requireData(t, server.URL())
		output, err := exec.Command(filepath.Join(server.binaries.dir, "pg_isready"), "-d",
			server.URL()).CombinedOutput()
		require.NoError(t, err, "PostgreSQL's own client in %q: %s", name, output)
		require.NoError(t, server.Stop())
	}
}

func TestSecondServerIsRefusedAndDisturbsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := start(t, dir)
	conn, err := pgx.Connect(t.Context(), first.URL())
	require.NoError(t, err)
	defer conn.Close(t.Context())

	err = refusal(t, dir)

	require.ErrorIs(t, err, ErrInUse)
	require.ErrorContains(t, err, dir)
	require.NoError(t, conn.Ping(t.Context()))
}

func TestKilledPostmasterIsStartedAgain(t *testing.T) {
	t.Parallel()
	server := start(t, t.TempDir())
	commitData(t, server.URL())
	killed := server.PID()

	require.NoError(t, syscall.Kill(killed, syscall.SIGKILL))

	require.Eventually(t, func() bool { return server.PID() != killed }, waitTimeout, tick)
	requireData(t, server.URL())
}

func TestServerThatCannotStartAgainEndsWithTheCause(t *testing.T) {
	t.Parallel()
	server := start(t, t.TempDir())
	settings := filepath.Join(server.folder.clusterPath(), "postgresql.conf")
	require.NoError(t, os.WriteFile(settings, []byte("no_such_setting = 1\n"), 0o600))

	require.NoError(t, syscall.Kill(server.PID(), syscall.SIGKILL))

	<-server.Done()
	require.ErrorContains(t, server.Stop(), "no_such_setting")
}

func TestLogHoldsNoValueFromAStatement(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	server := startWith(t, Config{Dir: t.TempDir(), Log: zerolog.New(zerolog.SyncWriter(&log)), Disposable: true})
	require.ErrorContains(t, execute(t, server.URL(), "SELECT 'hunter2'::uuid"), "hunter2")
	require.NoError(t, server.Stop())
	require.Contains(t, log.String(), "ready to accept connections")
	require.NotContains(t, log.String(), "hunter2")
}

func TestOnlyOneOfSimultaneousStartsWins(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	servers := make(chan *Server, 4)
	var starts sync.WaitGroup
	for range cap(servers) {
		starts.Go(func() {
			server, err := Start(t.Context(), Config{Dir: dir, Log: zerolog.Nop(), Disposable: true})
			if err != nil {
				assert.ErrorIs(t, err, ErrInUse)
				return
			}
			t.Cleanup(func() { _ = server.Stop() })
			servers <- server
		})
	}
	starts.Wait()
	require.Len(t, servers, 1)
}

func TestUnusableFolderSaysWhatToDo(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.ErrorContains(t, refusal(t, file), "not a directory; give --data-dir a folder")
	require.ErrorContains(t, refusal(t, ""), "give --data-dir")

	damaged := t.TempDir()
	table := filepath.Join(damaged, "postgres", "data", "base")
	require.NoError(t, os.MkdirAll(table, 0o700))
	require.ErrorContains(t, refusal(t, damaged), "restore it from a backup")
	require.DirExists(t, table)

	require.NoError(t, os.WriteFile(filepath.Join(damaged, "postgres", "data", "PG_VERSION"), []byte("99\n"), 0o600))
	require.ErrorContains(t, refusal(t, damaged), "made by PostgreSQL 99, which was not found")
}
