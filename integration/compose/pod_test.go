//go:build compose

package compose

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

// The containers are confined and probed as ironic-standalone-operator does it.
func TestTheImageRunsAsMetal3sPod(t *testing.T) {
	sandbox := detach(t, append(closedNetwork(t), image, "sleep", "infinity")...)
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	require.NoError(t, err)
	shared := newVolume(t, "--opt", "type=tmpfs", "--opt", "device=tmpfs")
	inPod := []string{
		"--network", "container:" + sandbox, "--no-healthcheck", "--volume", shared + ":/shared", "--tmpfs", "/data",
		"--tmpfs", "/tmp", "--env", "PROVISIONING_INTERFACE=eth0", "--env", "HTTP_PORT=6180",
		"--env", "IRONIC_HTPASSWD=admin:" + string(hash),
	}
	start := func(command string, options ...string) string {
		return detach(t, slices.Concat(inPod, options, []string{"--entrypoint", "/bin/" + command, image})...)
	}
	idle := []string{
		start("runhttpd"), start("runlogwatch.sh"), start("runironic-networking"), start("runironic-exporter"),
	}
	docker(t, "exec", idle[0], "sh", "-c", "mkdir -p /shared/html/images && cd /shared/html/images && "+
		"echo kernel >ironic-python-agent.kernel && echo ramdisk >ironic-python-agent.initramfs")
	ironic := start("runironic")
	curl := func(args ...string) []string {
		return append([]string{
			"exec", ironic, "curl", "--silent", "--output", "/dev/null", "--write-out", "%{http_code}",
		}, args...)
	}

	await(t, "", nil, "docker", "exec", ironic, "/bin/ironic-readiness")
	docker(t, "exec", ironic, "/bin/ironic-liveness")
	assert.Equal(t, "200", docker(t, curl("--head", "http://127.0.0.1:6385/v1")...))
	assert.Equal(t, "200", docker(t, curl("--head", "http://127.0.0.1:6180/images/ironic-python-agent.kernel")...))
	assert.Equal(t, "200", docker(t, curl("http://127.0.0.1:9608/metrics")...))
	assert.Equal(t, "401", docker(t, curl("http://127.0.0.1:6385/v1/nodes")...))
	assert.Equal(t, "200", docker(t, curl("--user", "admin:secret", "http://127.0.0.1:6385/v1/nodes")...))
	for _, job := range []string{"/bin/rundatabase-upgrade", "/bin/runonline-data-migrations"} {
		assert.Contains(t, docker(t, "exec", ironic, job), "private database")
	}

	address := docker(t, "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", sandbox)
	dnsmasq := start("rundnsmasq", "--env", "DHCP_RANGE="+address+",static", allowFileCapabilities,
		"--cap-add", "NET_ADMIN", "--cap-add", "NET_BIND_SERVICE", "--cap-add", "NET_RAW")
	await(t, "", nil, "docker", "exec", dnsmasq, "sh", "-c", "ss -lun | grep -q :67 && ss -lun | grep -q :69")
	docker(t, "exec", dnsmasq, "sh",
		"-c", "curl --silent --max-time 30 tftp://"+address+"/undionly.kpxe | cmp - /usr/lib/ipxe/undionly.kpxe")

	for _, name := range append(idle, ironic, dnsmasq) {
		docker(t, "stop", "-t", "120", name)
		assert.Equal(t, "0", docker(t, "inspect", "--format", "{{.State.ExitCode}}", name), logs(t, name))
	}
}
