package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const stopTimeout = 20 * time.Second

// stopSignals are PostgreSQL's fast and immediate shutdowns, and then force.
// None of them loses a committed transaction.
var stopSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL}

// launch starts the postmaster and waits until it accepts connections.
func (s *Server) launch(ctx context.Context) (*process, error) {
	postmaster, err := s.spawnPostmaster(ctx)
	if err == nil {
		err = s.awaitReady(ctx, postmaster)
	}
	if err != nil {
		return nil, fmt.Errorf("start the private PostgreSQL in %s: %w", s.folder.clusterPath(), s.folder.blameDisk(err))
	}
	s.pid.Store(int64(postmaster.cmd.Process.Pid))
	return postmaster, nil
}

func (s *Server) spawnPostmaster(ctx context.Context) (*process, error) {
	cluster, err := os.Open(s.folder.clusterPath())
	if err != nil {
		return nil, err
	}
	defer cluster.Close() // The postmaster inherits the lock.
	marker, err := clusterMarker(cluster)
	if err != nil {
		return nil, err
	}
	if err := s.stopOrphan(ctx, cluster, marker); err != nil {
		return nil, err
	}
	if err := s.folder.removeStaleLockFiles(); err != nil {
		return nil, err
	}
	// A copy or a container's volume may have widened the permissions, and PostgreSQL would refuse to start.
	if err := cluster.Chmod(0o700); err != nil {
		return nil, err
	}
	args := []string{"-D", inheritedPath(0, cluster), "-c", marker}
	for _, setting := range append(s.settings(), s.folder.smallDiskSettings()...) {
		args = append(args, "-c", setting)
	}
	return s.spawn("postgres", args, []*os.File{cluster, s.folder.sockets}, syscall.SIGINT)
}

// settings override the cluster's postgresql.conf, where the rest can be tuned.
func (s *Server) settings() []string {
	// Every connection allowed takes shared memory. Only tests put many stores on one server.
	durable, connections := "on", "80"
	if s.config.Disposable {
		durable, connections = "off", "300"
	}
	return []string{
		"listen_addresses=",
		"port=" + port,
		`unix_socket_directories="` + strings.ReplaceAll(inheritedPath(1, s.folder.sockets), `"`, `""`) + `"`,
		"unix_socket_permissions=0700",
		"fsync=" + durable,
		"full_page_writes=" + durable,
		"synchronous_commit=on",
		"max_connections=" + connections,
		"wal_buffers=1MB", // our transactions are small
		"max_logical_replication_workers=0",
		"jit=off", // compiling costs more than any of our queries
		// Keep statements and their errors out of the log, since they can quote secrets. The client still gets the
		// error.
		"log_min_messages=log",
		"log_min_error_statement=panic",
		"log_error_verbosity=terse",
		"log_line_prefix=",
		"lc_messages=C", // readOutput looks for words
		"logging_collector=off",
	}
}

// awaitReady has no timeout, because crash recovery can take any time.
func (s *Server) awaitReady(ctx context.Context, postmaster *process) error {
	for {
		if pid, ready := s.folder.readPIDFile(); ready && pid == postmaster.cmd.Process.Pid {
			return nil
		}
		select {
		case <-postmaster.exited:
			return postmaster.failure()
		case <-ctx.Done():
			_ = shutDown(postmaster)
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func shutDown(postmaster *process) error {
	for _, signal := range stopSignals {
		_ = postmaster.cmd.Process.Signal(signal) // fails only if it has already gone
		select {
		case <-postmaster.exited:
			return nil
		case <-time.After(stopTimeout):
		}
	}
	return fmt.Errorf("the private PostgreSQL (process %d) does not stop: check its disk", postmaster.cmd.Process.Pid)
}

func (f *folder) pidFile() string { return filepath.Join(f.clusterPath(), "postmaster.pid") }

// readPIDFile returns 0 if the file is missing or names no process.
func (f *folder) readPIDFile() (pid int, ready bool) {
	const statusLine = 7
	text, _ := os.ReadFile(f.pidFile())
	lines := strings.Split(string(text), "\n")
	pid, _ = strconv.Atoi(lines[0])
	return pid, len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}
