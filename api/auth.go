package api

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"hash/maphash"
	"net/http"
	"runtime"
	"slices"
	"time"

	"golang.org/x/crypto/bcrypt"

	"unironic/db/model"
)

// loginPatience is how long a password waits for its turn to be checked.
const loginPatience = 10 * time.Second

// authenticator checks basic credentials. Wrong passwords cannot starve the server: bcrypt gets a
// quarter of the processors, each client address queues behind itself, and a password that has
// matched once needs no turn at all.
type authenticator struct {
	file     *htpasswd
	readOnly []string
	// key makes the digests of proven passwords useless outside this process.
	key []byte

	processors chan struct{}
	byAddress  [256]chan struct{}
	seed       maphash.Seed
}

func newAuthenticator(cfg Config) (*authenticator, error) {
	if cfg.HtpasswdFile == "" {
		if len(cfg.ReadOnlyUsers) > 0 {
			return nil, errors.New("read-only users need an htpasswd file; without one, anyone may change anything")
		}
		return nil, nil
	}
	file, err := openHtpasswd(cfg.HtpasswdFile, cfg.Log)
	if err != nil {
		return nil, err
	}
	for _, user := range cfg.ReadOnlyUsers {
		if file.accounts[user] == nil {
			cfg.Log.Warn().Str("user", user).Msg("a read-only user is not in the htpasswd file; check the spelling")
		}
	}
	auth := &authenticator{
		file: file, readOnly: cfg.ReadOnlyUsers, key: []byte(rand.Text()), seed: maphash.MakeSeed(),
		processors: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/4)),
	}
	for i := range auth.byAddress {
		auth.byAddress[i] = make(chan struct{}, 1)
	}
	return auth, nil
}

// authorize lets a request through, and sets its user.
func (c *call) authorize() error {
	// A browser would otherwise act for any page, with its user's network position and saved password.
	if c.crossOrigin.Check(c.request) != nil {
		return model.Refuse(model.Forbidden, "A web page of another site may not change anything here.")
	}
	if c.auth == nil || c.route != nil && c.route.open {
		return nil
	}
	user, password, given := c.request.BasicAuth()
	if given {
		var err error
		if given, err = c.auth.verify(c.ctx, c.clientAddress(), user, password); err != nil {
			return err
		}
	}
	if !given {
		c.setHeader("WWW-Authenticate", `Basic realm="Baremetal API"`)
		return refuse(http.StatusUnauthorized, "A valid user name and password are required.")
	}
	c.user = user
	if !c.reads() && slices.Contains(c.auth.readOnly, user) {
		return model.Refuse(model.Forbidden, "User %s may only read.", user)
	}
	return nil
}

func (a *authenticator) verify(ctx context.Context, address, user, password string) (bool, error) {
	accounts := a.file.current()
	mac := hmac.New(sha256.New, a.key)
	mac.Write([]byte(password))
	digest, claimed := mac.Sum(nil), accounts[user]
	if claimed.provenBy(digest) {
		return true, nil
	}

	giveUp := time.After(loginPatience)
	for _, turn := range []chan struct{}{a.byAddress[maphash.String(a.seed, address)%uint64(len(a.byAddress))], a.processors} {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return false, ctx.Err()
		case <-giveUp:
			return false, model.Refuse(model.Unavailable, "Too many passwords are waiting to be checked. Try again in a moment.")
		}
	}
	switch {
	case claimed.provenBy(digest): // by a request ahead of this one
		return true, nil
	case claimed == nil:
		// Spend the same time, so that the answer does not tell which users exist.
		for _, decoy := range accounts {
			_ = bcrypt.CompareHashAndPassword(decoy.hash, []byte(password))
			break
		}
		return false, nil
	}
	matches := bcrypt.CompareHashAndPassword(claimed.hash, []byte(password)) == nil
	if matches {
		claimed.proven.Store(&digest)
	}
	return matches, nil
}

func (a *account) provenBy(digest []byte) bool {
	if a == nil {
		return false
	}
	proven := a.proven.Load()
	return proven != nil && hmac.Equal(*proven, digest)
}
