package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"unironic/drivers"
)

// basicPeriod is how long the auth type auto uses Basic authentication before it asks for a session again.
const basicPeriod = 10 * time.Minute

type session struct {
	token string
	path  string
}

// login is one attempt to get a session. All operations that need one wait for it.
type login struct {
	done chan struct{}
	as   credential
	err  error
}

// credential returns what the next request should carry, and whether that is a new session.
func (s *service) credential(ctx context.Context) (credential, bool, error) {
	if s.access.username == "" {
		return credential{}, false, nil
	}
	s.mu.Lock()
	token := s.session.token
	if token != "" || s.access.authType == authBasic || time.Now().Before(s.basicUntil) {
		s.mu.Unlock()
		return credential{token: token, basic: token == ""}, false, nil
	}
	s.mu.Unlock()

	root, err := s.serviceRoot(ctx)
	if err != nil {
		return credential{}, false, err
	}
	attempt := s.startLogin(ctx, root)
	select {
	case <-attempt.done:
		return attempt.as, attempt.as.token != "", attempt.err
	case <-ctx.Done():
		return credential{}, false, fmt.Errorf("log in: %w", contextError(ctx))
	}
}

// startLogin joins the login under way, or starts one. The login goes on if the caller gives up, because cancelling it
// could leave a session that nobody can delete, and a BMC allows only a few.
func (s *service) startLogin(ctx context.Context, root *serviceRoot) *login {
	s.mu.Lock()
	if s.login != nil {
		defer s.mu.Unlock()
		return s.login
	}
	attempt := &login{done: make(chan struct{}), as: credential{token: s.session.token}}
	if attempt.as.token != "" { // Another system's operation has logged in meanwhile.
		s.mu.Unlock()
		close(attempt.done)
		return attempt
	}
	s.login = attempt
	s.mu.Unlock()

	s.pool.detach(ctx, s, func(ctx context.Context) {
		made, answered, err := s.logIn(ctx, root)
		switch {
		case err == nil:
			attempt.as.token = made.token
		case answered && s.fallBack(err):
			attempt.as.basic = true
		default:
			attempt.err = fmt.Errorf("log in: %w", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.session, s.login = made, nil
	}, attempt.done)
	return attempt
}

func (s *service) loginUnderWay() *login {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.login
}

// logIn asks for a session. On failure, answered is true if the BMC was reached and gave no session.
func (s *service) logIn(ctx context.Context, root *serviceRoot) (made session, answered bool, err error) {
	sessions := string(root.Links.Sessions)
	if sessions == "" && root.SessionService != "" {
		// SessionService has the link, but reading it takes a login.
		sessions = strings.TrimSuffix(string(root.SessionService), "/") + "/Sessions"
	}
	if sessions == "" {
		return session{}, true, fmt.Errorf("%w: the BMC offers no sessions; set driver_info %s to auto or basic",
			drivers.ErrUnsupported, keyAuthType)
	}
	got, err := s.pool.transport.send(ctx, s.access, credential{}, request{
		method: http.MethodPost, link: sessions, loginOrLogout: true,
		body: map[string]string{"UserName": s.access.username, "Password": s.access.password},
	})
	if err != nil {
		return session{}, false, err
	}
	if !got.ok() {
		problem := newRefusal(http.MethodPost, got, s.secrets()...)
		if got.status == http.StatusForbidden && problem.kind == nil {
			problem.kind = drivers.ErrCredentials
		}
		if s.access.authType == authSession && !errors.Is(problem, drivers.ErrCredentials) {
			problem.text += "; driver_info " + keyAuthType + " auto or basic needs no session"
		}
		return session{}, true, problem
	}

	var self link
	_ = self.UnmarshalJSON(got.body) // It never fails.
	// Only the path counts: behind NAT, a BMC names itself by another address.
	if location, err := url.Parse(cmp.Or(got.header.Get("Location"), string(self))); err == nil {
		made.path = location.EscapedPath()
	}
	if made.token = got.header.Get("X-Auth-Token"); made.token == "" {
		return session{}, true, fmt.Errorf("%w: the BMC's session has no token; set driver_info %s to auto or basic",
			drivers.ErrUnsupported, keyAuthType)
	}
	return made, true, nil
}

// fallBack switches to Basic authentication for a while, if that is allowed and may help.
func (s *service) fallBack(why error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.access.authType != authAuto {
		return false
	}
	// A BMC that knows only Basic also answers a login with 401, just as for a wrong password. Telling the two apart
	// can cost a second failed login, which counts towards locking the account, so it is done rarely.
	if errors.Is(why, drivers.ErrCredentials) &&
		(s.access.oneLogin || s.hadSession || time.Since(s.basicRefusedAt) < basicPeriod) {
		return false
	}
	s.basicUntil, s.noSession = time.Now().Add(basicPeriod), why
	return true
}

func (s *service) sessionWorks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hadSession = true
}

// basicRefused makes the next request try a session again, since the BMC may have Basic turned off.
func (s *service) basicRefused(problem *refusal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.basicUntil, s.basicRefusedAt = time.Time{}, time.Now()
	if why := refused(s.noSession); why != nil && drivers.Retryable(why) {
		problem.text += "; Basic authentication was tried because the login got " + why.text
	}
	return problem
}

// takeSession forgets and returns the session, if it has that token or none is given.
func (s *service) takeSession(token string) session {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.session
	if token != "" && token != taken.token {
		return session{}
	}
	s.session = session{}
	return taken
}

func (s *service) logOut(ctx context.Context, ended session) {
	if ended.path == "" {
		return
	}
	// A session that cannot be deleted expires on the BMC.
	r := request{method: http.MethodDelete, link: ended.path, loginOrLogout: true}
	got, err := s.pool.transport.send(ctx, s.access, credential{token: ended.token}, r)
	if err == nil && got.status == http.StatusUnauthorized && !s.everWorked() {
		_, _ = s.pool.transport.send(ctx, s.access, credential{basic: true}, r)
	}
}

// everWorked reports whether the BMC has accepted any token of ours.
func (s *service) everWorked() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hadSession
}
