package redfish

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSpellingsOfOneSystem(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for canonical, hosts := range map[string][]string{
		"bmc.example":      {"bmc.example", "BMC.Example.", "bmc.example:443", "bmc.example:"},
		"192.0.2.7:8443":   {"192.0.2.7:8443", "[::ffff:192.0.2.7]:8443"},
		"[2001:db8::1]":    {"2001:db8::1", "[2001:DB8:0::1]", "[2001:db8::1]:443"},
		"[fe80::1%eth0]:8": {"[fe80::1%eth0]:8", "[fe80::1%25eth0]:8"},
	} {
		for range 200 {
			address := pick("", " ") +
				pick("", "//", "https://", "HTTPS://", "redfish://", "idrac-virtualmedia+https://") + pick(hosts...)
			id := pick("1", " /1/", "Systems/1", "redfish/v1/Systems/1", "/redfish/v1/Systems/1/\n",
				"https://"+hosts[0]+"/redfish/v1/Systems/1")
			if random.IntN(2) == 0 {
				address += pick("", "/", "/redfish", "/redfish/v1/", "/redfish//v1/Systems", "/#/login")
			} else {
				address, id = address+pick("/redfish/v1/Systems/1", "/redfish/v1/Systems/1/ "), pick("", id)
			}
			config, err := ParseConfig(object{keyAddress: address, keySystemID: id})
			require.NoError(t, err)
			require.Equal(t, canonical+"/redfish/v1/systems/1", config.MachineIdentity(), "%q %q", address, id)
			require.Equal(t, "https://"+canonical+"/redfish/v1/Systems/1", config.access.address()+config.systemPath)
		}
	}
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	t.Parallel()
	config, err := ParseConfig(object{
		keyAddress: "http://proxy:80/rack 1/redfish/v1", keySystemID: json.Number("1"),
		keyPassword: json.Number("12345678901234567890"),
	})
	require.NoError(t, err)
	require.Equal(t, "http://proxy/rack%201/redfish/v1/Systems/1", config.access.address()+config.systemPath)
	require.Equal(t, "12345678901234567890", config.access.password)
	require.NotContains(t, fmt.Sprintf("%+v", config), "12345")
}

func TestBadConfigNamesTheKey(t *testing.T) {
	t.Parallel()
	for key, values := range map[string][]any{
		keyAddress: {nil, " ", "ipmi://bmc", "https://", "https:/bmc", "https//bmc", "bmc:0", "bmc:x", "a b", "[::1",
			"192.0.2.300", "https://root:hunter2@bmc", []any{"bmc"}},
		keySystemID:   {"2", "https://other/redfish/v1/Systems/1", object{}},
		keyPassword:   {[]any{"hunter2"}},
		keyVerifyCA:   {"maybe", "/no/such/file", "/dev/null"},
		keyAuthType:   {"digest"},
		keyTLSMinimum: {"1.0"},
		keyTLSCiphers: {"RC4", "HIGH:!ALL"},
	} {
		require.Contains(t, Properties(), key)
		for _, value := range values {
			info := object{keyAddress: "bmc/redfish/v1/Systems/1"}
			info[key] = value
			_, err := ParseConfig(info)
			require.ErrorContains(t, err, "driver_info "+key, value)
			require.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestCipherLists(t *testing.T) {
	t.Parallel()
	for list, want := range map[string][]uint16{
		"AES256-GCM-SHA384:DHE-RSA-AES128-SHA":    {tls.TLS_RSA_WITH_AES_256_GCM_SHA384},
		"tls_rsa_with_aes_128_cbc_sha":            {tls.TLS_RSA_WITH_AES_128_CBC_SHA},
		"EECDH+AESGCM:!ECDSA:-AES256:!aNULL:+RSA": {tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256},
		"!ECDHE,DEFAULT@SECLEVEL=1 !CBC !AES128":  {tls.TLS_RSA_WITH_AES_256_GCM_SHA384},
	} {
		require.Equal(t, want, cipherSuites(list), list)
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add("https://[::1]:8000/redfish/v1/", "Systems/a b", "HIGH")
	f.Add("bmc", "%zz/../x?y", "!:@:+")
	f.Fuzz(func(t *testing.T, address, id, ciphers string) {
		config, err := ParseConfig(object{keyAddress: address, keySystemID: id, keyTLSCiphers: ciphers})
		if err != nil {
			return
		}
		target, err := follow(config.access.origin(), config.systemPath)
		require.NoError(t, err)
		require.Equal(t, config.access.host, target.Hostname())
		require.False(t, strings.ContainsAny(config.MachineIdentity(), " \n?#"))
	})
}
