package serve

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/cmd/unironic/internal/cliflag"
	"unironic/conductor/plan"
)

func parse(args ...string) (*Options, error) {
	var options Options
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	options.Register(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if err := cliflag.ReadEnvironment(flags); err != nil {
		return nil, err
	}
	return &options, options.Check(flags)
}

func TestTheCommandLineWinsOverTheEnvironment(t *testing.T) {
	t.Setenv("UNIRONIC_BOOT_LISTEN", " 127.0.0.1:1 ")
	t.Setenv("UNIRONIC_LISTEN", "127.0.0.1:2")
	t.Setenv("UNIRONIC_ROLES", "API, boot")
	options, err := parse("--listen", "127.0.0.1:3")
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:1", options.bootListen)
	assert.Equal(t, "127.0.0.1:3", options.listen)
	assert.Equal(t, []string{"api", "boot"}, options.roles)

	t.Setenv("UNIRONIC_LEASE_TTL", "soon")
	_, err = parse()
	assert.ErrorContains(t, err, "UNIRONIC_LEASE_TTL")
}

func TestURLsByArchitecture(t *testing.T) {
	options, err := parse("--deploy-kernel", "http://a/k?x=1,2", "--deploy-kernel",
		"amd64=https://b/k, arm64=file:///k")
	require.NoError(t, err)
	assert.Equal(t, plan.ByArch{"": "http://a/k?x=1,2", "x86_64": "https://b/k", "aarch64": "file:///k"},
		options.settings.DeployKernel)
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]cliflag.ByteSize{
		"1024": 1024, "2k": 2048, "1.5 GiB": 3 << 29, "20GB": 20 << 30,
	} {
		options, err := parse("--cache-size", text)
		require.NoError(t, err, text)
		assert.Equal(t, want, options.cacheSize, text)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, args := range [][]string{
		{"--lease-ttl", "0s"}, {"--tls-cert", "x"}, {"--cache-size", "-1"}, {"--deploy-kernel", "/boot/vmlinuz"},
		{"--log-level", "loud"}, {"--max-concurrent-cleans", "0"}, {"--read-only-users", "ann"},
		{"--bmc-read-timeout", "0"}, {"--redfish-auth-type", "digest"}, {"--redfish-tls-minimum-version", "1.0"},
		{"--redfish-tls-ciphers", "RC4"}, {"--access-file", "access"}, {"--keystone-cache-time", "2h"},
		{"--keystone-cache-time", "0s"}, {"--keystone-url", "keystone:5000"},
		{"--redfish-verify-ca", "flase"}, {"--agent-verify-ca", t.TempDir()}, {"--ipmi-cipher-suite", "99"},
	} {
		_, err := parse(args...)
		assert.ErrorContains(t, err, args[0])
	}
}
