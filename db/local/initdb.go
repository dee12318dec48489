package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// createCluster builds the cluster in a draft folder and renames that into place, so a crash leaves no half-made
// cluster.
func (s *Server) createCluster(ctx context.Context) error {
	path := filepath.Join(s.folder.path, "unfinished")
	if err := discardDraft(ctx, path); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	if err := s.runInitdb(ctx, path); err != nil {
		_ = discardDraft(context.WithoutCancel(ctx), path) // If this fails, the next start discards it.
		return err
	}
	if err := os.Rename(path, s.folder.clusterPath()); err != nil {
		return err
	}
	if s.config.Disposable {
		return nil
	}
	// Sync the parent too, since our folder itself may just have been made.
	parent, err := os.Open(filepath.Dir(s.folder.path))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := s.folder.lock.Sync(); err != nil {
		return err
	}
	return parent.Sync()
}

func (s *Server) runInitdb(ctx context.Context, path string) error {
	if err := s.folder.account.own(path); err != nil {
		return err
	}
	draft, err := lockDraft(ctx, path)
	if err != nil {
		return err
	}
	defer draft.Close()
	// The C locale sorts the same under every C library, so indexes survive
	// upgrades. The folder's permissions do the authentication.
	args := []string{
		"--pgdata", inheritedPath(0, draft), "--username", role, "--encoding", "UTF8", "--locale", "C",
		"--auth-local", "trust", "--auth-host", "reject", "--data-checksums", "--no-instructions",
	}
	if s.config.Disposable {
		args = append(args, "--no-sync")
	}
	s.config.Log.Debug().Str("folder", s.folder.path).Int("version", s.binaries.major).
		Msg("creating the private database")
	initdb, err := s.spawn("initdb", args, []*os.File{draft}, syscall.SIGKILL)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = syscall.Kill(-initdb.cmd.Process.Pid, syscall.SIGKILL)
		<-initdb.exited
		return ctx.Err()
	case <-initdb.exited:
	}
	if initdb.err != nil {
		return initdb.failure()
	}
	return nil
}

// discardDraft removes an unfinished cluster once nothing writes to it.
func discardDraft(ctx context.Context, path string) error {
	draft, err := lockDraft(ctx, path)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer draft.Close()
	return os.RemoveAll(path)
}

func lockDraft(ctx context.Context, path string) (*os.File, error) {
	draft, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	locked, err := lockWithin(ctx, draft, stopTimeout)
	if err == nil && !locked {
		err = fmt.Errorf("an earlier initdb still works in %s: end it and start again", path)
	}
	if err != nil {
		_ = draft.Close()
		return nil, err
	}
	return draft, nil
}
