package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/internal/keystone/keystonetest"
)

const tokenCacheTime = time.Second

// The parts share one Keystone, since Debian's takes long to start.
func TestKeystone(t *testing.T) {
	t.Parallel()
	c := startCloud(t, "--keystone-cache-time", tokenCacheTime.String())
	k := c.keystone
	k.Grant("rita", "member", "red")
	k.Grant("rita", "reader", "green")
	k.Grant("bo", "admin", "blue")
	k.Grant("sam", "reader", keystonetest.System)
	red, blue := c.availableHost(sim.MachineConfig{}), c.addHost(sim.MachineConfig{})
	red.set(object{"/owner": k.ProjectID("red")})
	blue.set(object{"/owner": k.ProjectID("blue")})

	tokensGiveTheirRoles(c, red, blue)
	tokensStopWorking(c)
	commandsLogIn(c, red, blue)
	if realKeystone {
		openstackDeploysAsAMember(c, red, blue)
	}
	signInToTheDashboard(c, startBrowser(t), red, blue)
	assert.NotContains(t, c.service.output.String(), keystonetest.Password)
}

func (c *client) nodeNames() (names []string) {
	c.t.Helper()
	var page struct{ Nodes []node }
	c.expect(200, "GET", "/v1/nodes", nil).into(&page)
	for _, n := range page.Nodes {
		names = append(names, n.Name)
	}
	return names
}

func tokensGiveTheirRoles(c *cloud, red, blue *host) {
	t, k := c.t, c.keystone
	rita := c.holding(k.Token("rita", "red"))
	assert.Equal(t, []string{red.Name()}, rita.nodeNames())
	assert.Empty(t, c.holding(k.Token("rita", "green")).nodeNames())
	assert.Len(t, c.holding(k.Token("sam", keystonetest.System)).nodeNames(), 2)
	assert.Len(t, c.nodeNames(), 2)
	rita.expect(404, "GET", blue.path(""), nil)
	rita.expect(403, "DELETE", red.path(""), nil)
	assert.Contains(t, c.holding(k.Token("rita", "")).expect(403, "GET", "/v1/nodes", nil).fault(), "Log in with a project")
	refusal := c.holding("made-up").expect(401, "GET", "/v1/nodes", nil)
	assert.Equal(t, `Keystone uri="`+k.URL+`"`, refusal.header.Get("WWW-Authenticate"))
	c.holding("made-up").expect(200, "GET", "/v1", nil)

	rita.expect(202, "PUT", red.path("/maintenance"), object{"reason": "a loose cable"})
	rita.expect(202, "DELETE", red.path("/maintenance"), nil)
	var page struct {
		History []struct{ User, Project string }
	}
	rita.expect(200, "GET", red.path("/history?detail=true&sort_dir=desc&limit=1"), nil).into(&page)
	assert.Equal(t, k.UserID("rita"), page.History[0].User)
	assert.Equal(t, k.ProjectID("red"), page.History[0].Project)
	assert.NotContains(t, c.service.output.String(), rita.token)
}

func tokensStopWorking(c *cloud) {
	k := c.keystone
	k.Grant("lee", "member", "red")
	k.Grant("max", "member", "red")
	revoked, dismissed := c.holding(k.Token("lee", "red")), c.holding(k.Token("max", "red"))
	revoked.expect(200, "GET", "/v1/nodes", nil)
	dismissed.expect(200, "GET", "/v1/nodes", nil)
	k.Revoke(revoked.token)
	k.Withdraw("max", "member", "red")
	// A busy machine only makes the requests later, so this bound cannot fail by chance.
	limit := time.Now().Add(tokenCacheTime)
	for _, holder := range []*client{revoked, dismissed} {
		await.Until(c.t, func() error {
			sent := time.Now()
			_, err := holder.check(401, "GET", "/v1/nodes", nil)
			require.True(c.t, err == nil || sent.Before(limit), "it still works after the cache time: %v", err)
			return err
		})
	}
}

func commandsLogIn(c *cloud, red, blue *host) {
	t, k := c.t, c.keystone
	rita := k.Variables("rita", "red")
	assert.Contains(t, c.command(0, rita, "explain", red.Name()), "available")
	assert.Contains(t, c.command(1, rita, "explain", blue.Name()), "could not be found")
	assert.Contains(t, c.command(1, k.Variables("rita", "blue"), "explain"), "Keystone refused the login of the user rita")

	id, secret := k.ApplicationCredential("bo", "blue")
	file := writeFile(t, fmt.Sprintf(`clouds: {blue: {auth_type: v3applicationcredential, region_name: %s, auth: `+
		`{auth_url: %q, application_credential_id: %q, application_credential_secret: %q}}}`,
		keystonetest.Region, strings.TrimSuffix(k.URL, "/v3"), id, secret))
	assert.Contains(t, c.command(0, []string{"OS_CLIENT_CONFIG_FILE=" + file}, "explain", "--os-cloud", "blue", blue.Name()),
		"enroll")
}

func openstackDeploysAsAMember(c *cloud, red, blue *host) {
	client := startCLI(c.t, "openstack", c.keystone.Variables("rita", "red")...)
	assert.Equal(c.t, red.Name(), client.value("node list", "Name"))
	client.refused("node power off "+blue.Name(), "HTTP 404")
	client.refused("node set --driver-info redfish_address=http://127.0.0.1:1 "+red.Name(), "HTTP 403")
	client.refused("driver list", "HTTP 403")
	client.run(fmt.Sprintf("node set %s --instance-info image_source=%s --instance-info image_checksum=%s",
		red.Name(), c.images.Disk.URL, c.images.Disk.SHA256))
	client.run("node deploy --wait 600 " + red.Name())
	assert.Equal(c.t, c.images.Disk.SHA256, red.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
	client.run("node undeploy --wait 600 " + red.Name())
	red.settle("available")
}

func signInToTheDashboard(c *cloud, b *browser, red, blue *host) {
	signIn := func(fields object) {
		b.shows("h1", "Sign in through Keystone")
		b.finds(`document.querySelector('#local').hidden`, "false") // Its script has run.
		for name, value := range fields {
			b.eval(fmt.Sprintf(`document.querySelector('[name=%s]').value = %q`, name, value))
		}
		b.eval(`document.querySelector('button').click()`)
	}
	b.open(c.url + "/unironic/")
	signIn(object{"username": "rita", "password": "wrong"})
	b.shows(".notice", "Keystone refused the login")
	signIn(object{"password": keystonetest.Password})
	b.shows(".notice", "Give one of your projects")
	b.picture("sign-in")
	signIn(object{"project": " Red "})
	b.shows("#connection", "Live")
	b.shows(".card", red.Name())
	b.shows("#caller", "rita")
	b.picture("member")
	assert.Equal(c.t, "1 ", b.eval(`document.querySelectorAll('.card').length + ' ' + document.cookie`))

	b.eval(`document.querySelector('#caller button').click()`)
	b.shows("h1", "Sign in through Keystone")
	b.finds(`document.querySelector('#local').hidden`, "false")
	b.eval(`document.querySelector('[value=credential]').click()`)
	id, secret := c.keystone.ApplicationCredential("rita", "green")
	blue.set(object{"/lessee": c.keystone.ProjectID("green")})
	signIn(object{"application_credential_id": id, "application_credential_secret": secret})
	b.shows(".card", blue.Name())
	b.eval(`document.querySelector('.card').click()`)
	b.shows("#state", "enroll")
	b.picture("lessee")
}

// TestKeystoneTempest runs Ironic's own API tests, which make their users in Keystone and send their tokens.
func TestKeystoneTempest(t *testing.T) {
	if !realKeystone {
		t.Skip("it is part of make test-keystone")
	}
	t.Parallel()
	wanted, err := os.ReadFile("../../shared/tempest/passes-on-ironic.txt")
	require.NoError(t, err)
	c := startCloud(t)
	settings := writeFile(t, fmt.Sprintf(tempestSettings, t.TempDir(), c.keystone.URL, keystonetest.Password))
	tests := strings.Fields(string(wanted))
	command := exec.CommandContext(t.Context(), "/usr/bin/python3", append([]string{"-m", "unittest"}, tests...)...)
	command.Env = clientEnvironment(t, "TEMPEST_CONFIG_DIR="+filepath.Dir(settings),
		"TEMPEST_CONFIG="+filepath.Base(settings), "PYTHONWARNINGS=ignore")
	command.Dir = t.TempDir()
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Regexp(t, fmt.Sprintf(`Ran %d tests in \S+\s+OK\n$`, len(tests)), string(output))
	t.Logf("%d tests passed", len(tests))
}

const tempestSettings = `[DEFAULT]
log_file = %[1]s/tempest.log
[oslo_concurrency]
lock_path = %[1]s
[identity]
uri_v3 = %[2]s
[auth]
admin_username = admin
admin_password = %[3]s
admin_project_name = admin
admin_domain_name = Default
[enforce_scope]
ironic = true
[service_available]
ironic = true
cinder = false
glance = false
neutron = false
nova = false
swift = false
[baremetal]
driver = fake-hardware
enabled_hardware_types = fake-hardware,ipmi
`
