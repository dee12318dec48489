package api_test

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/internal/keystone"
	"unironic/internal/keystone/keystonetest"
)

func withKeystone(t *testing.T, k *keystonetest.Simulated) func(*api.Config) {
	server, err := keystone.NewServer(k.URL, nil)
	require.NoError(t, err)
	settings := map[string]string{
		"username": keystonetest.ServiceUser, "password": keystonetest.Password, "project_name": keystonetest.ServiceUser,
	}
	login, _ := keystone.ReadLogin(func(key string) string { return settings[key] })
	return func(cfg *api.Config) {
		cfg.Auth.Keystone, cfg.Auth.TokenCacheTime = keystone.NewSession(server, login), time.Hour
	}
}

func TestWhileKeystoneIsDownOnlyWhatIsKnownGetsIn(t *testing.T) {
	t.Parallel()
	k := keystonetest.Simulate(t)
	s := apitest.New(t, withKeystone(t, k), apitest.Grant(t, root))
	k.Grant("rita", "member", "red")
	known, unknown := k.Token("rita", "red"), k.Token("rita", "red")
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() { assert.Equal(t, http.StatusOK, s.Send("GET", "/v1/nodes", nil, "X-Auth-Token", known).Status) })
	}
	requests.Wait()
	assert.EqualValues(t, 1, k.Validations.Load())
	s.Expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, "X-Auth-Token", strings.Repeat("x", 8<<10+1))
	assert.EqualValues(t, 1, k.Validations.Load(), "what cannot be a token is not sent on")

	for _, status := range []int32{500, 503, 403, 302, 200, 401} {
		k.Outage.Store(status)
		s.Expect(http.StatusServiceUnavailable, "GET", "/v1/nodes", nil, "X-Auth-Token", unknown)
		s.Get("/v1/nodes", "X-Auth-Token", known)
	}
	s.By(root).Get("/v1/nodes")
	s.By(root).Expect(http.StatusServiceUnavailable, "GET", "/v1/nodes", nil, "X-Auth-Token", unknown)
	s.Expect(http.StatusNotFound, "GET", "/v1/lookup?addresses=52:54:00:00:00:01", nil)
	assert.Contains(t, s.Log.String(), "Keystone cannot be used")
	assert.NotContains(t, s.Log.String(), unknown)
	assert.NotContains(t, s.Log.String(), keystonetest.Password)
}

func TestTheServiceRenewsItsTokenAndTrustsNoneBeyondItsEnd(t *testing.T) {
	t.Parallel()
	k := keystonetest.Simulate(t)
	s := apitest.New(t, withKeystone(t, k))
	k.Grant("sam", "reader", keystonetest.System)
	s.Get("/v1/drivers", "X-Auth-Token", k.Token("sam", keystonetest.System))
	k.RevokeAll(keystonetest.ServiceUser)
	s.Get("/v1/drivers", "X-Auth-Token", k.Token("sam", keystonetest.System))

	k.Lifetime.Store(int64(time.Second))
	brief := k.Token("sam", keystonetest.System)
	require.Eventually(t, func() bool {
		return s.Send("GET", "/v1/drivers", nil, "X-Auth-Token", brief).Status == http.StatusUnauthorized
	}, time.Minute, 50*time.Millisecond)
	assert.Equal(t, []string{`Keystone uri="` + k.URL + `"`},
		s.Expect(http.StatusUnauthorized, "GET", "/v1/nodes", nil, apitest.As("sam", keystonetest.Password)...).
			Header.Values("WWW-Authenticate"))
}

func TestSigningInSetsACookieThatOnlyOurPageCanUse(t *testing.T) {
	t.Parallel()
	k := keystonetest.Simulate(t)
	s := apitest.New(t, withKeystone(t, k))
	k.Grant("rita", "admin", "red")
	login := obj{"username": " rita ", "password": keystonetest.Password}
	s.Expect(http.StatusForbidden, "POST", "/unironic/login", login, "Sec-Fetch-Site", "cross-site")
	s.Expect(http.StatusBadRequest, "POST", "/unironic/login", obj{"username": "rita"})
	s.Expect(http.StatusForbidden, "POST", "/unironic/login", obj{"username": "nobody", "password": keystonetest.Password})
	cookie, err := http.ParseSetCookie(s.Expect(http.StatusNoContent, "POST", "/unironic/login", login).Header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode)

	s.Headers = []string{"Cookie", cookie.Name + "=" + cookie.Value}
	assert.Equal(t, []any{"red"}, s.Get("/unironic/caller").Column("projects", "name"))
	s.Expect(http.StatusForbidden, "POST", "/v1/nodes", obj{"driver": "fake-hardware"}, "Sec-Fetch-Site", "same-site")
	s.Expect(http.StatusNoContent, "DELETE", "/unironic/login", nil)
	s.Expect(http.StatusUnauthorized, "GET", "/unironic/caller", nil)
	assert.NotContains(t, s.Log.String(), keystonetest.Password)
}

func TestRolesFollowTheAccessFile(t *testing.T) {
	t.Parallel()
	var file string
	s := apitest.New(t, apitest.Grant(t, root, "admin@red"), func(cfg *api.Config) {
		file, cfg.Auth.ReadOnlyUsers = cfg.Auth.AccessFile, []string{"admin@red"}
	})
	s.By(root).Get("/v1/drivers")
	s.By("admin@red").Expect(http.StatusForbidden, "POST", "/v1/nodes", obj{"driver": "fake-hardware"})

	require.NoError(t, os.WriteFile(file, []byte("admin@red reader *\n"+root+" boss *\n"), 0o600))
	s.By("admin@red").Expect(http.StatusForbidden, "GET", "/v1/drivers", nil)
	assert.Contains(t, s.Log.String(), "line 2 has no role", "the last good file stays")
	_, err := api.New(func() (cfg api.Config) {
		apitest.Grant(t, root)(&cfg)
		cfg.Auth.AccessFile = file
		return cfg
	}())
	assert.ErrorContains(t, err, "access file "+file+": line 2")

	require.NoError(t, os.WriteFile(file, []byte("admin@red reader *\n"), 0o600))
	s.By("admin@red").Get("/v1/drivers")
	assert.Contains(t, s.By(root).Expect(http.StatusForbidden, "GET", "/v1/nodes", nil).Fault(), "no line")
}
