package apitest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/api"
)

// Grant writes an htpasswd file and an access file. Each user is named ROLE@PROJECT, and more roles follow a +.
func Grant(t testing.TB, users ...string) func(*api.Config) {
	var accounts, grants strings.Builder
	for _, user := range users {
		accounts.WriteString(HtpasswdLine(t, user, "sesame"))
		for grant := range strings.SplitSeq(user, "+") {
			grants.WriteString(user + " " + strings.Replace(grant, "@", " ", 1) + "\n")
		}
	}
	htpasswd, access := filepath.Join(t.TempDir(), "htpasswd"), filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(htpasswd, []byte(accounts.String()), 0o600))
	require.NoError(t, os.WriteFile(access, []byte(grants.String()), 0o600))
	return func(cfg *api.Config) { cfg.Auth.HtpasswdFile, cfg.Auth.AccessFile = htpasswd, access }
}

// By returns the site as one of Grant's users calls it.
func (s *Site) By(user string) *Site {
	seen := *s
	seen.Headers = As(user, "sesame")
	return &seen
}
