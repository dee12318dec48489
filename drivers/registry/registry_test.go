package registry

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// A new row is covered by this test as it is.
func TestEachProtocolsRowAgreesWithItself(t *testing.T) {
	connections := Open(Options{})
	defer connections.Close(t.Context())
	for _, protocol := range Protocols() {
		t.Run(protocol.Name, func(t *testing.T) {
			info := map[string]any{protocol.AddressKey(): "192.0.2.1"}
			machine, err := connections.Connect(protocol, info)
			require.NoError(t, err)
			assert.IsType(t, protocol.Machine, machine, "Offers reads the capabilities from Machine")
			identity, err := protocol.MachineIdentity(info)
			require.NoError(t, err)
			assert.Contains(t, identity, "192.0.2.1")

			machine, err = connections.Connect(protocol, nil)
			assert.ErrorContains(t, err, protocol.AddressKey())
			assert.Nil(t, machine)
			_, err = protocol.MachineIdentity(nil)
			assert.ErrorContains(t, err, protocol.AddressKey())

			assert.Contains(t, protocol.Properties, protocol.AddressKey())
			assert.Contains(t, protocol.Properties, protocol.PasswordKey())
			assert.Equal(t, Offers[drivers.RawCommands](protocol.Interface), protocol.DescribeRaw != nil)
			assert.Same(t, protocol, ProtocolOf(protocol.Interface))
			require.NotEmpty(t, protocol.HardwareTypes)
			for _, hardware := range protocol.HardwareTypes {
				assert.Same(t, protocol, ProtocolOf(hardware.Interfaces["power"][0]), hardware.Name)
			}
		})
	}
}

func TestEachHardwareTypeHasEveryKindAndFakeHardwareTakesThemAll(t *testing.T) {
	fake, found := HardwareTypeNamed("fake-hardware")
	require.True(t, found)
	assert.Equal(t, "fake", fake.Interfaces["power"][0])
	byName := func(a, b HardwareType) int { return strings.Compare(a.Name, b.Name) }
	assert.True(t, slices.IsSortedFunc(HardwareTypes(), byName))
	for _, hardware := range HardwareTypes() {
		assert.Equal(t, InterfaceKinds(), slices.Sorted(maps.Keys(hardware.Interfaces)), hardware.Name)
		for kind, choices := range hardware.Interfaces {
			assert.NotEmpty(t, choices, kind)
			assert.Subset(t, fake.Interfaces[kind], choices, kind)
		}
	}
	_, found = HardwareTypeNamed("ilo")
	assert.False(t, found)
}

func TestOffers(t *testing.T) {
	type offers struct {
		power, bios, raw bool
		iso              drivers.BootDevice
	}
	for name, want := range map[string]offers{
		"redfish":                     {power: true, bios: true},
		"idrac-redfish":               {power: true, bios: true},
		"idrac-redfish-virtual-media": {power: true, bios: true, iso: drivers.BootCD},
		"redfish-https":               {power: true, bios: true, iso: drivers.BootUEFIHTTP},
		"ipmitool":                    {power: true, raw: true},
		"ipxe":                        {},
		"fake":                        {},
		"":                            {},
	} {
		assert.Equal(t, want, offers{
			Offers[drivers.Power](name), Offers[drivers.BIOS](name), Offers[drivers.RawCommands](name),
			ISOBootDevice(name),
		}, name)
	}
	assert.Contains(t, InterfacesOffering[drivers.BIOS](), "redfish")
	assert.NotContains(t, InterfacesOffering[drivers.BIOS](), "ipmitool")
}

func TestKeysThatOnlyOneProtocolHas(t *testing.T) {
	assert.True(t, ForcesBootDevice(map[string]any{"ipmi_force_boot_device": "True"}))
	assert.True(t, IsBridged(map[string]any{"ipmi_bridging": "single"}))
	plain := map[string]any{"ipmi_force_boot_device": false, "ipmi_bridging": "No", "": "true"}
	assert.False(t, ForcesBootDevice(plain))
	assert.False(t, IsBridged(plain))
	driver, key := Discovered()
	assert.Equal(t, []string{"ipmi", "ipmi_address"}, []string{driver, key})
}

func TestASubstituteDriverFollowsTheAddress(t *testing.T) {
	for _, test := range []struct{ driver, keys, want string }{
		{"ilo", "redfish_address", "redfish"},
		{"ilo", "ipmi_address", "ipmi"},
		{"irmc", "ipmi_address redfish_address", "redfish"},
		{"idrac", "redfish_address", "idrac"},
		{"idrac", "ipmi_address", "ipmi"},
	} {
		info := map[string]any{}
		for key := range strings.FieldsSeq(test.keys) {
			info[key] = "192.0.2.1"
		}
		hardware, err := SubstituteDriver(test.driver, info)
		require.NoError(t, err)
		assert.Equal(t, test.want, hardware.Name, test)
	}
	_, err := SubstituteDriver("ilo", map[string]any{"ilo_address": "192.0.2.1", "redfish_address": " "})
	assert.ErrorContains(t, err, "add redfish_address or ipmi_address")
}

func TestASubstituteInterfaceIsTheMostAlike(t *testing.T) {
	hardware, _ := HardwareTypeNamed("redfish")
	for _, test := range []struct{ kind, name, want string }{
		{"boot", "ilo-virtual-media", "redfish-virtual-media"},
		{"boot", "ilo-pxe", "pxe"},
		{"boot", "ilo-ipxe", "ipxe"},
		{"boot", "unheard-of", "ipxe"},
		{"bios", "idrac-redfish", "redfish"},
		{"bios", "ilo", "no-bios"},
		{"deploy", "ansible", "direct"},
		{"power", "ilo", "redfish"},
	} {
		assert.Equal(t, test.want, SubstituteInterface(test.kind, test.name, hardware.Interfaces[test.kind]), test)
	}
}
