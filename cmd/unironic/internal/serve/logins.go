package serve

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"unironic/api/auth"
	"unironic/cmd/unironic/internal/client"
	"unironic/conductor/rollout"
)

// maxTokenCacheTime bounds how long a revoked token can go on working.
const maxTokenCacheTime = time.Hour

// registerLogins adds the flags that say who may use the API.
func (o *Options) registerLogins(flags *pflag.FlagSet) {
	flags.StringVar(&o.Auth.HtpasswdFile, "htpasswd-file", "",
		"bcrypt htpasswd `FILE`; without one or --keystone-url there is no authentication")
	flags.BoolVar(&o.makeAdmin, "make-admin", false,
		"in place of --htpasswd-file, make the user admin, and write its login to clouds.yaml in --data-dir")
	flags.StringSliceVar(&o.Auth.ReadOnlyUsers, "read-only-users", nil, "users who may only read")
	flags.StringVar(&o.Auth.AccessFile, "access-file", "",
		"`FILE` of lines USER ROLE PROJECT for those users, with * for the whole system (default: all may do everything)")
	flags.StringVar(&o.keystoneURL, "keystone-url", "",
		"`URL` of a Keystone whose tokens are accepted; the service logs in by the OS_ variables or --os-cloud")
	flags.StringVar(&o.keystoneCloud, "os-cloud", "",
		"`NAME` of a cloud in clouds.yaml with the service's Keystone login (default: OS_CLOUD)")
	flags.DurationVar(&o.Auth.TokenCacheTime, "keystone-cache-time", auth.DefaultTokenCacheTime,
		"how long a validated token is trusted, and so how long a revoked one may still work")
	flags.BoolVar(&o.allowUnauthenticated, "allow-unauthenticated", false,
		"listen beyond loopback without authentication")
}

func (o *Options) hasPasswords() bool { return o.Auth.HtpasswdFile != "" || o.makeAdmin }

// Authenticates reports whether the API asks for a login.
func (o *Options) Authenticates() bool { return o.hasPasswords() || o.keystoneURL != "" }

// checkLogins does not call Keystone, so that its outage keeps neither agents nor password users out.
func (o *Options) checkLogins() (err error) {
	switch {
	case len(o.Auth.ReadOnlyUsers) > 0 && !o.hasPasswords():
		return errors.New("--read-only-users needs --htpasswd-file")
	case o.Auth.AccessFile != "" && !o.hasPasswords():
		return errors.New("--access-file needs --htpasswd-file, or --make-admin; Keystone's users have their roles there")
	case o.Auth.TokenCacheTime > maxTokenCacheTime:
		return errors.New("--keystone-cache-time must be at most 1h")
	case o.keystoneURL == "" || !o.has(roleAPI) && o.metricsListen == "":
		return nil
	}
	if o.Auth.Keystone, err = client.ServiceLogin(o.keystoneURL, o.keystoneCloud); err != nil {
		return fmt.Errorf("--keystone-url: %w", err)
	}
	return nil
}

// tryKeystone puts a wrong login in the log at the start, rather than at the first token.
func (s *Service) tryKeystone(ctx context.Context) {
	session := s.Auth.Keystone
	defer session.Close()
	own, err := session.Token(ctx)
	switch {
	case err != nil && ctx.Err() == nil:
		s.log.Error().Err(err).Msg("the service cannot log in to Keystone; until it can, tokens are answered with 503")
	case err == nil:
		s.log.Info().Str("keystone", session.URL).Str("user", own.UserName()).Msg("logged in to Keystone")
	}
	<-ctx.Done()
}

// watchStarters is only for the API's role: another process may have a file of its own, for the readers of its metrics.
func (s *Service) watchStarters(ctx context.Context, parts *errgroup.Group) error {
	if !s.has(roleAPI) || s.Auth.HtpasswdFile == "" {
		return nil
	}
	users, err := auth.New(s.Auth, zerolog.Nop()) // The API's own guard logs what is wrong with the files.
	if err != nil {
		return err
	}
	parts.Go(func() error {
		rollout.New(s.Database.Store, s.Intake).WatchStarters(ctx, users, s.log)
		return nil
	})
	return nil
}
