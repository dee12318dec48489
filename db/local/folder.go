package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"unironic/internal/sleep"
)

const (
	socketName = ".s.PGSQL." + port
	// maxSocketPath is the limit of macOS and the BSDs; Linux allows 107.
	maxSocketPath = 103
	noCluster     = 0

	pollInterval = 10 * time.Millisecond
	// ownerExitGrace is how long to wait for the lock of a process that was killed a moment ago.
	ownerExitGrace = 500 * time.Millisecond
)

// folder is Dir/postgres, locked for this process. No other user can enter it, not even the account that owns the
// cluster and the socket folder inside.
type folder struct {
	path    string
	account account
	lock    *os.File
	sockets *os.File
}

func (f *folder) clusterPath() string { return filepath.Join(f.path, "data") }

func claimFolder(ctx context.Context, dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("the private database needs a data folder: give --data-dir or --database-url")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("find the data folder: %w", err)
	}
	f := &folder{path: filepath.Join(dir, "postgres")}
	if err := f.takeLock(ctx); errors.Is(err, ErrInUse) {
		return nil, fmt.Errorf("data folder %s is %w: stop that one or give another --data-dir; "+
			"to share a database between processes, give them all one --database-url", dir, err)
	} else if err != nil {
		return nil, unusable(dir, err)
	}
	if err := f.prepare(); err != nil {
		f.release()
		return nil, unusable(dir, err)
	}
	return f, nil
}

func unusable(dir string, cause error) error {
	return fmt.Errorf("cannot use data folder %s: %w; give --data-dir a folder that user id %d can write, "+
		"or run as the user who made it", dir, cause, os.Geteuid())
}

func (f *folder) takeLock(ctx context.Context) error {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	// The folder itself is locked: a lock file could be deleted while held.
	lock, err := os.Open(f.path)
	if err != nil {
		return err
	}
	if locked, err := lockWithin(ctx, lock, ownerExitGrace); err != nil || !locked {
		_ = lock.Close()
		if err != nil {
			return err
		}
		return ErrInUse
	}
	f.lock = lock
	return nil
}

func (f *folder) prepare() error {
	if err := f.lock.Chmod(0o700); err != nil {
		return err
	}
	var err error
	if f.account, err = accountFor(f.clusterPath()); err != nil {
		return err
	}
	path := filepath.Join(f.path, "run")
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if err := f.account.own(path); err != nil {
		return err
	}
	f.sockets, err = os.Open(path)
	return err
}

func (f *folder) release() {
	if f.sockets != nil {
		_ = f.sockets.Close()
	}
	_ = f.lock.Close()
}

// socketHost names the socket's folder for clients.
func (f *folder) socketHost() (string, error) {
	path := f.sockets.Name()
	// Clients split a host at commas.
	if len(filepath.Join(path, socketName)) <= maxSocketPath && !strings.Contains(path, ",") {
		return path, nil
	}
	if !hasDescriptorPaths {
		return "", fmt.Errorf("%s is too long for a Unix socket or has a comma: give a plainer, shorter --data-dir",
			path)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.sockets.Fd()), nil
}

// clusterMajor is the PostgreSQL version that made the cluster, or noCluster.
func (f *folder) clusterMajor() (int, error) {
	if _, err := os.Lstat(f.clusterPath()); errors.Is(err, fs.ErrNotExist) {
		return noCluster, nil
	}
	text, err := os.ReadFile(filepath.Join(f.clusterPath(), "PG_VERSION"))
	if errors.Is(err, fs.ErrPermission) {
		return 0, unusable(filepath.Dir(f.path), err)
	}
	major, parseErr := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || parseErr != nil || major <= noCluster {
		return 0, fmt.Errorf("%s has no valid PG_VERSION file, so it is not a whole database: "+
			"restore it from a backup, or move it away to start with an empty one", f.clusterPath())
	}
	return major, nil
}

// lockWithin reports whether it got the exclusive lock on file in time.
func lockWithin(ctx context.Context, file *os.File, timeout time.Duration) (bool, error) {
	deadline := time.Now().Add(timeout)
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return true, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return false, fmt.Errorf("lock %s: %w", file.Name(), err)
		case !time.Now().Before(deadline):
			return false, nil
		}
		if !sleep.For(ctx, pollInterval) {
			return false, ctx.Err()
		}
	}
}
