package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"runtime"

	"golang.org/x/crypto/bcrypt"
)

// passwords checks basic credentials. Wrong passwords cannot starve the server: bcrypt gets a quarter of the
// processors, each client address has one check running at most, and a password that has matched once needs none.
type passwords struct {
	file *watchedFile[map[string]*account]
	// key makes the digests of proven passwords useless outside this process.
	key []byte

	processors chan struct{}
	byAddress  *lanes
}

func newPasswords(file *watchedFile[map[string]*account]) *passwords {
	return &passwords{
		file: file, key: []byte(rand.Text()), byAddress: newLanes(1),
		processors: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/4)),
	}
}

func (p *passwords) verify(ctx context.Context, address, user, password string) (matches bool, err error) {
	accounts := p.file.current()
	mac := hmac.New(sha256.New, p.key)
	mac.Write([]byte(password))
	digest, claimed := mac.Sum(nil), accounts[user]
	if claimed.provenBy(digest) {
		return true, nil
	}

	err = inTurn(ctx, func() error {
		matches = claimed.provenBy(digest) || prove(accounts, claimed, password, digest) // Another may have proven it.
		return nil
	}, p.byAddress.of(address), p.processors)
	return matches, err
}

func prove(accounts map[string]*account, claimed *account, password string, digest []byte) bool {
	if claimed == nil {
		// Spend the same time, so that the answer does not tell which users exist.
		for _, decoy := range accounts {
			_ = bcrypt.CompareHashAndPassword(decoy.hash, []byte(password))
			break
		}
		return false
	}
	matches := bcrypt.CompareHashAndPassword(claimed.hash, []byte(password)) == nil
	if matches {
		claimed.proven.Store(&digest)
	}
	return matches
}

func (a *account) provenBy(digest []byte) bool {
	if a == nil {
		return false
	}
	proven := a.proven.Load()
	return proven != nil && hmac.Equal(*proven, digest)
}
