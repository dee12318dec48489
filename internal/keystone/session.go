package keystone

import (
	"context"
	"errors"
	"time"
)

const (
	// renewAhead keeps a token from expiring on its way.
	renewAhead = 30 * time.Second
	// refusalPause keeps a wrong password from locking the account, or from loading Keystone.
	refusalPause = 10 * time.Second
)

// Session keeps one login's token fresh. It logs in at its first use, and is safe for concurrent use.
type Session struct {
	*Server
	login Login

	// turn is a lock that a context can give up waiting for.
	turn      chan struct{}
	token     Token
	refusal   error
	refusedAt time.Time
}

func NewSession(server *Server, login Login) *Session {
	return &Session{Server: server, login: login, turn: make(chan struct{}, 1)}
}

// Token returns a token that is not about to expire.
func (s *Session) Token(ctx context.Context) (Token, error) { return s.Renew(ctx, "") }

// Renew is Token, but does not return the one that has just been refused.
func (s *Session) Renew(ctx context.Context, refused string) (Token, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return Token{}, ctx.Err()
	}
	if s.token.ID != "" && s.token.ID != refused && time.Until(s.token.ExpiresAt) > renewAhead {
		return s.token, nil
	}
	if time.Since(s.refusedAt) < refusalPause {
		return Token{}, s.refusal
	}
	var err error
	if s.token, err = s.Issue(ctx, s.login); errors.Is(err, ErrRefused) {
		s.refusal, s.refusedAt = err, time.Now()
	}
	return s.token, err
}

// Validate asks about somebody else's token. Only ErrInvalidToken is a verdict on that token.
func (s *Session) Validate(ctx context.Context, subject string) (token Token, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout) // Callers wait in line for a login that hangs.
	defer cancel()
	var own Token
	for range 2 { // Our own token may have been revoked.
		if own, err = s.Renew(ctx, own.ID); err != nil {
			return Token{}, err
		}
		if token, err = s.validate(ctx, own.ID, subject); !errors.Is(err, ErrRefused) {
			break
		}
	}
	return token, err
}
