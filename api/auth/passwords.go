package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"hash/maphash"
	"runtime"
	"time"

	"golang.org/x/crypto/bcrypt"

	"unironic/db/model"
)

// loginTimeout is how long a password waits for its turn to be checked.
const loginTimeout = 10 * time.Second

// passwords checks basic credentials. Wrong passwords cannot starve the server: bcrypt gets a quarter of the
// processors, each client address has one check running at most, and a password that has matched once needs none.
type passwords struct {
	file *htpasswd
	// key makes the digests of proven passwords useless outside this process.
	key []byte

	processors chan struct{}
	byAddress  [256]chan struct{}
	seed       maphash.Seed
}

func newPasswords(file *htpasswd) *passwords {
	p := &passwords{
		file: file, key: []byte(rand.Text()), seed: maphash.MakeSeed(),
		processors: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/4)),
	}
	for i := range p.byAddress {
		p.byAddress[i] = make(chan struct{}, 1)
	}
	return p
}

func (p *passwords) verify(ctx context.Context, address, user, password string) (bool, error) {
	accounts := p.file.current()
	mac := hmac.New(sha256.New, p.key)
	mac.Write([]byte(password))
	digest, claimed := mac.Sum(nil), accounts[user]
	if claimed.provenBy(digest) {
		return true, nil
	}

	giveUp := time.After(loginTimeout)
	ofAddress := p.byAddress[maphash.String(p.seed, address)%uint64(len(p.byAddress))]
	for _, turn := range []chan struct{}{ofAddress, p.processors} {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return false, ctx.Err()
		case <-giveUp:
			return false, model.Refuse(model.Unavailable,
				"Too many passwords are waiting to be checked. Try again in a moment.")
		}
	}
	switch {
	case claimed.provenBy(digest): // An earlier request proved it while this one waited.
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
