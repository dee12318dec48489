package ironicimage

import (
	"bytes"
	"context"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newRoot holds each file, with its own name as its content.
func newRoot(t *testing.T, files ...string) string {
	root := t.TempDir()
	for _, file := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+file), 0o755))
		require.NoError(t, os.WriteFile(root+file, []byte(file), 0o644))
	}
	return root
}

func newContainer(root string, variables ...string) *Container {
	return New(append([]string{"UNIRONIC_IMAGE_ROOT=" + root, "IRONIC_IP=192.0.2.1"}, variables...), zerolog.Nop())
}

func TestVariablesAndFilesBecomeFlags(t *testing.T) {
	t.Parallel()
	const agent = "/shared/html/images/ironic-python-agent"
	for name, test := range map[string]struct {
		variables, files []string
		want             map[string]string
	}{
		"defaults": {want: map[string]string{
			"listen": ":6385", "boot-listen": ":80", "boot-retry-time": "20m0s", "api-url": "http://192.0.2.1:6385",
			"boot-url": "http://192.0.2.1:80", "media-url": "",
			"fast-track": "true", "automated-clean": "true", "agent-timeout": "1h20m0s",
			"data-dir": "/var/lib/unironic", "allow-unauthenticated": "true",
		}},
		"sensors": {
			variables: []string{"SEND_SENSOR_DATA=True"},
			want:      map[string]string{"sensor-interval": "2m40s", "sensor-nodes": "active"},
		},
		"sensors by Ironic's options": {
			variables: []string{sendSensorsOption + "=true", sensorIntervalOption + "=60", undeployedOption + "=true"},
			want:      map[string]string{"sensor-interval": "1m0s", "sensor-nodes": ""},
		},
		"sensors switched off by the option": {
			variables: []string{"SEND_SENSOR_DATA=true", sendSensorsOption + "=false", sensorIntervalOption + "=60"},
			want:      map[string]string{"sensor-interval": ""},
		},
		"defaults for nodes": {
			variables: []string{
				"OS_DEPLOY__DEFAULT_BOOT_MODE=bios", "OS_DEFAULT__DEFAULT_BOOT_INTERFACE=pxe",
				"OS_DEFAULT__DEFAULT_NETWORK_INTERFACE=neutron", "UNIRONIC_DEFAULT_INTERFACE=raid=agent",
			},
			want: map[string]string{
				"default-boot-mode": "bios", "default-interface": "inspect=agent,boot=pxe,raid=agent",
			},
		},
		"what only an inspection and the agent's lookup get": {
			variables: []string{
				"IRONIC_IPA_COLLECTORS=default,lldp", "DISABLE_DEEP_IMAGE_INSPECTION=True",
				"OS_CONDUCTOR__PERMITTED_IMAGE_FORMATS=raw,vmdk",
			},
			want: map[string]string{
				"inspection-kernel-params": "ipa-inspection-collectors=default,lldp ipa-enable-vlan-interfaces=all " +
					"ipa-inspection-dhcp-all-interfaces=1 ipa-collect-lldp=1",
				"disable-deep-image-inspection": "true", "permitted-image-formats": "raw,vmdk",
			},
		},
		"cleaning by runbook": {
			variables: []string{
				stepSourceOption + "=hybrid", runbookOption + "=usual", runbookByClassOption + "=large:full",
				runbookTraitsOption + "=False",
			},
			want: map[string]string{
				"cleaning-step-source": "hybrid", "cleaning-runbook": "usual,large:full",
				"cleaning-runbook-from-node": "false", "cleaning-runbook-ignore-traits": "true",
			},
		},
		"IPv6 on one address": {
			variables: []string{
				"IRONIC_IP=2001:db8::1/64", "LISTEN_ALL_INTERFACES=False", "IRONIC_LISTEN_PORT=1",
				"IRONIC_ACCESS_PORT=2",
			},
			want: map[string]string{"listen": "[2001:db8::1]:1", "api-url": "http://[2001:db8::1]:2"},
		},
		"TLS and an external address": {
			variables: []string{"IRONIC_EXTERNAL_IP=198.51.100.1", "HTTP_PORT=6180"},
			files: []string{
				"/certs/ironic/tls.crt", "/certs/ironic/tls.key", "/certs/vmedia/tls.crt", "/auth/ironic/htpasswd",
				"/data/x",
			},
			want: map[string]string{
				"api-url": "https://192.0.2.1:6385", "boot-peer-url": "http://192.0.2.1:6180",
				"media-api-url": "https://198.51.100.1:6385", "media-url": "https://198.51.100.1:8083",
				"boot-url":              "http://192.0.2.1:6180",
				"allow-unauthenticated": "false", "htpasswd-file": "/data/unironic/credentials/htpasswd",
			},
		},
		"variables before downloaded files": {
			variables: []string{
				"DEPLOY_KERNEL_URL_X86_64=http://a/k", "DEPLOY_RAMDISK_BY_ARCH=x86_64:http://a/r, aarch64:http://a/s,",
				"BOOTLOADER=http://a/b",
			},
			files: []string{agent + ".kernel", agent + "_x86_64.kernel", agent + "_aarch64.kernel"},
			want: map[string]string{
				"deploy-kernel":  "file://" + agent + ".kernel,aarch64=file://" + agent + "_aarch64.kernel,x86_64=http://a/k",
				"deploy-ramdisk": "aarch64=http://a/s,x86_64=http://a/r", "bootloader": "http://a/b",
				"data-dir": "/shared/unironic",
			},
		},
		"access to BMCs and agents": {
			variables: []string{
				"OS_REDFISH__AUTH_TYPE=basic", "OS_REDFISH__VERIFY_CA=/ca.pem", "OS_REDFISH__TLS_MINIMUM_VERSION=1.1",
				"OS_REDFISH__TLS_CIPHERS=HIGH",
				"OS_REDFISH__CONNECT_TIMEOUT=45", "OS_REDFISH__READ_TIMEOUT=600",
				"OS_REDFISH__ENABLE_VERIFY_BMC_CLOCK=True",
				"OS_IPMI__CIPHER_SUITE_VERSIONS=1, 3", "OS_AGENT__VERIFY_CA=False",
			},
			want: map[string]string{
				"redfish-auth-type": "basic", "redfish-verify-ca": "/ca.pem", "redfish-tls-minimum-version": "1.1",
				"redfish-tls-ciphers": "HIGH",
				"bmc-connect-timeout": "45s", "bmc-read-timeout": "10m0s", "bmc-write-timeout": "10m0s",
				"verify-bmc-clock":  "true",
				"ipmi-cipher-suite": "3", "agent-verify-ca": "False",
			},
		},
		"the consoles' ports": {
			variables: []string{"OS_CONSOLE__SOCAT_ADDRESS=fd00::1", "OS_CONSOLE__PORT_RANGE=10000:20000"},
			want:      map[string]string{"socat-listen": "[fd00::1]:10000:20000"},
		},
		"no shorter write, and both suites": {
			variables: []string{"OS_REDFISH__READ_TIMEOUT=90", "OS_IPMI__CIPHER_SUITE_VERSIONS=3,17"},
			want: map[string]string{
				"bmc-read-timeout": "1m30s", "bmc-write-timeout": "3m0s", "ipmi-cipher-suite": "",
			},
		},
		"Ironic's options before the image's variables": {
			variables: []string{
				"IRONIC_AUTOMATED_CLEAN=true", "OS_CONDUCTOR__AUTOMATED_CLEAN=False",
				"OS_DEPLOY__ERASE_DEVICES_PRIORITY=10",
			},
			want: map[string]string{"automated-clean": "false", "erase-disks": "true"},
		},
	} {
		root := newRoot(t, test.files...)
		service, err := newContainer(root, test.variables...).Service(t.Context())
		require.NoError(t, err, name)
		for flag, want := range test.want {
			assert.Equal(t, want, strings.ReplaceAll(service.Flags[flag], root, ""), "%s: --%s", name, flag)
		}
	}
}

func TestBadValuesAreNamed(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{
		"IRONIC_IP=here", "HTTP_PORT=70000", "IRONIC_AUTOMATED_CLEAN=flase", "DEPLOY_KERNEL_BY_ARCH=http://a/k",
		"OS_REDFISH__READ_TIMEOUT=soon",
	} {
		_, err := newContainer(newRoot(t), variable).Service(t.Context())
		name, _, _ := strings.Cut(variable, "=")
		assert.ErrorContains(t, err, name)
	}
}

func TestOnlyWhatWouldMatterIsWarnedOf(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	New([]string{
		"IRONIC_INSECURE=False", "OS_SENSOR_DATA__INTERVAL=60", "OS_DEPLOY__FAST_TRACK=true", "IRONIC_TLS_12_CIPHERS=x", "OS_CLOUD=x",
		"OS_REDFISH__AUTH_TYPE=basic",
	}, zerolog.New(&log)).warnAboutIgnored()
	assert.Contains(t, log.String(), "IRONIC_TLS_12_CIPHERS")
	assert.Equal(t, 1, strings.Count(log.String(), "\n"))
}

func runHTTPD(t *testing.T, httpd *Container) {
	ended := make(chan error)
	go func() { ended <- httpd.RunHTTPD(t.Context()) }()
	t.Cleanup(func() { assert.ErrorIs(t, <-ended, context.Canceled) })
}

// As in baremetal-operator's own manifests.
func TestOnlyHTTPDHasTheCertificate(t *testing.T) {
	t.Parallel()
	ironic := newRoot(t, "/auth/ironic/htpasswd", "/shared/x")
	httpd := newRoot(t, "/certs/ironic/tls.crt", "/certs/ironic/tls.key")
	require.NoError(t, os.Symlink(ironic+"/shared", httpd+"/shared"))
	runHTTPD(t, newContainer(httpd))
	service, err := newContainer(ironic, "IRONIC_REVERSE_PROXY_SETUP=true").Service(t.Context())
	require.NoError(t, err)
	for flag, want := range map[string]string{
		"tls-key": "/certs/ironic/tls.key", "htpasswd-file": "/auth/ironic/htpasswd",
	} {
		content, err := os.ReadFile(service.Flags[flag])
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
}

func TestALatePasswordFileStopsAnOpenAPI(t *testing.T) {
	t.Parallel()
	root := newRoot(t)
	service, err := newContainer(root).Service(t.Context())
	require.NoError(t, err)
	runHTTPD(t, newContainer(root, "IRONIC_HTPASSWD=user:hash"))
	assert.ErrorContains(t, service.Follow(t.Context()), "has a password file")
}

func TestDnsmasqAcceptsItsConfiguration(t *testing.T) {
	t.Parallel()
	root := newRoot(t)
	_, err := newContainer(root, "DHCP_HOSTS=a\ndhcp-script=/bin/sh").
		dnsmasqConfig(address{netip.MustParseAddr("192.0.2.1"), "eth1"}, root)
	require.ErrorContains(t, err, "line break")

	for ip, ranges := range map[string]string{
		"192.0.2.1":   "192.0.2.10,192.0.2.99,255.255.255.0;set:range_1,198.51.100.10,198.51.100.99,255.255.255.0",
		"2001:db8::1": "2001:db8::10,2001:db8::99,64",
	} {
		config, err := newContainer(root, "DHCP_RANGE="+ranges, "DNS_IP=provisioning",
			"DHCP_HOSTS=52:54:00:00:00:01,set:known; 52:54:00:00:00:02",
			"DHCP_IGNORE=tag:!known", "DHCP_OPTIONS=tag:range_1,option:router").
			dnsmasqConfig(address{netip.MustParseAddr(ip), "eth1"}, root)
		require.NoError(t, err)
		assert.Contains(t, config, "\ndhcp-host=52:54:00:00:00:02\n")
		assert.Contains(t, config, "\ndhcp-option=option:router\n")
		assert.Contains(t, config, "snponly-x86_64.efi")
		if !exists("/usr/sbin/dnsmasq") && os.Getenv("CI") == "" {
			t.Skip("dnsmasq is not installed")
		}
		require.NoError(t, os.WriteFile(root+"/conf", []byte(config), 0o644))
		output, err := exec.Command("/usr/sbin/dnsmasq", "--test", "--conf-file="+root+"/conf").CombinedOutput()
		assert.NoError(t, err, "%s\n%s", output, config)
	}
}

func TestThePodsOwnAddressIsNotProxied(t *testing.T) {
	t.Parallel()
	service, err := newContainer(newRoot(t), "no_proxy=.example").Service(t.Context())
	require.NoError(t, err)
	assert.Equal(t, ".example,192.0.2.1", service.NoProxy)
}
