package dbtest

import (
	"context"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}

func TestEachTestGetsItsOwnDatabaseUntilItEnds(t *testing.T) {
	t.Parallel()
	require.NoError(t, execute(URL(t), "CREATE TABLE racks ()"))
	var ended string
	t.Run("another test", func(t *testing.T) {
		ended = URL(t)
		require.NoError(t, execute(ended, "CREATE TABLE racks ()"))
	})
	require.ErrorContains(t, execute(ended, "SELECT 1"), "does not exist")
}

func TestDisturbancesCutConnectionsAndKeepCommits(t *testing.T) {
	t.Parallel()
	server := NewServer(t)
	require.NoError(t, execute(server.URL(), "CREATE TABLE commits ()"))
	for done, disturb := range []func(){server.Restart, server.Crash, server.DropConnections} {
		conn := connect(t, server.URL())
		_, err := conn.Exec(t.Context(), "INSERT INTO commits DEFAULT VALUES")
		require.NoError(t, err)

		disturb()

		require.Error(t, conn.Ping(t.Context()))
		var commits int
		require.NoError(t, connect(t, server.URL()).QueryRow(t.Context(),
			"SELECT count(*) FROM commits").Scan(&commits))
		require.Equal(t, done+1, commits)
	}
	server.Stop()
	require.Error(t, execute(server.URL(), "SELECT 1"))
}
