// Package local runs a private PostgreSQL from the installed binaries, inside
// the data folder and on a Unix socket that other users cannot reach.
//
// At most one PostgreSQL runs on a data folder, and it belongs to one live process, its owner. Two file locks ensure
// that. The owner holds one. Every PostgreSQL process inherits the other, so it is released exactly when the last of
// them has exited.
//
// As in PostgreSQL's manual, the cluster is the folder of database files, and the postmaster is the server's main
// process. An orphan is a PostgreSQL whose owner has died.
package local

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"unironic/internal/sleep"
)

const (
	role = "unironic"
	port = "5432" // only names the socket: nothing listens on TCP

	restartAttempts = 5
	firstRetryDelay = 250 * time.Millisecond

	fullDiskRetryDelay = 2 * time.Second
)

// ErrInUse means that another live process runs PostgreSQL on the data folder.
var ErrInUse = errors.New("in use by another unironic")

// Config says where and how to run the server.
type Config struct {
	// Dir is the data folder, made if missing. Only Dir/postgres is used.
	Dir string
	Log zerolog.Logger
	// Disposable turns fsync off. A power cut may then destroy the database.
	Disposable bool
}

// Server is a running private PostgreSQL, which is started again if it dies.
type Server struct {
	config   Config
	folder   *folder
	binaries binaries
	url      string

	pid    atomic.Int64
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

// Start makes the cluster if there is none and returns once it accepts
// connections. The context bounds only the start: the server runs until Stop,
// so that its clients can finish first.
func Start(ctx context.Context, config Config) (*Server, error) {
	folder, err := claimFolder(ctx, config.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, folder: folder, done: make(chan struct{})}
	postmaster, err := s.firstLaunch(ctx)
	if err != nil {
		folder.release()
		return nil, err
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(s.done)
		defer folder.release()
		s.err = s.supervise(ctx, postmaster)
	}()
	return s, nil
}

// URL is the connection string. It holds no secret and stays the same across
// restarts of PostgreSQL.
func (s *Server) URL() string { return s.url }

// PID is the process id of the postmaster that last became ready.
func (s *Server) PID() int { return int(s.pid.Load()) }

// Done is closed when the server has ended for good: after Stop, or because
// PostgreSQL died and would not start again. Stop then returns the cause.
func (s *Server) Done() <-chan struct{} { return s.done }

// Stop shuts PostgreSQL down, waits for it and frees the data folder. It is
// safe to call more than once.
func (s *Server) Stop() error {
	s.cancel()
	<-s.done
	return s.err
}

func (s *Server) firstLaunch(ctx context.Context) (*process, error) {
	host, err := s.folder.socketHost()
	if err != nil {
		return nil, err
	}
	// libpq does not read "+" as a space.
	host = strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(host))
	s.url = "postgres://" + role + "@/postgres?host=" + host + "&port=" + port + "&sslmode=disable"

	major, err := s.folder.clusterMajor()
	if err != nil {
		return nil, err
	}
	if s.binaries, err = findBinaries(ctx, binaryDirs(), major, s.folder.account); err != nil {
		return nil, err
	}
	if major == noCluster {
		if err := s.createCluster(ctx); err != nil {
			return nil, fmt.Errorf("create the private database in %s: %w", s.folder.path, s.folder.blameDisk(err))
		}
	}
	return s.launch(ctx)
}

func (s *Server) supervise(ctx context.Context, postmaster *process) error {
	for {
		select {
		case <-ctx.Done():
			return shutDown(postmaster)
		case <-postmaster.exited:
		}
		s.config.Log.Error().Err(postmaster.failure()).Msg("the private PostgreSQL ended; starting it again")
		var err error
		if postmaster, err = s.relaunch(ctx); errors.Is(err, context.Canceled) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// relaunch gives up after a few attempts, but waits for as long as the disk is full.
func (s *Server) relaunch(ctx context.Context) (*process, error) {
	delay, failures, wasFull := firstRetryDelay, 0, false
	for {
		postmaster, err := s.launch(ctx)
		if err == nil || ctx.Err() != nil {
			return postmaster, err
		}
		next := fullDiskRetryDelay
		if !errors.Is(err, errDiskFull) {
			if failures++; failures == restartAttempts {
				return nil, err
			}
			s.config.Log.Error().Err(err).Msg("the private PostgreSQL did not start; trying again")
			next, delay = delay, 2*delay
		} else if !wasFull {
			wasFull = true
			s.config.Log.Error().Err(err).Msg("the private PostgreSQL will start again once its disk has room")
		}
		if !sleep.For(ctx, next) {
			return nil, ctx.Err()
		}
	}
}
