package auth

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/keystone"
)

const (
	// DashboardPath is the page that sends a browser to SignInPath, unless it has the argument LocalArgument.
	DashboardPath, SignInPath = "/unironic", "/unironic/login"
	LocalArgument             = "local"

	// tokenCookie holds a browser's Keystone token. No process keeps a session, so any can answer.
	tokenCookie = "unironic_token"
)

// Routes let a browser sign in through Keystone and out again, and tell any caller their roles.
func (g *Guard) Routes() []rest.Route {
	secret := rest.TextOf(0, 4096)
	return []rest.Route{
		{
			Method: http.MethodPost, Pattern: SignInPath, Rule: access.Open, Status: http.StatusNoContent,
			Args: rest.Members{
				"username": rest.ShortText, "password": secret, "domain": rest.ShortText, "project": rest.ShortText,
				"application_credential_id": rest.ShortText, "application_credential_secret": secret,
			},
			Handle: g.signIn,
		},
		{
			Method: http.MethodDelete, Pattern: SignInPath, Rule: access.Open, Status: http.StatusNoContent,
			Handle: g.signOut,
		},
		{
			Method: http.MethodGet, Pattern: "/unironic/caller", Rule: access.Browse, Status: http.StatusOK,
			Handle: g.showCaller,
		},
	}
}

// RequireKeystone refuses what only makes sense with one.
func (g *Guard) RequireKeystone() error {
	if g.tokens == nil {
		return rest.NotFound("This service has no Keystone to sign in with.")
	}
	return nil
}

func wantsSignInPage(r *rest.Request) bool {
	return r.Route != nil && r.Route.Pattern == DashboardPath && !r.HTTP.URL.Query().Has(LocalArgument) &&
		strings.Contains(r.HTTP.Header.Get("Accept"), "text/html")
}

func cookieToken(r *rest.Request) string {
	if cookie, err := r.HTTP.Cookie(tokenCookie); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie removes it if the token is empty.
func setCookie(r *rest.Request, token string) {
	cookie := http.Cookie{
		Name: tokenCookie, Value: token, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Behind a proxy that ends TLS, only the page's origin shows it.
		Secure: r.HTTP.TLS != nil || strings.HasPrefix(r.HTTP.Header.Get("Origin"), "https:"),
	}
	if token == "" {
		cookie.MaxAge = -1
	}
	r.SetHeader("Set-Cookie", cookie.String())
	r.SetHeader("Cache-Control", "no-store")
}

func (g *Guard) signIn(r *rest.Request) (any, error) {
	if err := g.RequireKeystone(); err != nil {
		return nil, err
	}
	if r.HTTP.URL.RawQuery != "" {
		return nil, rest.Invalid("Send the login in the body: a proxy may log the query.")
	}
	typed := func(name string) string { return strings.TrimSpace(r.Args.Text(name)) }
	settings := map[string]string{
		"username": typed("username"), "password": r.Args.Text("password"), "domain_name": typed("domain"),
		"application_credential_id":     typed("application_credential_id"),
		"application_credential_secret": typed("application_credential_secret"),
	}
	login, _ := keystone.ReadLogin(func(key string) string { return settings[key] })
	byCredential := settings["application_credential_secret"] != ""
	if byCredential && settings["application_credential_id"] == "" ||
		!byCredential && (settings["username"] == "" || settings["password"] == "") {
		return nil, rest.Invalid("Give a user name and a password, or an application credential's id and secret.")
	}

	var token keystone.Token
	err := inTurn(r.Ctx, func() (err error) {
		if token, err = g.tokens.keystone.Issue(r.Ctx, login); errors.Is(err, keystone.ErrRefused) {
			return rest.Refuse(http.StatusUnauthorized, "Keystone refused the login.")
		} else if err != nil {
			return g.tokens.outage(r.Ctx, err)
		}
		if !byCredential { // An application credential has its own project.
			token, err = g.tokens.scoped(r.Ctx, token, typed("project"))
		}
		return err
	}, g.tokens.byAddress.of(r.ClientAddress()), g.tokens.calls)
	if err != nil {
		return nil, err
	}
	caller := callerOf(token)
	if r.User = caller.User; caller.Rights.None() {
		return nil, model.Refuse(model.Forbidden,
			"User %s has none of the roles reader, member, manager, admin and service there.", caller.User)
	}
	setCookie(r, token.ID)
	return nil, nil
}

// scoped trades a user's first token for one of the project that they chose, by name or id, or of the whole system.
// With no choice it is their default project, else the system, else their only project.
func (t *tokens) scoped(ctx context.Context, first keystone.Token, chosen string) (keystone.Token, error) {
	trade := func(key, value string) (keystone.Token, error) {
		settings := map[string]string{"token": first.ID, key: value}
		login, _ := keystone.ReadLogin(func(key string) string { return settings[key] })
		return t.keystone.Issue(ctx, login)
	}
	if chosen == "" && len(first.Roles) > 0 {
		return first, nil
	}
	if chosen == "" || chosen == wholeSystem {
		if token, err := trade("system_scope", "all"); err == nil {
			return token, nil
		} else if !errors.Is(err, keystone.ErrRefused) {
			return token, t.outage(ctx, err)
		}
	}
	projects, err := t.keystone.Projects(ctx, first.ID)
	if err != nil {
		return first, t.outage(ctx, err)
	}
	var names, fitting []string
	for _, project := range projects {
		if names = append(names, project.Name); chosen == "" || chosen == project.ID || strings.EqualFold(chosen, project.Name) {
			fitting = append(fitting, project.ID)
		}
	}
	switch {
	case len(projects) == 0:
		return first, model.Refuse(model.Forbidden, "User %s has no role in any project.", first.UserName())
	case len(fitting) > 1 && chosen != "":
		return first, rest.Invalid("Several projects have that name. Give one's id: %s.", strings.Join(fitting, ", "))
	case len(fitting) != 1:
		return first, rest.Invalid("Give one of your projects: %s.", strings.Join(names, ", "))
	}
	token, err := trade("project_id", fitting[0])
	if errors.Is(err, keystone.ErrRefused) {
		return token, model.Refuse(model.Forbidden, "Keystone does not let user %s into that project.", first.UserName())
	} else if err != nil {
		return token, t.outage(ctx, err)
	}
	return token, nil
}

// signOut revokes the cookie's token, and removes the cookie even if that fails.
func (g *Guard) signOut(r *rest.Request) (any, error) {
	if err := g.RequireKeystone(); err != nil {
		return nil, err
	}
	token := cookieToken(r)
	if setCookie(r, ""); token == "" {
		return nil, nil
	}
	defer g.tokens.forget(token)
	return nil, inTurn(r.Ctx, func() error {
		if err := g.tokens.keystone.Revoke(r.Ctx, token); err != nil {
			return g.tokens.outage(r.Ctx, err)
		}
		return nil
	}, g.tokens.byAddress.of(r.ClientAddress()), g.tokens.calls)
}

func (g *Guard) showCaller(r *rest.Request) (any, error) {
	projects := make([]any, len(r.Rights.Projects))
	for i, grant := range r.Rights.Projects {
		projects[i] = model.Object{"project": grant.Project, "name": grant.Name, "roles": rest.AnyList(grant.Roles.Names())}
	}
	r.SetHeader("Cache-Control", "no-store")
	return model.Object{
		"user": rest.OrNull(r.User), "system_roles": rest.AnyList(r.Rights.System.Names()), "projects": projects,
		"read_only": r.Rights.ReadOnly, "signed_in": g.tokens != nil && cookieToken(r) != "",
		"may": model.Object{
			"power": whereAllowed(r.Rights, access.Operate), "provision": whereAllowed(r.Rights, access.Provision),
			"delete": whereAllowed(r.Rights, access.DeleteNode), "traits": whereAllowed(r.Rights, access.Manage),
			"run_runbook": whereAllowed(r.Rights, access.WriteRunbook),
		},
	}, nil
}

// whereAllowed says on whose items the rights meet a rule for writing, so that a client need not know the policy.
func whereAllowed(rights access.Rights, rule *access.Rule) model.Object {
	if rights.ReadOnly {
		rights = access.Rights{}
	}
	return model.Object{
		"everywhere": rights.MayEverywhere(rule),
		"as_owner":   rest.AnyList(rights.Where(rule.Owner)), "as_lessee": rest.AnyList(rights.Where(rule.Lessee)),
	}
}
