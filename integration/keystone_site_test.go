package integration

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/internal/keystone/keystonetest"
)

// realKeystone has the tests run against Debian's Keystone, in place of the simulated one.
var realKeystone = os.Getenv("UNIRONIC_KEYSTONE") == "debian"

// cloud is a site that takes both a Keystone's tokens and the password of metal3, as whom its client calls.
type cloud struct {
	*site
	keystone *keystonetest.Keystone
	service  *process
}

func startCloud(t *testing.T, flags ...string) *cloud {
	c := &cloud{}
	if realKeystone {
		c.keystone = keystonetest.Debian(t)
	} else {
		c.keystone = keystonetest.Simulate(t).Keystone
	}
	c.site = newSite(t, dbtest.URL(t), sim.Config{}, "--keystone-url", c.keystone.URL,
		"--htpasswd-file", writeFile(t, htpasswdLine(t, "metal3", "sesame")))
	c.user, c.password = "metal3", "sesame"
	c.keystone.Register(c.url)
	c.service = c.serve(flags...)
	c.service.prepare = func(command *exec.Cmd) {
		command.Env = append(command.Env, c.keystone.Variables(keystonetest.ServiceUser, keystonetest.ServiceUser)...)
	}
	c.service.start().awaitOutput("logged in to Keystone")
	return c
}

// holding returns a client that sends the token.
func (c *cloud) holding(token string) *client {
	holder := newClient(c.t, c.url)
	holder.token = token
	return holder
}

// command runs one of ours, which must end with the status, and returns all that it printed.
func (c *cloud) command(status int, variables []string, args ...string) string {
	c.t.Helper()
	command := exec.CommandContext(c.t.Context(), binary, args...)
	command.Env = clientEnvironment(c.t, append(variables, "GORACE=atexit_sleep_ms=0")...)
	printed, _ := command.CombinedOutput()
	require.Equal(c.t, status, command.ProcessState.ExitCode(), "%s", printed)
	require.NotContains(c.t, string(printed), keystonetest.Password)
	return strings.Join(strings.Fields(string(printed)), " ")
}
