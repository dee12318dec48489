// Package auth finds out who is calling, and whether they may use a route.
//
// With an htpasswd file or Keystone, only open routes answer without a login. No password or token reaches the log.
//
// Terms: a login is a password of the htpasswd file, or a Keystone token. A password is proven once bcrypt has matched
// it, and is then known by a cheap digest. The access file grants roles to the htpasswd file's users.
package auth

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/keystone"
)

// Config says who the users are. Both files are read again when they change.
type Config struct {
	// HtpasswdFile turns on basic authentication. Without an AccessFile, each of its users may do everything.
	HtpasswdFile, AccessFile string
	// ReadOnlyUsers are users of the htpasswd file who are refused every request that could change something.
	ReadOnlyUsers []string
	// Keystone, if set, validates tokens. TokenCacheTime may be zero, for the default.
	Keystone       *keystone.Session
	TokenCacheTime time.Duration
}

// HasProjects reports whether any caller can be limited to a project.
func (c Config) HasProjects() bool { return c.AccessFile != "" || c.Keystone != nil }

// Guard applies the rules to requests. It is safe for concurrent use.
type Guard struct {
	// Each of these is nil if it is not configured.
	passwords *passwords
	grants    *watchedFile[map[string]access.Rights]
	tokens    *tokens

	readOnly    []string
	crossOrigin http.CrossOriginProtection
}

// New fails if a file has a bad line, or the htpasswd file no user. It does not call Keystone.
func New(cfg Config, log zerolog.Logger) (*Guard, error) {
	g := &Guard{readOnly: cfg.ReadOnlyUsers}
	if cfg.Keystone != nil {
		g.tokens = newTokens(cfg.Keystone, cmp.Or(cfg.TokenCacheTime, DefaultTokenCacheTime), log)
	}
	if cfg.HtpasswdFile == "" {
		if len(cfg.ReadOnlyUsers) > 0 || cfg.AccessFile != "" {
			return nil, errors.New("read-only users and an access file need an htpasswd file, which has their passwords")
		}
		return g, nil
	}
	accounts, err := watch("htpasswd file", cfg.HtpasswdFile, log, parseHtpasswd)
	if err != nil {
		return nil, err
	}
	g.passwords = newPasswords(accounts)
	if cfg.AccessFile != "" {
		if g.grants, err = watch("access file", cfg.AccessFile, log, parseAccessFile); err != nil {
			return nil, err
		}
	}
	g.warnOfStrangers(log)
	return g, nil
}

// warnOfStrangers is for a name that one list has and another lacks, which is most often a typo.
func (g *Guard) warnOfStrangers(log zerolog.Logger) {
	accounts := g.passwords.file.current()
	for _, user := range g.readOnly {
		if accounts[user] == nil {
			log.Warn().Str("user", user).Msg("a read-only user is not in the htpasswd file; check the spelling")
		}
	}
	if g.grants == nil {
		return
	}
	granted := g.grants.current()
	for user := range granted {
		if accounts[user] == nil {
			log.Warn().Str("user", user).Msg("a user of the access file is not in the htpasswd file; check the spelling")
		}
	}
	for user := range accounts {
		if granted[user].None() {
			log.Warn().Str("user", user).Msg("a user has no line in the access file, and so may do nothing")
		}
	}
}

// Authorize sets a request's caller, and refuses one who cannot meet the route's rule. A rule that depends on a node or
// an item is left to the handler: see rest.Request.Permit.
func (g *Guard) Authorize(r *rest.Request) error {
	// Without this, any web page could have its visitor's browser send requests, with the visitor's saved login.
	if g.crossOrigin.Check(r.HTTP) != nil {
		return model.Refuse(model.Forbidden, "A web page of another site may not change anything here.")
	}
	rule := access.Browse // Without a route, only users learn which paths exist.
	if r.Route != nil {
		rule = r.Route.Rule
	}
	if r.HidesSecrets = rule == access.Open; rule == access.Open {
		return nil
	}
	caller, err := g.Identify(r)
	if rest.StatusOf(err) == http.StatusUnauthorized {
		return g.challenge(r, err)
	} else if err != nil {
		return err
	}
	rights := caller.Rights
	r.User, r.UserID, r.Project = caller.User, caller.UserID, caller.Project
	r.Rights, r.HidesSecrets = rights, rights.OnlyReadsSomewhere()
	switch {
	case rights.None() && caller.UserID != "":
		return model.Refuse(model.Forbidden, "The token of user %s has no role in a project or for the system. "+
			"Log in with a project, or with the system scope.", caller.User)
	case rights.None():
		return model.Refuse(model.Forbidden, "User %s has no role: the access file has no line for them.", caller.User)
	case rights.ReadOnly && !r.Reads():
		return model.Refuse(model.Forbidden, "User %s may only read.", caller.User)
	case rule.Subject == access.Anywhere && !rights.MaySomewhere(rule):
		return caller.Forbid(rule)
	default:
		return nil
	}
}

// Identify checks a request's login, and returns its user and their present rights. It changes nothing in the request,
// so an answer that goes on for long can ask again at any time.
func (g *Guard) Identify(r *rest.Request) (model.Caller, error) {
	ctx := r.HTTP.Context()
	if token := g.tokenOf(r); token != "" {
		return g.tokens.verify(ctx, r.ClientAddress(), token)
	}
	if g.passwords == nil && g.tokens == nil {
		return model.Actor{}.Unlimited(), nil
	} else if g.passwords == nil {
		return model.Caller{}, rest.Refuse(http.StatusUnauthorized, "A Keystone token is required.")
	}
	user, password, valid := r.HTTP.BasicAuth()
	if valid {
		var err error
		if valid, err = g.passwords.verify(ctx, r.ClientAddress(), user, password); err != nil {
			return model.Caller{}, err
		}
	}
	if !valid && g.tokens != nil {
		return model.Caller{}, rest.Refuse(http.StatusUnauthorized,
			"A Keystone token, or a valid user name and password, is required.")
	} else if !valid {
		return model.Caller{}, rest.Refuse(http.StatusUnauthorized, "A valid user name and password are required.")
	}
	return g.withRights(user), nil
}

// StillMay reports whether one who logged in earlier meets a rule now. Only a password's user can be checked without
// their login, so it is true for any other.
func (g *Guard) StillMay(actor model.Actor, rule *access.Rule, holders access.Holders) bool {
	if g.passwords == nil || actor.User == "" || actor.UserID != "" {
		return true
	}
	rights := g.withRights(actor.User).Rights
	return g.passwords.file.current()[actor.User] != nil && !rights.ReadOnly && rights.May(rule, holders)
}

// withRights returns a user of the htpasswd file as a caller.
func (g *Guard) withRights(user string) model.Caller {
	caller := model.Actor{User: user}.Unlimited()
	if g.grants != nil {
		caller.Rights = g.grants.current()[user]
	}
	if rights := caller.Rights; rights.System == 0 && len(rights.Projects) == 1 {
		caller.Project = rights.Projects[0].Project
	}
	caller.Rights.ReadOnly = slices.Contains(g.readOnly, user)
	return caller
}

// tokenOf is empty without Keystone, where a token means nothing.
func (g *Guard) tokenOf(r *rest.Request) string {
	if g.tokens == nil {
		return ""
	}
	return cmp.Or(strings.TrimSpace(r.HTTP.Header.Get("X-Auth-Token")), cookieToken(r))
}

// challenge tells a client that is not logged in how to log in.
func (g *Guard) challenge(r *rest.Request, refusal error) error {
	var ways []string
	// A browser would answer this with its own dialog, which is no use to someone who signed in through Keystone.
	if g.passwords != nil && g.tokenOf(r) == "" {
		ways = append(ways, `Basic realm="Baremetal API"`)
	}
	if g.tokens != nil {
		ways = append(ways, `Keystone uri="`+g.tokens.keystone.URL+`"`)
	}
	r.SetHeader("WWW-Authenticate", ways...)
	if g.tokens != nil && wantsSignInPage(r) {
		r.SetHeader("Location", ".."+SignInPath)
		return rest.Refuse(http.StatusSeeOther, "Sign in at %s.", SignInPath)
	}
	return refusal
}
