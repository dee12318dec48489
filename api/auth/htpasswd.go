package auth

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/bcrypt"
)

// account is one line of an htpasswd file.
type account struct {
	hash []byte
	// proven is a keyed digest of the password that last matched, which spares later requests bcrypt.
	proven atomic.Pointer[[]byte]
}

// bcryptHash may be followed by a comment. The bcrypt package would ignore anything there, such as another user.
var bcryptHash = regexp.MustCompile(`^(\$2[abxy]?\$\d\d\$[./A-Za-z0-9]{53})(?:(?::|\s+#)[^$]*)?$`)

// parseHtpasswd returns every account of a file, or an error. The error never quotes a line, which may be a password.
func parseHtpasswd(text string, log zerolog.Logger) (map[string]*account, error) {
	accounts := map[string]*account{}
	for number, line := range linesOf(text) {
		user, hash, err := parseAccount(line)
		switch earlier := accounts[user]; {
		case err != nil:
			return nil, fmt.Errorf("line %d %w; write it with htpasswd -B", number, err)
		case earlier == nil:
			accounts[user] = &account{hash: hash}
		case !bytes.Equal(earlier.hash, hash):
			log.Warn().Str("user", user).Int("line", number).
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
