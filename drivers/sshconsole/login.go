package sshconsole

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"unironic/drivers"
	"unironic/internal/openfiles"
)

// algorithms end with the old ones, which are all that iLO 4 and iDRAC 7 may have. Both sides sign their lists, so
// nobody in between can force them on a better BMC.
var algorithms = ssh.Config{
	KeyExchanges: append(ssh.SupportedAlgorithms().KeyExchanges,
		ssh.InsecureKeyExchangeDH14SHA1, ssh.InsecureKeyExchangeDHGEXSHA1, ssh.InsecureKeyExchangeDH1SHA1),
	Ciphers: append(ssh.SupportedAlgorithms().Ciphers, ssh.InsecureCipherAES128CBC, ssh.InsecureCipherTripleDESCBC),
}

// logIn may connect once for each type of host key. Only the last connection gets the password.
func (c *Console) logIn(ctx context.Context) (*ssh.Client, error) {
	pinned, err := c.config.Pins.Pinned(ctx, c.config.Route.Address())
	if err != nil {
		return nil, fmt.Errorf("read the pinned host key: %w", err)
	}
	keys := &keyCheck{config: c.config, pinned: hostKey(pinned)}
	for {
		client, err := c.connect(ctx, keys)
		switch {
		case errors.Is(err, drivers.ErrHostKeyChanged) && keys.mayHaveAnother():
		case errors.Is(err, errNoCommonAlgorithm) && len(keys.refused) > 0:
			return nil, keys.changed()
		default:
			return client, err
		}
	}
}

var errNoCommonAlgorithm = errors.New("no common algorithm")

func (c *Console) connect(ctx context.Context, keys *keyCheck) (*ssh.Client, error) {
	address := c.config.Route.Address()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if openfiles.IsShortage(err) {
		return nil, openfiles.AsShortage(err)
	} else if err != nil {
		return nil, c.lost(ctx, "connect", err)
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	attempt := &login{password: c.config.Password}
	conn, channels, requests, err := ssh.NewClientConn(impatientConn{socket, c.timing.silence}, address,
		&ssh.ClientConfig{
			Config: algorithms, User: c.config.Username, HostKeyAlgorithms: keys.algorithms(),
			HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
				return attempt.checkKey(ctx, keys, hostKeyOf(key))
			},
			AuthCallback: attempt.nextMethod,
		})
	if err != nil {
		return nil, c.loginFailure(ctx, attempt, err)
	}
	return ssh.NewClient(conn, channels, requests), nil
}

func (c *Console) loginFailure(ctx context.Context, attempt *login, err error) error {
	attempt.mu.Lock()
	defer attempt.mu.Unlock()
	mismatch, isMismatch := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case attempt.keyErr != nil:
		return attempt.keyErr
	case isMismatch:
		return fmt.Errorf("%w: %w for the %s; the BMC has %s", drivers.ErrUnsupported, errNoCommonAlgorithm,
			mismatch.What, c.quote(strings.Join(mismatch.RequestedAlgorithms, ", ")))
	case errors.Is(err, errNoPasswordLogin):
		return fmt.Errorf("%w: %w", drivers.ErrUnsupported, errNoPasswordLogin)
	case !attempt.sent, errors.Is(ctx.Err(), context.Canceled), inUse.MatchString(err.Error()):
		return c.lost(ctx, "log in", err)
	case errors.Is(err, errRefused):
		return fmt.Errorf("%w for the user %q: the password is wrong or has expired, or the account is locked or may "+
			"not use SSH", drivers.ErrCredentials, c.config.Username)
	}
	// Some servers refuse by hanging up or by falling silent. Trying again could lock the account.
	return fmt.Errorf("%w, it seems: the BMC got the password of the user %q and gave no answer (%s)",
		drivers.ErrCredentials, c.config.Username, c.quote(err.Error()))
}

var (
	errRefused         = errors.New("the login was refused")
	errNoPasswordLogin = errors.New("the BMC's SSH server does not ask for a password alone")
)

// login is one connection's handshake.
type login struct {
	password string
	sent     bool
	// puzzled means that the server asked for something else.
	puzzled bool

	// Key exchanges run in a goroutine of the library's, and are repeated in a long session.
	mu       sync.Mutex
	accepted hostKey
	keyErr   error
}

func (l *login) checkKey(ctx context.Context, keys *keyCheck, key hostKey) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accepted == "" {
		if l.keyErr = keys.accept(ctx, key); l.keyErr != nil {
			return l.keyErr
		}
		l.accepted = key
	}
	if key != l.accepted {
		return drivers.ErrHostKeyChanged
	}
	return nil
}

// nextMethod goes in OpenSSH's order, and stops once the password is sent: each method counts as a failed login.
func (l *login) nextMethod(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	untried := func(method string) bool {
		return slices.Contains(state.AllowedMethods, method) && !slices.Contains(state.TriedMethods, method)
	}
	switch {
	case l.sent:
		return nil, errRefused
	case l.puzzled: // The server still waits for its answer.
	case untried("keyboard-interactive"):
		return ssh.KeyboardInteractive(l.answer), nil
	case untried("password"):
		l.sent = true
		return ssh.Password(l.password), nil
	}
	return nil, errNoPasswordLogin
}

// answer gives the password to one hidden question. A further one is a repeat, a new password or a second factor.
func (l *login) answer(_, _ string, questions []string, echoed []bool) ([]string, error) {
	switch {
	case len(questions) == 0:
		return nil, nil
	case l.sent:
		return nil, errRefused
	case len(questions) > 1 || echoed[0]:
		l.puzzled = true
		return nil, errNoPasswordLogin
	}
	l.sent = true
	return []string{l.password}, nil
}

// impatientConn fails once the peer has been silent for too long.
type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c impatientConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}
