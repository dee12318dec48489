package auth

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/bcrypt"
)

// account is one line of an htpasswd file.
type account struct {
	hash []byte
	// proven is a keyed digest of the password that last matched, which spares later requests bcrypt.
	proven atomic.Pointer[[]byte]
}

// parseHtpasswd returns the accounts on the good lines, and an error that names the bad ones.
func parseHtpasswd(content string) (map[string]*account, error) {
	accounts := map[string]*account{}
	var problems []error
	for i, line := range strings.Split(strings.TrimPrefix(content, "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		user, hash, _ := strings.Cut(line, ":")
		if _, err := bcrypt.Cost([]byte(hash)); err != nil || user == "" {
			problems = append(problems,
				fmt.Errorf("line %d is not a user name, a colon and a bcrypt hash; write it with htpasswd -B", i+1))
		} else if accounts[user] == nil {
			accounts[user] = &account{hash: []byte(hash)}
		}
	}
	return accounts, errors.Join(problems...)
}

// htpasswd is a file of accounts that may change while we run.
type htpasswd struct {
	path string
	log  zerolog.Logger

	mu       sync.Mutex
	seen     os.FileInfo
	accounts map[string]*account
	failing  bool
}

func openHtpasswd(path string, log zerolog.Logger) (*htpasswd, error) {
	file := &htpasswd{path: path, log: log}
	if err := file.refresh(); err != nil {
		return nil, fmt.Errorf("htpasswd file %s: %w", path, err)
	}
	if len(file.accounts) == 0 {
		return nil, fmt.Errorf("htpasswd file %s has no users; add one with htpasswd -B", path)
	}
	return file, nil
}

// current returns the accounts as the file now has them. A bad line locks out only its own user,
// and a file that cannot be read leaves the last accounts in force.
func (h *htpasswd) current() map[string]*account {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.refresh()
	if err != nil && !h.failing {
		h.log.Error().Err(err).Str("file", h.path).Msg("cannot use all of the htpasswd file")
	}
	h.failing = err != nil
	return h.accounts
}

func (h *htpasswd) refresh() error {
	info, err := os.Stat(h.path)
	if err != nil {
		return err
	}
	if h.seen != nil && os.SameFile(h.seen, info) && h.seen.ModTime().Equal(info.ModTime()) &&
		h.seen.Size() == info.Size() {
		return nil
	}
	content, err := os.ReadFile(h.path)
	if err != nil {
		return err
	}
	h.seen = info
	h.accounts, err = parseHtpasswd(string(content))
	return err
}
