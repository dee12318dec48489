package apitest

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/api"
)

func HtpasswdLine(t testing.TB, user, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return user + ":$2y" + string(hash[3:]) + "\r\n" // as Apache's htpasswd writes it
}

// As is the header for a user, in the form that Send takes.
func As(user, password string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}
}

// NewGuarded is a site with the users admin (password open:sesame) and viewer (look), who is read-only.
func NewGuarded(t *testing.T) (s *Site, file string) {
	file = filepath.Join(t.TempDir(), "htpasswd")
	content := "\ufeff# operators\r\n\r\n" + HtpasswdLine(t, "admin", "open:sesame") + HtpasswdLine(t, "viewer", "look")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return New(t, func(cfg *api.Config) { cfg.Auth.HtpasswdFile, cfg.Auth.ReadOnlyUsers = file, []string{"viewer"} }), file
}
