//go:build compose

package compose

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var confined = []string{"run", "--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges"}

const allowFileCapabilities = "--security-opt=no-new-privileges=false"

// closedNetwork returns the options for a network with no route out, where DHCP is safe. As on a
// host's network, ports below 1024 need a capability.
func closedNetwork(t *testing.T) []string {
	t.Helper()
	network := docker(t, "network", "create", "--internal", uniqueName())
	t.Cleanup(func() { docker(t, "network", "rm", network) })
	return []string{"--network", network, "--sysctl", "net.ipv4.ip_unprivileged_port_start=1024"}
}

// detach starts a confined container until the test ends, and returns its name.
func detach(t *testing.T, args ...string) string {
	t.Helper()
	name := uniqueName()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(logs(t, name))
		}
		docker(t, "rm", "--force", "--volumes", name)
	})
	docker(t, slices.Concat(confined, []string{"--detach", "--name", name}, args)...)
	return name
}

func logs(t *testing.T, name string) string {
	t.Helper()
	return run(t, nil, "sh", "-c", `docker logs "$0" 2>&1`, name)
}

func newVolume(t *testing.T, options ...string) string {
	t.Helper()
	volume := docker(t, slices.Concat([]string{"volume", "create"}, options, []string{uniqueName()})...)
	t.Cleanup(func() { docker(t, "volume", "rm", volume) })
	return volume
}

// serve starts the image on a volume, and returns its name and URL once it is healthy.
func serve(t *testing.T, volume, port string, args ...string) (name, url string) {
	t.Helper()
	name = detach(t, append([]string{
		"--health-interval", "1s", "--volume", volume + ":/var/lib/unironic", "--publish", "127.0.0.1::" + port, image,
	}, args...)...)
	await(t, "healthy", nil, "docker", "inspect", "--format", "{{.State.Health.Status}}", name)
	return name, "http://" + docker(t, "port", name, port)
}

func TestOneContainerIsAWholeDurableServiceBehindAPassword(t *testing.T) {
	volume := newVolume(t)
	first, url := serve(t, volume, "6385")
	password := docker(t, "exec", first, "cat", "/var/lib/unironic/admin-password")
	require.Len(t, password, 40)
	baremetal := func(url string, args ...string) string {
		return run(t,
			[]string{
				"OS_AUTH_TYPE=http_basic", "OS_ENDPOINT=" + url, "OS_USERNAME=admin", "OS_PASSWORD=" + password,
				"no_proxy=*",
			}, "baremetal", args...)
	}

	assert.Equal(t, "401", run(t, nil, "curl", "--silent", "--noproxy", "*", "--output", "/dev/null",
		"--write-out", "%{http_code}", url+"/v1/nodes"))
	assert.NotContains(t, logs(t, first), password)
	uuid := baremetal(url, "node", "create", "--driver", "fake-hardware", "-f", "value", "-c", "uuid")

	docker(t, "kill", first)
	// The health check must follow the flag.
	second, url := serve(t, volume, "7000", "--listen", ":7000")
	assert.Equal(t, uuid, baremetal(url, "node", "list", "-f", "value", "--fields", "uuid"))

	// The commands of docs/containers.md.
	copied := newVolume(t)
	run(t, []string{"FROM=" + second, "TO=" + copied, "IMAGE=" + image, "FOLDER=" + t.TempDir()},
		"sh", "-ec", `cd "$FOLDER"
		docker exec $FROM unironic backup - >backup.sql
		docker exec $FROM cat /var/lib/unironic/secret.key >secret.key
		docker run --rm -i -v $TO:/var/lib/unironic $IMAGE sh -c 'umask 077; cat >~/secret.key' <secret.key
		docker run --rm -i -v $TO:/var/lib/unironic $IMAGE restore - <backup.sql`)
	third, url := serve(t, copied, "6385")
	password = docker(t, "exec", third, "cat", "/var/lib/unironic/admin-password")
	assert.Equal(t, uuid, baremetal(url, "node", "list", "-f", "value", "--fields", "uuid"))

	docker(t, "stop", "-t", "120", second)
	assert.Equal(t, "0", docker(t, "inspect", "--format", "{{.State.ExitCode}}", second))
}

func TestAReplicaRefusesToListenWithoutAuthentication(t *testing.T) {
	_, err := try(nil, "docker", slices.Concat(confined,
		[]string{"--rm", "--network", "none", image, "--database-url", "postgres://127.0.0.1/unironic"})...)
	require.ErrorContains(t, err, "give --htpasswd-file, or --allow-unauthenticated")
}

func TestTheImagesUserServesNetworkBoot(t *testing.T) {
	name := detach(t,
		append(closedNetwork(t), allowFileCapabilities, "--cap-add", "NET_BIND_SERVICE", "--cap-add", "NET_RAW",
			"--health-interval", "1s", image, "--tftp-listen", ":69", "--dhcp-interface", "eth0")...)
	await(t, "healthy", nil, "docker", "inspect", "--format", "{{.State.Health.Status}}", name)
	assert.Contains(t, docker(t, "exec", name, "ss", "-lun"), ":67 ")
	docker(t, "exec", name, "sh",
		"-c", "curl --silent --max-time 30 tftp://127.0.0.1/undionly.kpxe | cmp - /usr/lib/ipxe/undionly.kpxe")
}

func TestTheImageHoldsTheLoadersAndNoKey(t *testing.T) {
	script := `set -e
		echo $(id -u):$(id -g)
		ls /usr/lib/ISOLINUX/isolinux.bin /usr/lib/PXELINUX/pxelinux.0 /usr/lib/syslinux/modules/bios/ldlinux.c32 \
			/usr/lib/ipxe/undionly.kpxe /usr/lib/ipxe/snponly.efi /usr/lib/ipxe/ipxe.efi \
			/usr/lib/grub/*/monolithic/grubnet*.efi -L >/dev/null
		cd /usr/share/unironic/loaders
		for uefi in x64 aa64; do grep -l 'Debian Secure Boot CA' shim$uefi.efi gcd$uefi.efi grubnet$uefi.efi; done
		cat /templates/uefi_esp_x86_64.img /templates/uefi_esp_aarch64.img | grep -aoE '(BOOT|GRUB)(X64 |AA64)EFI' | tr -d ' '`
	printed := docker(t, slices.Concat(confined, []string{"--rm", "--network", "none", image, "sh", "-c", script})...)
	assert.Equal(t, []string{
		"997:994", "shimx64.efi", "gcdx64.efi", "grubnetx64.efi", "shimaa64.efi", "gcdaa64.efi", "grubnetaa64.efi",
		"BOOTX64EFI", "GRUBX64EFI", "BOOTAA64EFI", "GRUBAA64EFI",
	}, strings.Fields(printed))
	assert.Empty(t,
		docker(t, "run", "--rm", "--network", "none", "--user", "0", image, "find", "/etc", "-name", "*.key"))
}
