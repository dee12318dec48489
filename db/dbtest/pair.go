package dbtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Pair is a primary with a streaming replica, each behind a Proxy. Call its methods from the test's goroutine.
type Pair struct {
	t                testing.TB
	url              string
	primary, replica *member
}

type member struct {
	*Server
	// The replica reads from this server through stream.
	clients, stream *Proxy
}

// NewPair starts both servers with an empty database, until the test ends. Replication is asynchronous.
func NewPair(t testing.TB) *Pair {
	t.Helper()
	return newPair(newStoppedServer(t), newStoppedServer(t))
}

// NewPairOnSmallDisks is NewPair with a Disk for each server.
func NewPairOnSmallDisks(t testing.TB) *Pair {
	t.Helper()
	onDisk := func() *Server {
		disk := SmallDisk(t, 768<<20)
		s := &Server{t: t, dir: disk.Dir, disk: disk}
		t.Cleanup(s.Stop)
		return s
	}
	return newPair(onDisk(), onDisk())
}

func newPair(primary, replica *Server) *Pair {
	t := primary.t
	t.Helper()
	primary.Start()
	primary.Set("wal_keep_size", "64MB") // A former primary reads on from where it stopped.
	p := &Pair{t: t, primary: newMember(primary)}
	p.clone(replica)
	p.replica = newMember(replica)
	p.url = p.primary.clients.urlAt(p.primary.clients.Address() + "," + p.replica.clients.Address())
	p.AwaitReplica()
	return p
}

func newMember(server *Server) *member {
	return &member{Server: server, clients: NewProxy(server.t, server.url), stream: NewProxy(server.t, server.url)}
}

// URL names both servers, the first primary first.
func (p *Pair) URL() string { return p.url }

// Primary is the server that takes writes now.
func (p *Pair) Primary() *Server { return p.primary.Server }

// FillDisk fills the disk of a primary from NewPairOnSmallDisks. PostgreSQL may crash of that, so makeRoom waits for it.
func (p *Pair) FillDisk() (makeRoom func()) {
	p.t.Helper()
	p.primary.disk.Fill(0)
	return func() {
		p.primary.disk.Unfill()
		p.primary.await("SELECT 'true'")
	}
}

// Proxy is how clients of URL reach the primary.
func (p *Pair) Proxy() *Proxy { return p.primary.clients }

// AwaitReplica returns once the replica has all that the primary has committed so far.
func (p *Pair) AwaitReplica() {
	p.t.Helper()
	position := p.primary.ask("SELECT pg_current_wal_flush_lsn()::text")
	p.primary.await("SELECT EXISTS (SELECT FROM pg_stat_replication WHERE flush_lsn >= '" + position + "')::text")
}

// Synchronize makes each commit wait for the replica.
func (p *Pair) Synchronize() {
	p.t.Helper()
	p.primary.Set("synchronous_standby_names", "*")
	p.primary.await("SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')::text")
}

// FallBehind lets the replica catch up, and then gives it nothing more. A Failover then loses what follows.
func (p *Pair) FallBehind() {
	p.t.Helper()
	p.AwaitReplica()
	p.primary.stream.Cut()
}

// Switchover swaps the servers' roles without losing a commit. The old primary is back, as the replica, before the
// new one takes writes, so clients that reconnect find a read-only server first.
func (p *Pair) Switchover() {
	p.t.Helper()
	p.AwaitReplica()
	p.primary.Stop() // A clean stop sends the replica everything.
	p.primary, p.replica = p.replica, p.primary
	p.follow(p.replica.Server)
	p.promote()
	p.AwaitReplica()
}

// Failover loses the primary without warning, and promotes the replica with what it has. The old primary is then
// made anew, as the replica.
func (p *Pair) Failover() {
	p.t.Helper()
	old := p.primary
	old.clients.Cut()
	// As on a healthy network, what was sent arrives.
	old.await(`SELECT (NOT EXISTS (SELECT FROM pg_stat_activity
			WHERE backend_type = 'client backend' AND pid <> pg_backend_pid())
		AND NOT EXISTS (SELECT FROM pg_stat_replication WHERE flush_lsn < pg_current_wal_flush_lsn()))::text`)
	old.stream.Cut()
	old.Stop()
	p.primary, p.replica = p.replica, old
	p.promote()
	p.clone(old.Server)
	old.clients.Mend()
	old.stream.Mend()
	p.AwaitReplica()
}

// FailoverUnfenced promotes the replica while the old primary is only out of reach. It returns the proxy of that
// server, which still takes writes once the proxy is mended. The pair has no replica afterwards.
func (p *Pair) FailoverUnfenced() *Proxy {
	p.t.Helper()
	old := p.primary
	old.clients.Cut()
	p.FallBehind()
	p.primary, p.replica = p.replica, nil
	p.promote()
	return old.clients
}

func (p *Pair) promote() {
	p.t.Helper()
	require.Equal(p.t, "true", p.primary.ask("SELECT pg_promote(wait_seconds => 100)::text"))
}

// clone makes a stopped server a replica from a fresh copy of the primary.
func (p *Pair) clone(replica *Server) {
	p.t.Helper()
	require.NoError(p.t, os.RemoveAll(replica.cluster()))
	require.NoError(p.t, os.MkdirAll(filepath.Dir(replica.cluster()), 0o700))
	output, err := exec.CommandContext(p.t.Context(), "pg_basebackup", "--dbname", p.primary.url,
		"--pgdata", replica.cluster(), "--checkpoint", "fast", "--no-sync").CombinedOutput()
	require.NoError(p.t, err, "pg_basebackup: %s", output)
	p.follow(replica)
}

// follow starts a stopped server as a replica of the primary.
func (p *Pair) follow(replica *Server) {
	p.t.Helper()
	require.NoError(p.t, os.WriteFile(filepath.Join(replica.cluster(), "standby.signal"), nil, 0o600))
	settings := fmt.Sprintf("primary_conninfo = '%s'\nwal_retrieve_retry_interval = 100ms\nwal_keep_size = 64MB\n",
		p.primary.stream.URL())
	require.NoError(p.t, os.WriteFile(filepath.Join(replica.cluster(), "postgresql.auto.conf"), []byte(settings), 0o600))
	// The server's account must be able to read the new file.
	require.NoError(p.t, os.Chmod(filepath.Join(replica.cluster(), "standby.signal"), 0o666)) //nolint:gosec // empty
	replica.Start()
}

func (s *Server) cluster() string { return filepath.Join(s.dir, "postgres", "data") }

// Set changes one of the server's settings that need no restart.
func (s *Server) Set(name, value string) {
	s.t.Helper()
	require.NoError(s.t, execute(s.url, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value)))
	require.NoError(s.t, execute(s.url, "SELECT pg_reload_conf()"))
}

// ask runs a query that gives one text.
func (s *Server) ask(query string) string {
	s.t.Helper()
	answer, err := s.try(query)
	require.NoError(s.t, err)
	return answer
}

func (s *Server) try(query string) (answer string, err error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), serverTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, query).Scan(&answer)
	return answer, err
}

// await repeats a query until it gives "true".
func (s *Server) await(query string) {
	s.t.Helper()
	for deadline := time.Now().Add(serverTimeout); ; <-time.After(50 * time.Millisecond) {
		answer, err := s.try(query)
		if answer == "true" {
			return
		}
		require.True(s.t, time.Now().Before(deadline), "never true: %s: %v", query, err)
	}
}
