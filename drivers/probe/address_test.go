package probe

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseAddress(t *testing.T) {
	const system = "/redfish/v1/Systems/1"
	for text, want := range map[string]string{
		"\ufeff BMC.Example.\r\n":           "? https://bmc.example",
		"192.0.2.7:8443/":                   "? https://192.0.2.7:8443",
		"2001:DB8::7":                       "? https://[2001:db8::7]",
		"fd00::7":                           "? https://[fd00::7]",
		"idrac:8443":                        "? https://idrac:8443",
		"ilo5://bmc":                        "? https://bmc",
		"bmc:623":                           "ipmi ipmi://bmc:623",
		"ipmi:bmc:6230":                     "ipmi ipmi://bmc:6230",
		"libvirt://192.0.2.7:6233/?abc=def": "ipmi ipmi://192.0.2.7:6233",
		"IPMI://[2001:db8::7]?privilegelevel=operator": "ipmi ipmi://[2001:db8::7] map[ipmi_priv_level:OPERATOR]",
		"https://bmc/restgui/start.html?x=1#/login":    "redfish https://bmc",
		"'http://bmc:8000/redfish/v1/'":                "redfish http://bmc:8000",
		"https://bmc/redfish/v1/Managers/1":            "redfish https://bmc",
		"https://bmc/redfish.html":                     "redfish https://bmc",
		"bmc" + system + "/Bios":                       "redfish https://bmc " + system,
		"https://proxy/r7" + system:                    "redfish https://proxy/r7/redfish/v1 /r7" + system,
		"redfish://bmc/foo/bar":                        "redfish https://bmc /foo/bar",
		"redfish-uefihttp+http://bmc" + system + "/":   "redfish http://bmc " + system,
		"redfish-virtualmedia://[::1]:8443" + system:   "redfish https://[::1]:8443 " + system,
		"idrac-virtualmedia+https://bmc" + system:      "redfish https://bmc " + system,
		"idrac-redfish://bmc":                          "redfish https://bmc",
		"ilo5-redfish://bmc/redfish/v1":                "redfish https://bmc",
		"ilo5-virtualmedia://bmc/":                     "redfish https://bmc",
		"https://root:p@ss%2F1@bmc":                    "redfish https://bmc root p@ss/1",
		"ipmi:secret@bmc":                              "? https://bmc ipmi secret",
	} {
		target, err := ParseAddress(text)
		require.NoError(t, err, text)
		protocol, settings := target.Protocol, ""
		if protocol == "" {
			protocol = "?"
		}
		if len(target.Settings) > 0 {
			settings = fmt.Sprint(target.Settings)
		}
		got := []string{protocol, target.Address(), target.System, settings, target.Username, target.Password}
		assert.Equal(t, want, strings.Join(strings.Fields(strings.Join(got, " ")), " "), text)
	}
	for text, says := range map[string]string{
		"": "no valid host", "https://": "no valid host", "bmc:0": "port", "ftp://bmc": "unknown scheme",
		"https://root:a/b@bmc": "unclear", "https://bmc/#/login?next=a@b": "unclear",
	} {
		_, err := ParseAddress(text)
		assert.ErrorContains(t, err, says, text)
	}
}

func TestAPasswordInAnAddressIsNeverShown(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	mark := func() string { return pick("", "", "@", ":", "/", "//", "#", "?", "%", "%40", "[", "]", " ", "1") }
	for range 5000 {
		text := pick("", "https://", "ipmi://", "redfish+http://", "ftp://") + pick("root", "ipmi", "https", "") + ":" +
			mark() + "hunter" + mark() + "hunter" + mark() + "@" + pick("bmc", "[::1]:623", "bmc/redfish/v1", "")
		if strings.HasPrefix(text, "ipmi://hunter") || strings.HasPrefix(text, "https://hunter") {
			continue // The user and the slashes have become a scheme.
		}
		target, err := ParseAddress(text)
		require.NotContains(t, fmt.Sprint(err, target, target.System, target.Username), "hunter", text)
	}
}

func TestMetal3IsToldOnlyWhatItCanTake(t *testing.T) {
	for text, want := range map[string]string{
		"https://[2001:db8::7]:8443/redfish/v1/Systems/1": "redfish://[2001:db8::7]:8443/redfish/v1/Systems/1",
		"ipmi://bmc?privilegelevel=OPERATOR":              "ipmi://bmc?privilegelevel=OPERATOR",
		"https://rack_7":                                  "",
		"https://[fe80::1%25eth0]":                        "",
		"https://proxy/r7/redfish/v1":                     "",
	} {
		target, err := ParseAddress(text)
		require.NoError(t, err)
		got := target.metal3("redfish")
		assert.Equal(t, want, got.Address)
		assert.Equal(t, want == "", got.Obstacle != "")
	}
}
