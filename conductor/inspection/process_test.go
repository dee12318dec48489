package inspection_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/inspection"
	"unironic/db/model"
)

const posted = `{"logs": "H4sI", "error": null, "boot_interface": "01-52-54-00-AA-00-01", "root_disk": {"size": 107374182400},
"bmc_password": "reported-secret",
"lldp_raw": {"eno1": [[1, "04112233aabbcc"], [2, "05457468312f33"], [5, "73773100"], [7, "00140004"],
  [8, "0501c00002fe"], [127, "0080c2010064"], [127, "0080c203006503626c75"], [127, "0080c202060066"],
  [127, "00120f01036c01001e"], [127, "00120f030300000007"], [127, "00120f0405ea"], [127, "aabbcc01"], [0, ""]]},
"inventory": {"bmc_address": "192.0.2.9", "bmc_v6address": "::/0", "hostname": "host\u0000-1",
  "cpu": {"architecture": "x86_64", "count": 16, "flags": ["vmx"]}, "memory": {"physical_mb": 65536},
  "boot": {"current_boot_mode": "uefi"}, "disks": [{"size": 107374182400, "rotational": false, "wwn": null}],
  "system_vendor": {"manufacturer": "Dell Inc.", "firmware": {"vendor": "Dell", "version": "2.1", "build_date": "01/02/2024"}},
  "interfaces": [
    {"name": "eno1", "mac_address": "52:54:00:AA:00:01", "ipv4_address": "192.0.2.20", "speed_mbps": 25000},
    {"name": "eno2", "mac_address": "52:54:00:aa:00:02", "ipv6_address": "fe80::2%eno2", "client_id": "ff:00"},
    {"name": "eno2.7", "mac_address": "52:54:00:aa:00:02"},
    {"name": "eno3", "mac_address": "52:54:00:aa:00:03", "lldp": [[1, "zz"], [2], [127, "0080c2030065ff"], 7]},
    {"name": "fc0", "mac_address": "20:00:00:25:b5:00:00:0f"},
    {"name": "enp0s20f0u1u2c2", "mac_address": "b2:3a:f2:b6:05:9f"},
    {"name": "lo", "mac_address": "00:00:00:00:00:00"}]}}`

const mac1, mac2, mac3 = "52:54:00:aa:00:01", "52:54:00:aa:00:02", "52:54:00:aa:00:03"

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, model.Decode([]byte(text), &value))
	return value
}

func assertJSON(t *testing.T, want string, got any) {
	t.Helper()
	encoded, err := json.Marshal(got)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(encoded))
}

func input(t *testing.T) inspection.Input {
	t.Helper()
	report, err := inspection.Parse(decode[model.Object](t, posted))
	require.NoError(t, err)
	return inspection.Input{Report: report, Node: &model.Node{
		ID: 7, Driver: "ipmi", DriverInfo: model.Object{"ipmi_password": "node-secret", "ipmi_address": "192.0.2.9"},
	}}
}

func process(t *testing.T, in inspection.Input) inspection.Outcome {
	t.Helper()
	outcome, err := inspection.Process(in)
	require.NoError(t, err)
	return outcome
}

func pxeByMAC(ports []*model.Port) map[string]bool {
	enabled := map[string]bool{}
	for _, port := range ports {
		enabled[port.Address] = port.PXEEnabled
	}
	return enabled
}

func TestParse(t *testing.T) {
	t.Parallel()
	report := input(t).Report
	assert.Equal(t, []string{mac1, mac2, mac3}, report.MACs())
	assert.Equal(t, []string{"192.0.2.9"}, report.BMCAddresses())
	assert.Equal(t, "host-1", report.Inventory["hostname"])
	assert.NotContains(t, report.PluginData, "logs")
	assert.NotContains(t, report.PluginData, "inventory")
	assert.Empty(t, report.Failure())

	for _, body := range []string{`null`, `{}`, `{"inventory": []}`, `{"inventory": {"interfaces": []}}`} {
		_, err := inspection.Parse(decode[model.Object](t, body))
		assert.True(t, model.Refused(err, model.Invalid), body)
	}
}

func TestRamdiskErrorFailsTheInspection(t *testing.T) {
	t.Parallel()
	report, err := inspection.Parse(model.Object{"error": "collector failed: password=hunter2"})
	require.NoError(t, err)
	_, err = inspection.Process(inspection.Input{Node: &model.Node{}, Report: report})
	assert.EqualError(t, err, "the ramdisk reported an error: collector failed: password=******")
}

func TestUSBInterfaces(t *testing.T) {
	t.Parallel()
	for inventory, want := range map[string][]string{
		`{"interfaces": [{"name": "eth9", "mac_address": "BE:3A:F2:B6:05:9F"}]}`:                                       nil,
		`{"interfaces": [{"name": "usb0", "mac_address": "00:11:22:33:44:55", "ipv4_address": "169.254.3.1"}]}`:        nil,
		`{"interfaces": [{"name": "enp0s20u1", "mac_address": "00:11:22:33:44:55"}]}`:                                  {"00:11:22:33:44:55"},
		`{"interfaces": [{"name": "usb0", "mac_address": "` + mac1 + `"}], "boot": {"pxe_interface": "` + mac1 + `"}}`: {mac1},
	} {
		assert.Equal(t, want, inspection.Report{Inventory: decode[model.Object](t, inventory)}.MACs(), inventory)
	}
}

func TestAddPorts(t *testing.T) {
	t.Parallel()
	in := input(t)
	outcome := process(t, in)
	assert.Equal(t, map[string]bool{mac1: true, mac2: false, mac3: false}, pxeByMAC(outcome.NewPorts))
	assert.Len(t, outcome.NewPorts, 3)
	assert.Len(t, outcome.Report.PluginData["macs"], 3)
	assert.Len(t, outcome.Report.PluginData["all_interfaces"], 5)
	assert.Equal(t, model.Object{"cpu_arch": "x86_64"}, in.Node.Properties)
}

func TestExistingPorts(t *testing.T) {
	t.Parallel()
	in := input(t)
	in.Ports = []*model.Port{
		{Address: mac1, LocalLinkConnection: model.Object{"port_id": "mine"}}, {Address: mac2, PXEEnabled: true}, {Address: mac3},
	}
	outcome := process(t, in)
	assert.Empty(t, outcome.NewPorts)
	require.Equal(t, map[string]bool{mac1: true, mac2: false}, pxeByMAC(outcome.ChangedPorts))
	assertJSON(t, `{"port_id": "mine", "switch_id": "11:22:33:aa:bb:cc", "switch_info": "sw1"}`,
		outcome.ChangedPorts[0].LocalLinkConnection)
	assertJSON(t, `{"client-id": "ff:00"}`, outcome.ChangedPorts[1].Extra)
	assert.False(t, in.Ports[0].PXEEnabled, "the input stays as it was")

	delete(in.Report.PluginData, "boot_interface")
	assert.True(t, pxeByMAC(process(t, in).ChangedPorts)[mac2], "a boot from virtual media leaves pxe_enabled alone")
}

func TestLLDP(t *testing.T) {
	t.Parallel()
	outcome := process(t, input(t))
	assertJSON(t, `{"eno1": {"switch_chassis_id": "11:22:33:aa:bb:cc", "switch_port_id": "Eth1/3", "switch_system_name": "sw1",
		"switch_capabilities_support": ["Bridge", "Router"], "switch_capabilities_enabled": ["Bridge"],
		"switch_mgmt_addresses": ["192.0.2.254"], "switch_port_untagged_vlan_id": 100, "switch_port_vlans": [{"id": 101, "name": "blu"}],
		"switch_port_protocol_vlan_enabled": true, "switch_port_protocol_vlan_support": true, "switch_port_protocol_vlan_ids": [102],
		"switch_port_autonegotiation_enabled": true, "switch_port_autonegotiation_support": true,
		"switch_port_physical_capabilities": ["1000BASE-T fdx", "100BASE-TX fdx", "100BASE-TX hdx", "10BASE-T fdx", "10BASE-T hdx"],
		"switch_port_mau_type": "1000BASE-T full duplex", "switch_port_link_aggregation_enabled": true,
		"switch_port_link_aggregation_support": true, "switch_port_link_aggregation_id": 7, "switch_port_mtu": 1514}}`,
		outcome.Report.PluginData["parsed_lldp"])
	assert.Contains(t, outcome.Warnings, "skipped 4 malformed LLDP fields on the interface "+mac3)
}

func TestOutOfBand(t *testing.T) {
	t.Parallel()
	for before, after := range map[string]string{"a:b": "a:b,boot_mode:uefi", "boot_mode:bios": "boot_mode:bios"} {
		in := input(t)
		in.OutOfBand, in.Node.Properties = true, model.Object{"capabilities": before}
		in.Report = inspection.Report{Inventory: decode[model.Object](t, `{"memory": {"physical_mb": 1024}, "boot": {"current_boot_mode": "uefi"},
			"disks": [{"size": 1073741824}, {"size": 214748364800}, {"size": 107374182400}, {"size": null}]}`)}
		process(t, in)
		assertJSON(t, `{"memory_mb": 1024, "local_gb": 99, "capabilities": "`+after+`"}`, in.Node.Properties)
	}
}

func TestInspectorData(t *testing.T) {
	t.Parallel()
	in := input(t)
	in.Report.PluginData["data"] = decode[any](t,
		`[["firmware", "bios", "version", "3"], ["disk", "sda", "size", "100"], ["odd"]]`)
	data := inspection.InspectorData(process(t, in).Report)
	assertJSON(t, `[65536, 16, "x86_64", 99, "192.0.2.9", "`+mac1+`"]`,
		[]any{data["memory_mb"], data["cpus"], data["cpu_arch"], data["local_gb"], data["ipmi_address"],
			data["boot_interface"]})
	assertJSON(t, `{"firmware": {"bios": {"vendor": "Dell", "version": "3", "date": "01/02/2024"}},
		"disk": {"sda": {"size": 100}}, "network": {"eno1": {"speed": "25Gbps"}}}`, data["extra"])
	all := data["all_interfaces"].(model.Object)
	assertJSON(t, `{"mac": "`+mac2+`", "ip": "fe80::2", "pxe": false, "client_id": "ff:00"}`, all["eno2"])
	assert.Contains(t, all["eno1"].(model.Object)["lldp_processed"], "switch_port_vlans")
	assert.Equal(t, all["eno1"], data["interfaces"].(model.Object)["eno1"])
	assert.ElementsMatch(t, []string{"eno1", "eno2", "eno2.7", "eno3"},
		slices.Collect(maps.Keys(data["interfaces"].(model.Object))))
	assert.Equal(t, in.Report.Inventory, data["inventory"])
}

// checkReport holds for any body: what parses is processed, can be stored, and changes nothing the second time.
func checkReport(t *testing.T, body model.Object) {
	report, err := inspection.Parse(body)
	if err != nil || report.Failure() != "" {
		return
	}
	in := inspection.Input{Node: &model.Node{}, Report: report, OutOfBand: true}
	outcome := process(t, in)
	assert.Subset(t, report.MACs(), slices.Collect(maps.Keys(pxeByMAC(outcome.NewPorts))))
	encoded, err := json.Marshal([]any{outcome, inspection.InspectorData(outcome.Report)})
	require.NoError(t, err)
	assert.NotRegexp(t, `[^\\]\\u0000`, string(encoded))
	in.Ports = outcome.NewPorts
	again := process(t, in)
	assert.Empty(t, append(again.NewPorts, again.ChangedPorts...))
}

func TestDamagedReports(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	odd := decode[[]any](t, `[null, true, -1, 1e400, "", "\u0000", "0080c2", [], [[]], {}, {"name": 1}]`)
	var damage func(value any) any
	damage = func(value any) any {
		if random.IntN(12) == 0 {
			return odd[random.IntN(len(odd))]
		}
		switch value := value.(type) {
		case string:
			if random.IntN(4) == 0 {
				return value[:random.IntN(len(value)+1)]
			}
		case []any:
			for index := range value {
				value[index] = damage(value[index])
			}
		case model.Object:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				value[key] = damage(value[key])
			}
		}
		return value
	}
	for range 500 {
		body, _ := damage(decode[any](t, posted)).(model.Object)
		checkReport(t, body)
	}
}

func FuzzReport(f *testing.F) {
	f.Add([]byte(posted))
	f.Fuzz(func(t *testing.T, data []byte) {
		var body model.Object
		if model.Decode(data, &body) == nil {
			checkReport(t, body)
		}
	})
}
