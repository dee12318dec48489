// Package auth finds out who is calling, and whether they may use a route.
//
// With an htpasswd file, only open routes answer without a valid password. No password reaches the log.
//
// Terms: a rule is what a route asks of its caller. A read-only user may use only the routes with the rule Read.
// A password is proven once bcrypt has matched it, and is then known by a cheap digest.
package auth

import (
	"errors"
	"net/http"
	"slices"

	"github.com/rs/zerolog"

	"unironic/api/rest"
	"unironic/db/model"
)

// The rules that a route can have.
const (
	// Open routes need no credentials.
	Open rest.Rule = "open"
	// Read routes are for every user.
	Read rest.Rule = "read"
	// Write routes are for the users who are not read-only.
	Write rest.Rule = "write"
)

// Config says who the users are.
type Config struct {
	// HtpasswdFile turns on basic authentication. It is read again when it changes.
	HtpasswdFile  string
	ReadOnlyUsers []string
	Log           zerolog.Logger
}

// Guard applies the rules to requests. It is safe for concurrent use.
type Guard struct {
	// passwords is nil without authentication.
	passwords   *passwords
	readOnly    []string
	crossOrigin http.CrossOriginProtection
}

// New fails if the htpasswd file has a bad line, or no user.
func New(cfg Config) (*Guard, error) {
	if cfg.HtpasswdFile == "" {
		if len(cfg.ReadOnlyUsers) > 0 {
			return nil, errors.New("read-only users need an htpasswd file; without one, anyone may change anything")
		}
		return &Guard{}, nil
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
	return &Guard{passwords: newPasswords(file), readOnly: cfg.ReadOnlyUsers}, nil
}

// Authorize refuses a request that its route's rule does not allow, and otherwise sets its user and whether it may
// see secrets.
func (g *Guard) Authorize(r *rest.Request) error {
	// Without this, any web page could have its visitor's browser send requests, with the visitor's saved password.
	if g.crossOrigin.Check(r.HTTP) != nil {
		return model.Refuse(model.Forbidden, "A web page of another site may not change anything here.")
	}
	rule := ruleOf(r)
	if r.HidesSecrets = rule == Open; g.passwords == nil || rule == Open {
		return nil
	}
	user, password, valid := r.HTTP.BasicAuth()
	if valid {
		var err error
		if valid, err = g.passwords.verify(r.Ctx, r.ClientAddress(), user, password); err != nil {
			return err
		}
	}
	if !valid {
		r.SetHeader("WWW-Authenticate", `Basic realm="Baremetal API"`)
		return rest.Refuse(http.StatusUnauthorized, "A valid user name and password are required.")
	}
	r.User, r.HidesSecrets = user, g.IsReadOnly(user)
	if rule != Read && g.IsReadOnly(user) {
		return model.Refuse(model.Forbidden, "User %s may only read.", user)
	}
	return nil
}

// IsReadOnly reports whether a user may change nothing, and see no secrets.
func (g *Guard) IsReadOnly(user string) bool { return slices.Contains(g.readOnly, user) }

// ruleOf goes by the method for a request that has no route, so that only users learn which paths exist.
func ruleOf(r *rest.Request) rest.Rule {
	switch {
	case r.Route != nil:
		return r.Route.Rule
	case r.Reads():
		return Read
	default:
		return Write
	}
}
