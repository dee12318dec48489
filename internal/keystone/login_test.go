package keystone

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/internal/keystone/keystonetest"
)

func loginOf(t *testing.T, query string) Login {
	settings, err := url.ParseQuery(query)
	require.NoError(t, err)
	login, hasSecret := ReadLogin(settings.Get)
	require.True(t, hasSecret)
	return login
}

func TestALoginHasTheScopeThatItsSettingsName(t *testing.T) {
	for settings, want := range map[string]string{
		"project_name=red":                                           `{"project":{"domain":{"id":"default"},"name":"red"}}`,
		"tenant_name=red&domain_name=lab":                            `{"project":{"domain":{"name":"lab"},"name":"red"}}`,
		"project_name=red&user_domain_name=ldap":                     `{"project":{"domain":{"id":"default"},"name":"red"}}`,
		"project_name=r&project_domain_id=1&project_domain_name=lab": `{"project":{"domain":{"id":"1"},"name":"r"}}`,
		"project_name=red&project_id=7&project_domain_name=lab":      `{"project":{"id":"7"}}`,
		"system_scope=all":                                           `{"system":{"all":true}}`,
		"":                                                           `null`,
	} {
		login := loginOf(t, "username=rita&password=p&"+settings)
		scope, err := login.options.ToTokenV3ScopeMap()
		require.NoError(t, err, settings)
		got, err := json.Marshal(scope)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(got), settings)
	}
}

func TestAWrongPasswordIsNotTriedAgainAtOnce(t *testing.T) {
	k := keystonetest.Simulate(t)
	server, err := NewServer(k.URL+"/", nil)
	require.NoError(t, err)
	session, before := NewSession(server, loginOf(t, "username=rita&password=wrong")), k.Logins.Load()
	_, err = session.Validate(t.Context(), "token")
	require.ErrorIs(t, err, ErrRefused)
	session.refusedAt = session.refusedAt.Add(100 * refusalPause) // for a busy machine
	_, err = session.Token(t.Context())
	require.ErrorContains(t, err, "the user rita")
	assert.Equal(t, before+1, k.Logins.Load())
}
