package api

import (
	"context"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

func htpasswdLine(t testing.TB, user, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return user + ":$2y" + string(hash[3:]) + "\r\n" // as Apache's htpasswd writes it
}

func as(user, password string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}
}

func newGuardedSite(t *testing.T) (s *site, file string) {
	file = filepath.Join(t.TempDir(), "htpasswd")
	content := "\ufeff# operators\r\n\r\n" + htpasswdLine(t, "admin", "open:sesame") + htpasswdLine(t, "viewer", "look")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return newSite(t, func(cfg *Config) { cfg.HtpasswdFile, cfg.ReadOnlyUsers = file, []string{"viewer"} }), file
}

func TestOnlyTheOpenRoutesNeedNoPassword(t *testing.T) {
	t.Parallel()
	s, _ := newGuardedSite(t)
	open := []string{"/", "/v1", "/v1/lookup", "/v1/heartbeat/{node}", "/v1/continue_inspection", "/unironic/live", "/unironic/ready"}
	for _, route := range allRoutes() {
		path := pathParameter.ReplaceAllString(route.pattern, "x")
		assert.Equal(t, !slices.Contains(open, route.pattern), s.send(route.method, path, nil).status == http.StatusUnauthorized, "%s %s", route.method, path)
		changes := route.method != http.MethodGet && route.method != http.MethodHead || strings.Contains(path, "vendor_passthru") && filepath.Base(path) != "methods"
		assert.Equal(t, changes && !route.open, s.send(route.method, path, nil, as("viewer", "look")...).status == http.StatusForbidden,
			"%s %s by a read-only user", route.method, path)
	}
	for _, path := range []string{"/nodes", "/v1/nothing", "/v1/lookup/../nodes", "/v1/heartbeat/..%2Fnodes", "/v1/nodes.json"} {
		refused := s.expect(http.StatusUnauthorized, "GET", path, nil, versionHeader, "1.90")
		assert.Contains(t, refused.header.Get("WWW-Authenticate"), "Basic")
	}
}

func TestPasswordsFollowTheFile(t *testing.T) {
	t.Parallel()
	s, file := newGuardedSite(t)
	s.expect(http.StatusCreated, "POST", "/v1/nodes", obj{"driver": "fake-hardware", "name": "n"}, as("admin", "open:sesame")...)
	assert.Equal(t, []any{"admin"}, s.get("/v1/nodes/n/history?detail=true", as("viewer", "look")...).column("history", "user"))
	for _, wrong := range [][]string{as("admin", "look"), as("admin", ""), as("nobody", "look"), {"Authorization", "Basic !"}} {
		s.expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, wrong...)
	}

	require.NoError(t, os.WriteFile(file, []byte(htpasswdLine(t, "admin", "changed")+"viewer:look\n"), 0o600))
	s.expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, as("admin", "open:sesame")...)
	s.expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, as("viewer", "look")...)
	s.get("/v1/nodes", as("admin", "changed")...)
	assert.Contains(t, s.log.String(), "line 2 is not")

	require.NoError(t, os.Remove(file))
	s.get("/v1/nodes", as("admin", "changed")...)
	assert.NotContains(t, s.log.String(), "sesame")
	assert.NotContains(t, s.log.String(), "look")
}

func TestAProvenPasswordNeedsNoBcrypt(t *testing.T) {
	t.Parallel()
	s, _ := newGuardedSite(t)
	s.get("/v1/nodes", as("admin", "open:sesame")...)
	auth := s.handler.(*server).auth
	for range cap(auth.processors) {
		auth.processors <- struct{}{} // as a flood of wrong passwords would
	}
	s.get("/v1/nodes", as("admin", "open:sesame")...)

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := auth.verify(gone, "192.0.2.1", "admin", "wrong")
	assert.ErrorIs(t, err, context.Canceled, "a new password must wait for its turn")
}

func TestABadPasswordFileStopsTheStart(t *testing.T) {
	t.Parallel()
	for content, cause := range map[string]string{"# nobody\n": "no users", "admin:$apr1$abc$def\n": "line 1", "admin\n": "htpasswd -B"} {
		file := filepath.Join(t.TempDir(), "htpasswd")
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		_, err := New(Config{HtpasswdFile: file})
		assert.ErrorContains(t, err, cause)
	}
	_, err := New(Config{ReadOnlyUsers: []string{"viewer"}})
	assert.ErrorContains(t, err, "htpasswd")
}

func TestAnotherSitesPageCannotChangeAnything(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.expect(http.StatusForbidden, "POST", "/v1/nodes", obj{"driver": "fake-hardware"}, "Sec-Fetch-Site", "cross-site")
	s.expect(http.StatusCreated, "POST", "/v1/nodes", obj{"driver": "fake-hardware"}, "Sec-Fetch-Site", "same-origin")
}

func FuzzHtpasswd(f *testing.F) {
	f.Add("# c\r\n" + htpasswdLine(f, "a", "b") + ":\nx:$2y$\n")
	f.Fuzz(func(t *testing.T, content string) {
		accounts, _ := parseHtpasswd(content)
		for user, account := range accounts {
			require.Contains(t, content, user+":"+string(account.hash))
		}
	})
}
