package client

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testClouds = `
clouds:
  rack: &rack
    auth_type: http_basic
    auth: {endpoint: "https://rack:6385", username: admin, password: 0123}
    cacert: ~/ca.pem
  override:
    <<: *rack
    baremetal-endpoint-override: http://other
    verify: no
  flat: {auth_type: http_basic, endpoint: "http://flat", username: reader}
  secure: {auth_type: http_basic, auth: {endpoint: "http://secure", username: admin, password: old}}
  open: {baremetal_endpoint_override: "http://open", auth: {username: unused, password: unused}}
  token: {auth_type: admin_token, auth: {endpoint: "http://token", token: t0ken}}
  profiled: {profile: site, regions: [{name: east, values: {endpoint: "http://east"}}, west]}
  keystone: {baremetal_endpoint_override: "http://big", auth: {auth_url: "http://keystone", password: whole-cloud}}
  kerberos: {baremetal_endpoint_override: "http://big", auth_type: v3kerberos}
  nowhere: {auth_type: none}
`

// newHome makes an empty folder the working folder and the home, with no OS_ variable.
func newHome(t *testing.T, files map[string]string) {
	home := t.TempDir()
	t.Chdir(home)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OS_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func locate(url, flag string) (Config, error) {
	cloud, err := ChooseCloud(flag)
	if err != nil {
		return Config{}, err
	}
	return cloud.Locate(url)
}

func TestWhichServerGetsWhichLogin(t *testing.T) {
	const rack, login = "https://rack:6385", "OS_USERNAME=me OS_PASSWORD=mine "
	for name, test := range map[string]struct{ variables, url, flag, want, refusal string }{
		"the flag":                 {flag: "rack", want: rack + " admin:0123"},
		"the variable":             {variables: "OS_CLOUD=rack", want: rack + " admin:0123"},
		"the flag wins":            {variables: login + "OS_CLOUD=flat OS_ENDPOINT=x", flag: "rack", want: rack + " admin:0123"},
		"an override":              {flag: "override", want: "http://other admin:0123"},
		"secure.yaml":              {flag: "secure", want: "http://secure admin:new"},
		"no auth_type":             {flag: "open", want: "http://open :"},
		"a token":                  {flag: "token", want: "http://token :t0ken"},
		"a profile and a region":   {flag: "profiled", want: "http://east site:"},
		"another region":           {variables: "OS_REGION_NAME=west", flag: "profiled", want: "http://site site:"},
		"a missing password":       {variables: "OS_CLOUD=flat OS_PASSWORD=mine", want: "http://flat reader:mine"},
		"another user's password":  {variables: login + "OS_CLOUD=flat", want: "http://flat reader:"},
		"Keystone's password":      {variables: "OS_CLOUD=flat OS_PASSWORD=p OS_AUTH_URL=k", want: "http://flat reader:"},
		"another server's":         {variables: "OS_PASSWORD=p OS_ENDPOINT=x", flag: "flat", want: "http://flat reader:"},
		"OS_ENDPOINT wins":         {variables: login + "OS_CLOUD=rack OS_ENDPOINT=x", want: "x me:mine"},
		"--url gets no login":      {variables: "OS_CLOUD=rack", url: "x", want: "x :"},
		"nor over plain HTTP":      {variables: "OS_CLOUD=rack", url: "rack:6385", want: "rack:6385 :"},
		"--url is the cloud's":     {variables: "OS_CLOUD=rack", url: rack + "/v1", want: rack + " admin:0123"},
		"the variables' login":     {variables: login + "OS_CLOUD=rack", url: rack, want: rack + " me:mine"},
		"OS_CLOUD for Keystone":    {variables: login + "OS_CLOUD=keystone", want: "http://big :"},
		"OS_CLOUD for a plugin":    {variables: login + "OS_CLOUD=kerberos", want: " me:mine"},
		"OS_CLOUD for another":     {variables: "OS_CLOUD=missing", want: " :"},
		"the flag for a plugin":    {flag: "kerberos", refusal: "its auth_type is v3kerberos"},
		"the flag with a typo":     {flag: "rak", refusal: "which has: flat, kerberos, keystone"},
		"the flag with no address": {flag: "nowhere", refusal: "neither endpoint nor"},
		"the flag against --url":   {flag: "rack", url: "x", refusal: "different servers"},
	} {
		t.Run(name, func(t *testing.T) {
			newHome(t, map[string]string{
				".config/openstack/clouds.yaml": testClouds,
				".config/openstack/secure.yml":  "clouds: {secure: {auth: {password: new}}}",
				"clouds-public.yaml": "public-clouds: " +
					"{site: {auth_type: http_basic, endpoint: 'http://site', username: site}}",
			})
			for entry := range strings.FieldsSeq(test.variables) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			cfg, err := locate(test.url, test.flag)
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, cfg.URL+" "+cfg.Username+":"+cfg.Password+cfg.Token)
			assert.Equal(t, test.flag == "override", cfg.Insecure)
		})
	}
}

func TestTheFirstCloudsFileCounts(t *testing.T) {
	order := []string{
		"named", "clouds.yaml", "clouds.json", "xdg/openstack/clouds.yml", ".config/openstack/clouds.yaml",
		"site/openstack/clouds.yaml",
	}
	files := map[string]string{}
	for i, file := range order {
		files[file] = fmt.Sprintf(`{"clouds": {"c": {"endpoint": "host%d"}}}`, i)
	}
	newHome(t, files)
	t.Setenv("OS_CLIENT_CONFIG_FILE", "named")
	t.Setenv("XDG_CONFIG_HOME", "xdg")
	t.Setenv("XDG_CONFIG_DIRS", "none:site")
	for i, file := range order {
		cfg, err := locate("", "c")
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint("host", i), cfg.URL)
		require.NoError(t, os.Remove(file))
	}
	_, err := locate("", "c")
	require.ErrorContains(t, err, "open named: no such file")
}

func TestADamagedCloudsFileNeverShowsItsPassword(t *testing.T) {
	newHome(t, nil)
	const whole = "clouds:\n  c:\n    auth_type: http_basic\n    auth: {endpoint: h, username: u, password: s3cret}\n"
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		from := random.IntN(len(whole))
		to := from + random.IntN(len(whole)-from)
		damaged := whole[:from] + []string{"", "*", "\t", ": ", "\n", "[", "!!int "}[random.IntN(7)] + whole[to:]
		require.NoError(t, os.WriteFile("clouds.yaml", []byte(damaged), 0o600))
		if _, err := locate("", "c"); err != nil && strings.Contains(damaged, "password: s3cret") {
			refused++
			assert.NotContains(t, err.Error(), "s3cret", damaged)
		}
	}
	assert.Greater(t, refused, 50)
}

func TestACloudsCertificatesAreUsed(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	newHome(t, map[string]string{
		"c.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"k.pem": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	const own = "cert: ~/c.pem, key: ~/k.pem, "
	for settings, works := range map[string]bool{
		own + "cacert: ~/c.pem": true, own + "verify: c.pem": true, own + "verify: false": true,
		own + "insecure: true": true, own + "verify: true": false, "cacert: c.pem": false,
	} {
		text := fmt.Sprintf("clouds: {c: {endpoint: %q, %s}}", server.URL, settings)
		require.NoError(t, os.WriteFile("clouds.yaml", []byte(text), 0o600))
		cfg, err := locate("", "c")
		require.NoError(t, err)
		api, err := New(cfg)
		require.NoError(t, err)
		err = api.Get(t.Context(), "/", nil)
		assert.Equal(t, works, err == nil, "%s: %v", settings, err)
		api.Close()
	}
}
