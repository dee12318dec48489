//go:build compose

package compose

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const rackSize = 8

// stack is a copy of the compose stack, and the stock client set up for it.
type stack struct {
	t   *testing.T
	env []string
}

func newStack(t *testing.T) *stack {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	require.NoError(t, listener.Close())
	shipped, err := os.ReadFile("../../deploy/compose/clouds.yaml")
	require.NoError(t, err)
	require.Contains(t, string(shipped), ":6385")
	clouds := filepath.Join(t.TempDir(), "clouds.yaml")
	require.NoError(t, os.WriteFile(clouds, []byte(strings.ReplaceAll(string(shipped), ":6385", ":"+port)), 0o600))

	s := &stack{t: t, env: []string{
		"COMPOSE_PROJECT_NAME=" + uniqueName(), "COMPOSE_FILE=docker-compose.yml", "UNIRONIC_PORT=" + port,
		"OS_CLIENT_CONFIG_FILE=" + clouds, "OS_CLOUD=unironic", "XDG_CACHE_HOME=" + t.TempDir(), "no_proxy=*",
	}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.compose("logs", "--tail", "30"))
		}
		s.compose("down", "--volumes")
	})
	return s
}

func (s *stack) compose(args ...string) string {
	s.t.Helper()
	return run(s.t, s.env, "docker", append([]string{"compose"}, args...)...)
}

func (s *stack) baremetal(args ...string) string {
	s.t.Helper()
	return run(s.t, s.env, "baremetal", args...)
}

// awaitHolder returns the conductor that is running a step of the node's plan.
func (s *stack) awaitHolder(node string) (conductor string) {
	s.t.Helper()
	query := `SELECT c.name FROM node_work w JOIN conductors c ON c.id = w.holder JOIN nodes n ON n.id = w.node_id
		WHERE w.plan IS NOT NULL AND NOT w.polling AND n.name = '` + node + `'`
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var err error
		conductor, err = try(s.env, "docker", "compose", "exec", "-T", "postgres", "psql", "-U", "unironic",
			"-Atc", query)
		require.NoError(c, err)
		require.NotEmpty(c, conductor)
	}, patience, pollInterval)
	return conductor
}

func TestTheStackOutlivesAConductorAndARestart(t *testing.T) {
	s := newStack(t)
	s.compose("up", "--wait", "--no-build")
	states := []string{"node", "list", "-f", "value", "--fields", "provision_state"}
	require.Equal(t, strings.Repeat("available\n", rackSize), s.baremetal(states...)+"\n")
	assert.ElementsMatch(t, []string{"conductor-1", "conductor-2"},
		strings.Fields(s.baremetal("conductor", "list", "-f", "value", "--fields", "hostname")))
	for port := range strings.Lines(s.compose("ps",
		"--format", "{{range .Publishers}}{{if .PublishedPort}}{{println .URL}}{{end}}{{end}}")) {
		assert.Contains(t, []string{"", "127.0.0.1"}, strings.TrimSpace(port))
	}

	s.baremetal("node", "deploy", "sim-01", "--wait", "300")

	// Pausing the rack freezes the deploy that is under way, and keeps the next one in the middle of a step.
	s.baremetal("node", "deploy", "sim-02")
	s.compose("pause", "rack")
	const orphan = "sim-03"
	s.baremetal("node", "deploy", orphan)
	victim := s.awaitHolder(orphan)
	s.compose("kill", victim)
	s.compose("unpause", "rack")
	await(t, "sim-01\nsim-02\nsim-03", s.env, "baremetal", "node", "list", "--provision-state", "active", "-f", "value",
		"--sort", "name", "--fields", "name")

	inventory := func() []string {
		return []string{
			s.baremetal("node", "list", "-f", "value", "--sort", "name", "--fields", "uuid", "name", "provision_state",
				"instance_info", "last_error"),
			s.baremetal("port", "list", "-f", "value"),
		}
	}
	before := inventory()
	history := s.baremetal("node", "history", "list", orphan, "-f", "value")
	t.Logf("killed %s; the history of %s:\n%s", victim, orphan, history)

	s.compose("down")
	s.compose("up", "--wait", "--no-build")

	assert.Equal(t, before, inventory())
	assert.Contains(t, s.baremetal("node", "history", "list", orphan, "-f", "value"), history)
	// This needs the BMC's password, and so the key that sealed it.
	s.baremetal("node", "deploy", "sim-05", "--wait", "300")
	assert.NotContains(t, s.compose("logs"), "unencrypted")
}
