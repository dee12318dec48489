package ipmi

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAddressForms(t *testing.T) {
	t.Parallel()
	for want, forms := range map[string][]map[string]any{
		"ipmi://bmc.example:623": {
			{keyAddress: " BMC.example. "},
			{keyAddress: "ipmi://bmc.example/", keyPort: "", keyBridging: "no", keyKg: ""},
			{keyAddress: "bmc.example:623", keyPort: json.Number("623"), keyVersion: json.Number("2.0")},
			{keyAddress: "bmc.example", keyPrivilege: "operator", keyVersion: json.Number("2"), keySuite: json.Number("17")},
		},
		"ipmi://[2001:db8::1]:6230": {
			{keyAddress: "2001:DB8:0::1", keyPort: " 6230"},
			{keyAddress: "[2001:db8::1]:6230"},
		},
	} {
		for _, info := range forms {
			config, err := ParseConfig(info)
			require.NoError(t, err, info)
			require.Equal(t, want, config.MachineIdentity())
		}
	}
}

func TestBadConfigNamesTheKey(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		key   string
		value any
	}{
		{keyAddress, nil}, {keyAddress, "https://bmc.example"}, {keyAddress, "admin:hunter2@bmc"}, {keyAddress, "bmc -o"},
		{keyPort, "ipmi"}, {keyPort, 624}, {keyUsername, "seventeen-letters"},
		{keyPrivilege, "root"}, {keyVersion, "3"}, {keySuite, 4}, {keySuite, 259}, {keyForceBoot, "maybe"},
		{keyBridging, "triple"}, {keyBridging, true}, {keyKg, "a1b"}, {keyKg, "hunter2!"}, {keyKg, strings.Repeat("a1", 21)},
	} {
		info := map[string]any{keyAddress: "bmc.example:623"}
		info[test.key] = test.value
		_, err := ParseConfig(info)
		require.ErrorContains(t, err, "driver_info "+test.key, test.value)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParseConfig(f *testing.F) {
	for _, seed := range []string{"bmc", "[::1]:623", "ipmi://192.0.2.1/", "fe80::1%eth0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if config, err := ParseConfig(map[string]any{keyAddress: address}); err == nil {
			again, err := ParseConfig(map[string]any{keyAddress: fmt.Sprint(config)})
			require.NoError(t, err)
			require.Equal(t, config, again)
		}
	})
}
