package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/keystone"
)

const (
	// DefaultTokenCacheTime is how long a revoked token may go on working.
	DefaultTokenCacheTime = time.Minute
	maxCachedTokens       = 10_000
	maxTokenBytes         = 8 << 10
	// Keystone is asked so many things at once, for all clients and for one address.
	keystoneCalls, keystoneCallsPerAddress = 16, 4
)

var (
	tokenShape  = regexp.MustCompile(`^[!-~]+$`)
	errBadToken = rest.Refuse(http.StatusUnauthorized, "The token is not valid: it may have expired or been revoked.")
)

// tokens asks Keystone whom a token stands for, and remembers the valid ones for a while. Made-up tokens push none of
// those out, and cannot swamp Keystone.
type tokens struct {
	keystone  *keystone.Session
	cacheTime time.Duration
	log       zerolog.Logger

	calls              chan struct{}
	byAddress, byToken *lanes

	mu sync.Mutex
	// cached is keyed by a digest, so that it holds no token.
	cached map[[sha256.Size]byte]cachedToken
}

type cachedToken struct {
	caller model.Caller
	until  time.Time
}

func newTokens(session *keystone.Session, cacheTime time.Duration, log zerolog.Logger) *tokens {
	return &tokens{
		keystone: session, cacheTime: cacheTime, log: log, cached: map[[sha256.Size]byte]cachedToken{},
		calls: make(chan struct{}, keystoneCalls), byAddress: newLanes(keystoneCallsPerAddress), byToken: newLanes(1),
	}
}

func (t *tokens) verify(ctx context.Context, address, token string) (model.Caller, error) {
	caller, known := t.recall(token)
	if known {
		return caller, nil
	}
	if len(token) > maxTokenBytes || !tokenShape.MatchString(token) {
		return caller, errBadToken
	}
	err := inTurn(ctx, func() error {
		if caller, known = t.recall(token); known { // An earlier request validated it while this one waited.
			return nil
		}
		asked := time.Now()
		valid, err := t.keystone.Validate(ctx, token)
		if errors.Is(err, keystone.ErrInvalidToken) || err == nil && !asked.Before(valid.ExpiresAt) {
			return errBadToken
		} else if err != nil {
			return t.outage(ctx, err)
		}
		caller = callerOf(valid)
		t.remember(token, cachedToken{caller, asked.Add(min(t.cacheTime, valid.ExpiresAt.Sub(asked)))})
		return nil
	}, t.byAddress.of(address), t.byToken.of(token), t.calls)
	return caller, err
}

// outage keeps the cause, which may name the service's user, from a caller who has not logged in.
func (t *tokens) outage(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.log.Error().Err(err).Msg("Keystone cannot be used, so tokens that are not cached are answered with 503")
	return model.Refuse(model.Unavailable, "The login cannot be checked with Keystone just now. The server's log says why.")
}

func callerOf(token keystone.Token) model.Caller {
	var roles access.Roles
	for _, role := range token.Roles {
		roles |= access.ParseRole(role.Name)
	}
	caller := model.Caller{Actor: model.Actor{User: token.UserName(), UserID: token.User.ID, Project: token.Project.ID}}
	if token.System.All {
		caller.Rights.System = roles
	} else if token.Project.ID != "" && roles != 0 { // A token for a domain has no project.
		caller.Rights.Projects = []access.Grant{{Project: token.Project.ID, Name: token.Project.Name, Roles: roles}}
	}
	return caller
}

func (t *tokens) recall(token string) (model.Caller, bool) {
	digest := sha256.Sum256([]byte(token))
	t.mu.Lock()
	defer t.mu.Unlock()
	if entry := t.cached[digest]; time.Now().Before(entry.until) {
		return entry.caller, true
	}
	return model.Caller{}, false
}

func (t *tokens) remember(token string, entry cachedToken) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.cached) >= maxCachedTokens {
		now := time.Now()
		maps.DeleteFunc(t.cached, func(_ [sha256.Size]byte, old cachedToken) bool { return now.After(old.until) })
	}
	for digest := range t.cached { // at random
		if len(t.cached) < maxCachedTokens {
			break
		}
		delete(t.cached, digest)
	}
	t.cached[sha256.Sum256([]byte(token))] = entry
}

func (t *tokens) forget(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.cached, sha256.Sum256([]byte(token)))
}
