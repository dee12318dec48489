package auth

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/encoding"
	unicodes "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxHtpasswdBytes = 16 << 20
	maxLineBytes     = 1024
)

// account is one line of an htpasswd file.
type account struct {
	hash []byte
	// proven is a keyed digest of the password that last matched, which spares later requests bcrypt.
	proven atomic.Pointer[[]byte]
}

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// bcryptHash may be followed by a comment. The bcrypt package would ignore anything there, such as another user.
	bcryptHash = regexp.MustCompile(`^(\$2[abxy]?\$\d\d\$[./A-Za-z0-9]{53})(?:(?::|\s+#)[^$]*)?$`)
)

// parseHtpasswd returns every account of a file, or an error. The error never quotes a line, which may be a password.
func parseHtpasswd(content []byte, log zerolog.Logger) (map[string]*account, error) {
	// PowerShell writes UTF-16.
	content, _, err := transform.Bytes(unicodes.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	accounts := map[string]*account{}
	for i, line := range strings.Split(lineBreaks.Replace(string(content)), "\n") {
		// Files that were joined have a byte order mark in the middle.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" || line[0] == '#' {
			continue
		}
		user, hash, err := parseAccount(line)
		switch earlier := accounts[user]; {
		case err != nil:
			return nil, fmt.Errorf("line %d %w; write it with htpasswd -B", i+1, err)
		case earlier == nil:
			accounts[user] = &account{hash: hash}
		case !bytes.Equal(earlier.hash, hash):
			log.Warn().Str("user", user).Int("line", i+1).
				Msg("the htpasswd file has this user twice; as in Ironic, only the first line counts")
		}
	}
	if len(accounts) == 0 {
		return nil, errors.New("it has no users; add one with htpasswd -B")
	}
	return accounts, nil
}

func parseAccount(line string) (user string, hash []byte, err error) {
	user, rest, _ := strings.Cut(line, ":")
	user, rest = strings.TrimSpace(user), strings.TrimSpace(rest)
	match := bcryptHash.FindStringSubmatch(rest)
	switch {
	case len(line) > maxLineBytes:
		return "", nil, fmt.Errorf("is longer than %d bytes", maxLineBytes)
	case user == "" || rest == "" || strings.ContainsFunc(user, unicode.IsControl):
		return "", nil, errors.New("is not a user name, a colon and a bcrypt hash")
	case !strings.HasPrefix(rest, "$2"):
		return "", nil, errors.New("has a plain password, or a hash other than bcrypt")
	case match == nil:
		return "", nil, errors.New("has a bcrypt hash that is cut short, or followed by something else")
	}
	if _, err := bcrypt.Cost([]byte(match[1])); err != nil {
		return "", nil, errors.New("has a bcrypt hash whose cost is out of range")
	}
	return user, []byte(match[1]), nil
}

// htpasswd is a file of accounts that may change while we run.
type htpasswd struct {
	path string
	log  zerolog.Logger

	mu       sync.Mutex
	accounts map[string]*account
	// seen is the file as it was last read, and mistake what was wrong with it.
	seen    os.FileInfo
	mistake error
	// logged is the trouble that the log last told of.
	logged string
}

func openHtpasswd(path string, log zerolog.Logger) (*htpasswd, error) {
	file := &htpasswd{path: path, log: log.With().Str("file", path).Logger()}
	if err := file.refresh(); err != nil {
		return nil, fmt.Errorf("htpasswd file %s: %w", path, err)
	}
	return file, nil
}

// current returns the accounts as the file now has them. A file that cannot be read whole, as while an editor writes
// it, leaves the last good accounts in force.
func (h *htpasswd) current() map[string]*account {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch err := h.refresh(); {
	case err != nil && err.Error() != h.logged:
		h.logged = err.Error()
		h.log.Error().Err(err).Msg("the htpasswd file cannot be used, so the users that it last held stay valid")
	case err == nil && h.logged != "":
		h.logged = ""
		h.log.Info().Msg("the htpasswd file is in use again")
	}
	return h.accounts
}

func (h *htpasswd) refresh() error {
	info, err := os.Stat(h.path)
	if err != nil {
		return err
	}
	if h.seen != nil && os.SameFile(h.seen, info) && h.seen.ModTime().Equal(info.ModTime()) &&
		h.seen.Size() == info.Size() {
		return h.mistake
	}
	content, err := readWhole(h.path)
	if err != nil {
		return err
	}
	accounts, err := parseHtpasswd(content, h.log)
	if h.seen, h.mistake = info, err; err == nil {
		h.accounts = accounts
	}
	return err
}

func readWhole(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxHtpasswdBytes+1))
	if len(content) > maxHtpasswdBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxHtpasswdBytes>>20)
	}
	return content, err
}
