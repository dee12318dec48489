package dbtest

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/db/local"
)

// Server is a PostgreSQL of one test's own, to be disturbed. Its commits are
// durable, and it always runs from the installed binaries. Call its methods, URL
// aside, from the test's goroutine.
type Server struct {
	t       testing.TB
	dir     string
	disk    *Disk // nil on the usual file system
	url     string
	running *local.Server // nil while stopped
}

// NewServer starts a server with an empty database, until the test ends.
func NewServer(t testing.TB) *Server {
	t.Helper()
	s := newStoppedServer(t)
	s.Start()
	return s
}

func newStoppedServer(t testing.TB) *Server {
	t.Helper()
	scratch, err := newScratchDir()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, scratch.remove()) })
	s := &Server{t: t, dir: scratch.path}
	t.Cleanup(s.Stop)
	return s
}

// URL is the same for the whole test.
func (s *Server) URL() string { return s.url }

// Start returns once the server accepts connections, at once if it is running.
func (s *Server) Start() {
	s.t.Helper()
	if s.running != nil {
		return
	}
	var err error
	// A small disk is memory, so nothing is durable there anyway. A disposable server also takes more connections,
	// which leaves the test its own beside those that a silent proxy holds.
	s.running, err = start(s.dir, s.disk != nil)
	require.NoError(s.t, err)
	if s.url == "" {
		s.url = s.running.URL()
	}
}

// Stop shuts the server down cleanly, if it is running.
func (s *Server) Stop() {
	s.t.Helper()
	if s.running == nil {
		return
	}
	err := s.running.Stop()
	s.running = nil
	require.NoError(s.t, err)
}

// Restart is Stop and Start.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

// Crash kills the server and returns once it has recovered from its log.
func (s *Server) Crash() {
	s.t.Helper()
	require.NotNil(s.t, s.running, "cannot crash a stopped server")
	server, killed := s.running, s.running.PID()
	require.NoError(s.t, syscall.Kill(killed, syscall.SIGKILL))
	require.Eventually(s.t, func() bool { return server.PID() != killed },
		serverTimeout, 10*time.Millisecond, "PostgreSQL did not recover")
}

// DropConnections ends every client's connection and waits until they are gone.
func (s *Server) DropConnections() {
	s.t.Helper()
	// All are signalled before any is waited for, so that they drop together.
	require.NoError(s.t, execute(s.url, `DO $$
		DECLARE clients int[] := ARRAY(SELECT pid FROM pg_stat_activity
			WHERE backend_type = 'client backend' AND pid <> pg_backend_pid());
		BEGIN
			PERFORM pg_terminate_backend(pid) FROM unnest(clients) AS pid;
			PERFORM pg_terminate_backend(pid, 60000) FROM unnest(clients) AS pid;
		END $$`))
}
