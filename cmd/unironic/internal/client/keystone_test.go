package client

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/internal/keystone/keystonetest"
)

func TestEachKeystoneLoginFindsTheAPIAndSendsItOnlyAToken(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		fmt.Fprintf(w, "%q", r.Header.Get(tokenHeader))
	}))
	defer api.Close()
	k := keystonetest.Simulate(t)
	k.Register(api.URL)
	k.Grant("rita", "member", "red")
	id, secret := k.ApplicationCredential("rita", "red")
	openrc, url := strings.Join(k.Variables("rita", "red"), " "), "OS_AUTH_URL="+k.URL
	clouds := "clouds: {red: {auth: {auth_url: '" + k.URL + "', username: rita, project_name: red}}}"

	for name, test := range map[string]struct{ variables, refusal string }{
		"a password": {variables: openrc},
		"a credential": {variables: url + " OS_AUTH_TYPE=v3applicationcredential OS_APPLICATION_CREDENTIAL_ID=" + id +
			" OS_APPLICATION_CREDENTIAL_SECRET=" + secret},
		"a token":          {variables: url + " OS_AUTH_TYPE=token OS_PROJECT_NAME=red OS_TOKEN=" + k.Token("rita", "red")},
		"a cloud":          {variables: "OS_CLOUD=red OS_PASSWORD=" + keystonetest.Password},
		"a wrong password": {variables: openrc + " OS_PASSWORD=wrong", refusal: "refused the login of the user rita"},
		"no password":      {variables: openrc + " OS_PASSWORD=", refusal: "no password"},
		"another region":   {variables: openrc + " OS_REGION_NAME=west", refusal: "no public baremetal endpoint in west"},
	} {
		t.Run(name, func(t *testing.T) {
			newHome(t, map[string]string{"clouds.yaml": clouds})
			for entry := range strings.FieldsSeq(test.variables) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			cfg, err := locate("", "")
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			client, err := New(cfg)
			require.NoError(t, err)
			defer client.Close()
			var sent string
			require.NoError(t, client.Get(t.Context(), "/v1/nodes", &sent))
			issued, err := cfg.Keystone.Token(t.Context())
			require.NoError(t, err)
			assert.Equal(t, issued.ID, sent)
			assert.Equal(t, k.ProjectID("red"), issued.Project.ID)
		})
	}
}
