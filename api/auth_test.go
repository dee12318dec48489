package api_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/auth"
	"unironic/api/rest"
	"unironic/internal/access"
)

func TestOnlyTheOpenRoutesNeedNoPassword(t *testing.T) {
	t.Parallel()
	s, _ := apitest.NewGuarded(t)
	open := []string{
		"/", "/v1", "/v1/lookup", "/v1/heartbeat/{node}", "/v1/continue_inspection", "/unironic/live",
		"/unironic/ready", "/unironic/login", "/unironic/login/{file}",
	}
	for _, route := range answeringRoutes() {
		path := pathParameter.ReplaceAllString(route.Pattern, "x")
		assert.Equal(t, !slices.Contains(open, route.Pattern),
			s.Send(route.Method, path, nil).Status == http.StatusUnauthorized, "%s %s", route.Method, path)
		changes := route.Method != http.MethodGet && route.Method != http.MethodHead ||
			strings.Contains(path, "vendor_passthru") && filepath.Base(path) != "methods" ||
			route.Status == http.StatusSwitchingProtocols
		assert.Equal(t, changes && route.Rule != access.Open,
			s.Send(route.Method, path, nil, apitest.As("viewer", "look")...).Status == http.StatusForbidden,
			"%s %s by a read-only user", route.Method, path)
	}
	for _, path := range []string{"/nodes", "/v1/nothing", "/v1/lookup/../nodes", "/v1/heartbeat/..%2Fnodes",
		"/v1/nodes.json"} {
		refused := s.Expect(http.StatusUnauthorized, "GET", path, nil, rest.VersionHeader, "1.90")
		assert.Contains(t, refused.Header.Get("WWW-Authenticate"), "Basic")
	}
}

func TestPasswordsFollowTheFile(t *testing.T) {
	t.Parallel()
	s, file := apitest.NewGuarded(t)
	s.Expect(http.StatusCreated, "POST", "/v1/nodes", obj{"driver": "fake-hardware", "name": "n"},
		apitest.As("admin", "open:sesame")...)
	assert.Equal(t, []any{"admin"},
		s.Get("/v1/nodes/n/history?detail=true", apitest.As("viewer", "look")...).Column("history", "user"))
	for _, wrong := range [][]string{apitest.As("admin", "look"), apitest.As("admin", ""), apitest.As("nobody", "look"),
		{"Authorization", "Basic !"}} {
		s.Expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, wrong...)
	}

	require.NoError(t, os.WriteFile(file, []byte(apitest.HtpasswdLine(t, "admin", "changed")+"viewer:look\n"), 0o600))
	s.Expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, apitest.As("admin", "changed")...)
	s.Get("/v1/nodes", apitest.As("viewer", "look")...)
	assert.Equal(t, 1, strings.Count(s.Log.String(), "line 2 has a plain password"), "the last good file stays")

	require.NoError(t, os.WriteFile(file, []byte(apitest.HtpasswdLine(t, "admin", "changed")), 0o600))
	s.Expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, apitest.As("admin", "open:sesame")...)
	s.Expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, apitest.As("viewer", "look")...)
	s.Get("/v1/nodes", apitest.As("admin", "changed")...)

	require.NoError(t, os.Remove(file))
	s.Get("/v1/nodes", apitest.As("admin", "changed")...)
	assert.NotContains(t, s.Log.String(), "sesame")
	assert.NotContains(t, s.Log.String(), "look")
}

func TestABadPasswordFileStopsTheStart(t *testing.T) {
	t.Parallel()
	for content, cause := range map[string]string{"# nobody\n": "no users", "admin:$apr1$abc$def\n": "line 1",
		"admin\n": "htpasswd -B"} {
		file := filepath.Join(t.TempDir(), "htpasswd")
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		_, err := api.New(api.Config{Auth: auth.Config{HtpasswdFile: file}})
		assert.ErrorContains(t, err, cause)
	}
	_, err := api.New(api.Config{Auth: auth.Config{ReadOnlyUsers: []string{"viewer"}}})
	assert.ErrorContains(t, err, "htpasswd")
}

func TestAnotherSitesPageCannotChangeAnything(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.Expect(http.StatusForbidden, "POST", "/v1/nodes", obj{"driver": "fake-hardware"}, "Sec-Fetch-Site", "cross-site")
	s.Expect(http.StatusCreated, "POST", "/v1/nodes", obj{"driver": "fake-hardware"}, "Sec-Fetch-Site", "same-origin")
}
