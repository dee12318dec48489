package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is the user that PostgreSQL runs as, since it refuses to run as root.
type account struct {
	credential *syscall.Credential // nil for our own account
}

// accountFor chooses the account for a cluster that may not exist yet.
func accountFor(cluster string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	var owner syscall.Stat_t
	err := syscall.Stat(cluster, &owner)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unprivilegedAccount()
	case err != nil:
		return account{}, fmt.Errorf("read the owner of %s: %w", cluster, err)
	case owner.Uid != 0:
		return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
	}
	// A backup that root copied back has lost its owner.
	chosen, err := unprivilegedAccount()
	if err != nil {
		return account{}, err
	}
	return chosen, chosen.ownTree(cluster)
}

func unprivilegedAccount() (account, error) {
	for _, name := range []string{"postgres", "nobody"} {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseUint(found.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(found.Gid, 10, 32)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
		}
	}
	return account{}, errors.New(`PostgreSQL does not run as root, ` +
		`and there is no user "postgres" or "nobody" to run it as`)
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Lchown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// ownTree hands over the top folder last, so that an interrupted run is redone.
func (a account) ownTree(top string) error {
	err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == top {
			return err
		}
		return a.own(path)
	})
	if err != nil {
		return err
	}
	return a.own(top)
}
