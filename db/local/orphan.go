package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const markerPrefix = "cluster_name=unironic-"

// clusterMarker is an argument that only this cluster's postmaster carries.
// It survives renaming the folder, and a copy of the folder has another.
func clusterMarker(cluster *os.File) (string, error) {
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(cluster.Fd()), &stat); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s%d-%d", markerPrefix, stat.Dev, stat.Ino), nil
}

// stopOrphan takes the cluster's lock. It first stops any PostgreSQL that a dead owner left running there.
func (s *Server) stopOrphan(ctx context.Context, cluster *os.File, marker string) error {
	if locked, err := lockWithin(ctx, cluster, 0); err != nil || locked {
		return err
	}
	for _, signal := range stopSignals {
		// The file may be stale, and another program may have that process id by now.
		if pid, _ := s.folder.readPIDFile(); pid > 0 && slices.Contains(commandLine(ctx, pid), marker) {
			s.config.Log.Warn().Int("pid", pid).Msg("stopping the PostgreSQL that an earlier run left behind")
			_ = syscall.Kill(pid, signal)
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
		if locked, err := lockWithin(ctx, cluster, stopTimeout); err != nil || locked {
			return err
		}
	}
	return fmt.Errorf("processes of an earlier PostgreSQL still use it: end those named %q and start again",
		strings.TrimPrefix(marker, "cluster_name="))
}

// removeStaleLockFiles runs once every process we ever started on the cluster
// has gone. PostgreSQL would trust the process ids in these files, and refuse
// to start if a reboot gave them to others.
func (f *folder) removeStaleLockFiles() error {
	stale := []string{filepath.Join(f.sockets.Name(), socketName+".lock")}
	lastArguments, _ := os.ReadFile(filepath.Join(f.clusterPath(), "postmaster.opts"))
	// Keep the file of a server that someone started by hand, so that PostgreSQL refuses to run beside it.
	if len(lastArguments) == 0 || strings.Contains(string(lastArguments), markerPrefix) {
		stale = append(stale, f.pidFile())
	}
	for _, path := range stale {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
