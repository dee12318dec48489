package redfish

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"unironic/drivers"
)

// service is one BMC as one credential sees it. All its systems share it.
type service struct {
	pool   *Pool
	access access
	users  int // guarded by the pool's lock

	mu      sync.Mutex
	root    *serviceRoot
	session session
	login   *login
	// hadSession means that sessions work here, so a refused login is about the password.
	hadSession bool
	// The auth type auto uses Basic authentication until basicUntil. noSession is the reason.
	basicUntil     time.Time
	noSession      error
	basicRefusedAt time.Time
}

// send makes an authenticated request, and turns an error status into a refusal.
func (s *service) send(ctx context.Context, r request, secrets []string) (*answer, error) {
	// There are at most three attempts: with an expired session, with a new one, and with Basic authentication.
	for attempt := 1; ; attempt++ {
		as, fresh, err := s.credential(ctx)
		if err != nil {
			return nil, err
		}
		got, err := s.pool.transport.send(ctx, s.access, as, r)
		if err != nil {
			return nil, err
		}
		if got.ok() {
			if fresh {
				s.sessionWorks()
			}
			return got, nil
		}
		problem := newRefusal(r.method, got, append(append(s.secrets(), as.token), secrets...)...)
		if !errors.Is(problem, drivers.ErrCredentials) {
			return nil, problem
		}
		if as.token == "" {
			return nil, s.basicRefused(problem)
		}
		// After 401 an old session is gone already. In the other cases it may still hold a slot.
		if ended := s.takeSession(as.token); fresh || got.status != http.StatusUnauthorized {
			s.logOut(ctx, ended)
		}
		if attempt == 3 || (fresh && !s.fallBack(errors.New("the BMC refused the session it had just made"))) {
			return nil, problem
		}
	}
}

func (s *service) secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.access.password == "" {
		return []string{s.session.token}
	}
	basic := base64.StdEncoding.EncodeToString([]byte(s.access.username + ":" + s.access.password))
	return []string{s.session.token, s.access.password, basic}
}

// serviceRoot reads the root once. It should need no login, but on some BMCs it does.
func (s *service) serviceRoot(ctx context.Context) (*serviceRoot, error) {
	s.mu.Lock()
	root := s.root
	s.mu.Unlock()
	if root != nil {
		return root, nil
	}

	r, as := request{method: http.MethodGet, link: s.access.root + "/"}, credential{}
	for {
		got, err := s.pool.transport.send(ctx, s.access, as, r)
		switch {
		case err != nil:
			return nil, err
		case got.ok():
			root = &serviceRoot{}
			if err := decode(got, root); err != nil {
				return nil, fmt.Errorf("%w; check that driver_info %s names a Redfish service", err, keyAddress)
			}
			s.mu.Lock()
			s.root = root
			s.mu.Unlock()
			return root, nil
		case (got.status == http.StatusUnauthorized || got.status == http.StatusForbidden) && !as.basic &&
			s.access.username != "":
			as.basic = true
		case got.status == http.StatusNotFound && r.link != s.access.root:
			r.link = s.access.root
		case got.status == http.StatusNotFound:
			return nil, fmt.Errorf("%w; check that driver_info %s names a Redfish service",
				newRefusal(r.method, got, s.secrets()...), keyAddress)
		default:
			return nil, newRefusal(r.method, got, s.secrets()...)
		}
	}
}
