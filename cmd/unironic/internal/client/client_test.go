package client

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func connect(t *testing.T, cfg Config) *Client {
	client, err := New(cfg)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string][3]string{
		"http://ironic.test:6385/v1/":        {"http://ironic.test:6385"},
		"Ironic.test:6385":                   {"http://ironic.test:6385"},
		"ironic.test:443":                    {"https://ironic.test:443"},
		"HTTPS://ironic.test/baremetal/v1":   {"https://ironic.test/baremetal"},
		"[::1]:6385/unironic/#/nodes":        {"http://[::1]:6385"},
		"https://ops:p%40ss@ironic.test":     {"https://ironic.test", "ops", "p@ss"},
		"ops:a/b#c?d@e:100%@ironic.test:80/": {"http://ironic.test:80", "ops", "a/b#c?d@e:100%"},
	} {
		client := connect(t, Config{URL: " " + typed + " \n"})
		assert.Equal(t, want, [3]string{client.URL(), client.cfg.Username, client.cfg.Password}, typed)
	}
	for _, typed := range []string{
		"", "ftp://ironic.test", "http://", "http://ops:secret", "ops:secret@", "http://ironic.test/?secret",
	} {
		_, err := New(Config{URL: typed})
		assert.Equal(t, errBadURL, err, typed)
	}
}

func FuzzPasswordStaysOutOfTheURL(f *testing.F) {
	for _, password := range []string{"plain", "a@b", "a/b?c#d", "://", "%zz", "\x00"} {
		f.Add(password)
	}
	f.Fuzz(func(t *testing.T, password string) {
		root, _, err := splitURL("https://ops:" + password + "@ironic.test/v1")
		require.NoError(t, err)
		require.Equal(t, "https://ironic.test", root.String())
	})
}

func TestEnvironment(t *testing.T) {
	for name, test := range map[string]struct {
		variables string
		want      Config
		refusal   string
	}{
		"basic":            {variables: "OS_AUTH_TYPE=http_basic OS_INSECURE=True", want: Config{Username: "ops", Password: "secret", Insecure: true}},
		"basic by default": {want: Config{Username: "ops", Password: "secret"}},
		"none":             {variables: "OS_AUTH_TYPE=none"},
		"token":            {variables: "OS_AUTH_TYPE=password OS_TOKEN=abc", want: Config{Token: "abc"}},
		"no Keystone":      {variables: "OS_AUTH_TYPE=password", refusal: "no auth_url"},
		"another plugin":   {variables: "OS_AUTH_TYPE=v3kerberos", refusal: "those supported are"},
	} {
		t.Run(name, func(t *testing.T) {
			const common = "OS_AUTH_TYPE= OS_AUTH_URL= OS_TOKEN= OS_CACERT= OS_INSECURE= OS_ENDPOINT=ironic.test " +
				"OS_USERNAME=ops OS_PASSWORD=secret "
			for pair := range strings.FieldsSeq(common + test.variables) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			cfg, err := FromEnvironment("")
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			test.want.URL = "ironic.test"
			assert.Equal(t, test.want, cfg)
		})
	}
}

func TestRequestAndAnswer(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"seen": "%s %s %s:%s %s", "body": %s}`, r.Method, r.URL, user, password,
			r.Header.Get(versionHeader), body)
	})
	var answer map[string]any
	client := connect(t, Config{URL: address + "/v1", Username: "ops", Password: "secret"}).WithVersion("1.81")
	require.NoError(t,
		client.Do(t.Context(), http.MethodPut, "/v1/x?y=1", json.Number("12345678901234567890"), &answer))
	assert.Equal(t,
		map[string]any{"seen": "PUT /v1/x?y=1 ops:secret 1.81", "body": json.Number("12345678901234567890")}, answer)
	assert.ErrorContains(t, client.Get(t.Context(), "/", &answer), "check the URL")
}

func TestRefusals(t *testing.T) {
	for body, want := range map[string]string{
		`{"error_message": "{\"faultstring\": \"Node x is locked.\\nTraceback (most recent call last)\"}"}`: "Node x is locked.",
		`{"error_message": {"faultstring": "Node \u001b[2J x"}}`:                                            "Node [2J x",
		`{"error": {"message": "No such token."}}`:                                                          "No such token.",
		`<html><head><title>409</title></head><h1>Try later</h1></html>`:                                    "Try later",
		`got secret as Basic b3BzOnNlY3JldA==`:                                                              "got secret as Basic ******",
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusConflict) })
		err := connect(t, Config{URL: address, Username: "ops", Password: "secret"}).Get(t.Context(), "/v1", nil)
		assert.EqualError(t, err, address+" answered 409 Conflict: "+want)
		assert.Equal(t, http.StatusConflict, Status(err))
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	client := connect(t, Config{Token: "abc", URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case "/near":
			http.Redirect(w, r, "/here", http.StatusFound)
		default:
			fmt.Fprint(w, r.Header.Get("X-Auth-Token"), r.Header.Get("Last-Event-Id"))
		}
	})})
	assert.ErrorContains(t, client.Get(t.Context(), "/away", nil), "redirects to "+elsewhere)
	assert.Equal(t, http.StatusFound, Status(client.Do(t.Context(), http.MethodPut, "/near", 1, nil)),
		"a write must not become a GET")

	response, err := client.Open(t.Context(), "/near", http.Header{"Last-Event-Id": {"7"}})
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "abc7", string(body))
}

func TestTrust(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	assert.ErrorContains(t, connect(t, Config{URL: server.URL}).Get(t.Context(), "/", nil), "OS_CACERT")
	assert.NoError(t, connect(t, Config{URL: server.URL, CACert: authority}).Get(t.Context(), "/", nil))
	assert.NoError(t, connect(t, Config{URL: server.URL, Insecure: true}).Get(t.Context(), "/", nil))
}
