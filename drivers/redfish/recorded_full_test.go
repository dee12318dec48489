package redfish

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// The values here were taken from the recordings' JSON, not from the driver's output.
const (
	fullDell      = "full/dell-r750"
	fullLenovo    = "full/lenovo-sr670-v2"
	fullBlueField = "full/openbmc-nvidia-bluefield"
)

func recordedMachine(t *testing.T, name string) *Machine {
	t.Helper()
	return startRecorded(t, name).machine(t, newTestPool(t), nil)
}

func TestRecordedInventory(t *testing.T) {
	t.Parallel()
	const xeon = "Intel(R) Xeon(R) Gold 6354 CPU @ 3.00GHz"
	kioxia := func(slot, serial string) drivers.Disk {
		return drivers.Disk{
			Name: "PCIe SSD in Slot " + slot + " in Bay 1", Bytes: 1920383410176, Model: "Dell Ent NVMe CM6 RI 1.92TB",
			Vendor: "KIOXIA Corporation", Serial: serial, Rotational: new(false),
		}
	}
	intel := func(serial string) drivers.Disk {
		return drivers.Disk{
			Name: "1.60TB NVMe SSD", Bytes: 16e11, Model: "SSDPF2KE016T9L", Vendor: "LENOVO (Intel)", Serial: serial,
			Rotational: new(false),
		}
	}
	tests := map[string]drivers.Inventory{
		fullDell: {
			Interfaces: []drivers.NetworkInterface{
				{Name: "NIC.Embedded.1-1-1", MAC: "70:b5:e8:f0:52:dc"}, {Name: "NIC.Integrated.1-2-1", MAC: "e4:3d:1a:13:27:f1"},
				{Name: "NIC.Integrated.1-1-1", MAC: "e4:3d:1a:13:27:f0"}, {Name: "NIC.Embedded.2-1-1", MAC: "70:b5:e8:f0:52:dd"},
				{Name: "NIC.Slot.5-1", MAC: "b8:3f:d2:90:97:c4"},
			},
			Disks: []drivers.Disk{
				kioxia("2", "61P0A06CTCD8"), kioxia("1", "61M0A08ZTCD8"), kioxia("0", "61X0A002TCD8"),
			},
			CPU:    drivers.CPU{Count: 72, Architecture: "x86_64", Model: xeon, MHz: 4000}, // A GPU is listed first.
			Memory: drivers.Memory{PhysicalMB: 512 << 10},
			SystemVendor: drivers.SystemVendor{
				Manufacturer: "Dell Inc.", Product: "PowerEdge R750", Serial: "F54P1G3",
				UUID: "4c4c4544-0035-3410-8050-c6c04f314733",
			},
		},
		fullLenovo: {
			Hostname:   "host.example",
			Interfaces: []drivers.NetworkInterface{}, // Its one interface is the link to the BMC.
			Disks:      []drivers.Disk{intel("PHAB1234034Z1P9SGN"), intel("PHAB123401GY1P9SGN")},
			CPU:        drivers.CPU{Count: 72, Architecture: "x86_64", Model: xeon, MHz: 3600},
			Memory:     drivers.Memory{PhysicalMB: 512 << 10},
			SystemVendor: drivers.SystemVendor{
				Manufacturer: "Lenovo", Product: "ThinkSystem SR670 V2", Serial: "J101RZ43",
				UUID: "bc20d65a-1a53-11ec-8c43-7e8ae1d5a277",
			},
		},
		fullBlueField: {
			Interfaces: []drivers.NetworkInterface{}, Disks: []drivers.Disk{},
			SystemVendor: drivers.SystemVendor{Serial: "MT2328XZ185R", UUID: "90633594-1a24-ee11-8000-a088c2088072"},
		},
	}
	for name, want := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := recordedMachine(t, name).Inventory(t.Context())
			require.NoError(t, err)
			want.Boot.Mode, got.Storage = drivers.BootModeUEFI, nil
			require.Equal(t, want, got)
		})
	}
}

func TestRecordedStorageControllers(t *testing.T) {
	t.Parallel()
	inventory, err := recordedMachine(t, fullDell).Inventory(t.Context())
	require.NoError(t, err)
	require.Len(t, inventory.Storage, 3)
	got, err := json.Marshal([]any{inventory.Storage[0].Drives[0], inventory.Storage[1]})
	require.NoError(t, err)
	require.JSONEq(t, `
		[{"id": "Disk.Bay.2:Enclosure.Internal.0-1", "name": "PCIe SSD in Slot 2 in Bay 1",
		"size": 1920383410176, "media_type": "SSD", "protocol": "PCIe", "serial_number": "61P0A06CTCD8",
		"manufacturer": "KIOXIA Corporation", "model": "Dell Ent NVMe CM6 RI 1.92TB", "revision": "2.1.3",
		"status": {"state": "Enabled", "health": "OK", "health_rollup": "OK"}}, {"id": "AHCI.Embedded.1-1",
		"name": "C620 Series Chipset Family SSATA Controller [AHCI mode]", "drives": [],
		"storage_controllers": [{"member_id": "0",
		"name": "C620 Series Chipset Family SSATA Controller [AHCI mode]", "raid_types": [],
		"controller_protocols": ["PCIe"], "device_protocols": [], "status": {"state": "Enabled"}}]}]`, string(got))
}

func TestRecordedDellListsOnlyEnabledAddresses(t *testing.T) {
	t.Parallel()
	b := startRecorded(t, fullDell)
	machine := b.machine(t, newTestPool(t), nil)
	inventory, err := machine.Inventory(t.Context())
	require.NoError(t, err)
	first := inventory.Interfaces[0]
	addresses, err := machine.MACAddresses(t.Context())
	require.NoError(t, err)
	require.Contains(t, addresses, first.MAC)

	b.edit("/redfish/v1/systems/system.embedded.1/ethernetinterfaces/"+strings.ToLower(first.Name),
		object{"Status": object{"State": "Disabled"}})
	enabled, err := machine.MACAddresses(t.Context())
	require.NoError(t, err)
	require.Equal(t, addresses[1:], enabled)
}

func TestRecordedDellNamesItsOnePXEPort(t *testing.T) {
	t.Parallel()
	b := startRecorded(t, fullDell)
	machine := b.machine(t, newTestPool(t), nil)
	for _, step := range []struct{ enable, want string }{{"PxeDev2EnDis", "e4:3d:1a:13:27:f0"}, {"PxeDev1EnDis", ""}} {
		b.edit("/redfish/v1/systems/system.embedded.1/bios", object{"Attributes": object{step.enable: "Enabled"}})
		inventory, err := machine.Inventory(t.Context())
		require.NoError(t, err)
		require.Equal(t, step.want, inventory.Boot.PXEInterface)
	}
}

func TestRecordedBIOS(t *testing.T) {
	t.Parallel()
	yes, no := new(true), new(false)
	tests := map[string]struct {
		types       map[string]int
		readOnly    int
		samples     []drivers.BIOSSetting
		good, wrong drivers.BIOSValues
	}{
		fullDell: {
			types: map[string]int{"Enumeration": 258, "String": 141, "Integer": 54, "Password": 2}, readOnly: 223,
			samples: []drivers.BIOSSetting{
				{Name: "AcPwrRcvry", Value: new("Last"), AttributeType: new("Enumeration"), AllowableValues: []string{"Last", "On", "Off"}, ReadOnly: no},
				{Name: "AcPwrRcvryUserDelay", Value: new("120"), AttributeType: new("Integer"), LowerBound: new(int64(120)), UpperBound: new(int64(600)), ReadOnly: no},
				{Name: "AesNi", Value: new("Enabled"), AttributeType: new("String"), MinLength: new(int64(0)), MaxLength: new(int64(8)), ReadOnly: yes},
				{Name: "SetupPassword", AttributeType: new("Password"), MinLength: new(int64(0)), MaxLength: new(int64(32)), ReadOnly: no},
			},
			good:  drivers.BIOSValues{"AcPwrRcvry": "On", "AcPwrRcvryUserDelay": "600", "AesNi": "Enabled"},
			wrong: drivers.BIOSValues{"AcPwrRcvry": "Maybe", "AcPwrRcvryUserDelay": "119", "AesNi": "Disabled"},
		},
		fullLenovo: {
			types: map[string]int{"Enumeration": 264, "String": 77, "Integer": 27, "Boolean": 5}, readOnly: 55,
			samples: []drivers.BIOSSetting{
				{
					Name: "NetworkStackSettings_Mediadetectcount", Value: new("1"), AttributeType: new("Integer"),
					LowerBound: new(int64(1)), UpperBound: new(int64(50)), ReadOnly: no,
				},
				{Name: "Processors_UpstreamForwardingEnable", Value: new("false"), AttributeType: new("Boolean"), ReadOnly: no},
			},
			good: drivers.BIOSValues{
				"NetworkStackSettings_Mediadetectcount": "50", "Processors_UpstreamForwardingEnable": "True",
			},
			wrong: drivers.BIOSValues{
				"NetworkStackSettings_Mediadetectcount": "51", "Processors_UpstreamForwardingEnable": "On",
			},
		},
		fullBlueField: { // Its BIOS names no registry.
			types: map[string]int{"Boolean": 10, "String": 7},
			samples: []drivers.BIOSSetting{
				{Name: "Boot Partition Protection", Value: new("false"), AttributeType: new("Boolean"), ReadOnly: no},
			},
			good: drivers.BIOSValues{
				"Enable SMMU": "false", "NicMode": "NicMode", "Host Privilege Level": "Restricted",
			},
			wrong: drivers.BIOSValues{"Enable SMMU": "2"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			machine := recordedMachine(t, name)
			settings, err := machine.BIOSSettings(t.Context())
			require.NoError(t, err)
			types, readOnly := map[string]int{}, 0
			for _, setting := range settings {
				require.NotNil(t, setting.AttributeType, setting.Name)
				types[*setting.AttributeType]++
				if *setting.ReadOnly {
					readOnly++
				}
			}
			require.Equal(t, test.types, types)
			require.Equal(t, test.readOnly, readOnly)
			for _, want := range test.samples {
				want.ResetRequired = yes
				require.Equal(t, want,
					settings[slices.IndexFunc(settings, func(s drivers.BIOSSetting) bool { return s.Name == want.Name })])
			}

			require.NoError(t, machine.CheckBIOS(t.Context(), test.good))
			err = machine.CheckBIOS(t.Context(), test.wrong)
			require.ErrorIs(t, err, drivers.ErrInvalid)
			for name := range test.wrong {
				require.ErrorContains(t, err, `"`+name+`"`)
			}
		})
	}
}

func TestRecordedFirmware(t *testing.T) {
	t.Parallel()
	const broadcom, mellanox = "Broadcom Inc. and subsidiaries", "Mellanox Technologies"
	tests := map[string][]drivers.FirmwareComponent{
		fullDell: {
			{Component: "bios", Version: "1.8.2"},
			{Component: "bmc", Version: "6.00.30.00", Model: "15G Monolithic"},
			{Component: "nic:NIC.Embedded.1", Version: "21.80.9", Vendor: broadcom},
			{Component: "nic:VNFCVBA14I00AD", Version: "21.80.16.95", Vendor: broadcom, Model: "BRCM 2P 25G SFP 57414S OCP NIC", Serial: "VNFCVBA14I00AD"},
			{Component: "nic:MT2242XZ00QA", Version: "24.40.10.00", Vendor: mellanox, Model: "BlueField-2 SmartNIC Main Card", Serial: "MT2242XZ00QA"},
			{Component: "nic:InfiniBand.Slot.7", Version: "20.31.10.14", Vendor: mellanox},
		},
		fullLenovo: { // Its adapters show empty versions.
			{Component: "bios", Version: "U8E112A"},
			{Component: "bmc", Version: "TGBT20E 1.40 2021-05-17", Model: "Lenovo XClarity Controller"},
		},
		fullBlueField: {{Component: "bmc", Version: "BF-23.10-4", Model: "OpenBmc"}},
	}
	for name, want := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := recordedMachine(t, name).FirmwareComponents(t.Context())
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}

func TestRecordedManagers(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		clock    string
		progress drivers.BootProgress
	}{
		fullDell:   {clock: "2024-08-08T18:48:10-05:00"},
		fullLenovo: {clock: "2023-02-13T17:33:52Z"},
		fullBlueField: {"2023-11-21T10:33:25Z", drivers.BootProgress{
			State: drivers.POSTOver, Mark: "OSRunning 1970-01-20T16:22:42.592374+00:00", Stage: "a running operating system",
		}},
		"hpe-dl385-gen10plus":  {"2024-08-15T21:43:28Z", drivers.BootProgress{State: drivers.POSTOver, Mark: "FinishedPost", Stage: drivers.StageAfterPOST}},
		"supermicro-sys-821ge": {"2023-11-30T21:01:15Z", drivers.BootProgress{State: drivers.POSTOver, Mark: "SystemHardwareInitializationComplete", Stage: drivers.StageAfterPOST}},
		"ami-nvidia-dgx-h100":  {clock: "2024-07-10T22:11:16Z"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			machine := recordedMachine(t, name)
			clock, err := machine.BMCClock(t.Context())
			require.NoError(t, err)
			require.Equal(t, test.clock, clock.Format(time.RFC3339))
			progress, err := machine.BootProgress(t.Context())
			require.NoError(t, err)
			require.Equal(t, test.progress, progress)
			require.NoError(t, machine.RestartBMC(t.Context()))
			if name == fullLenovo || name == fullBlueField { // The others lack their chassis, or Dell's services.
				require.NoError(t, machine.BMCReady(t.Context()))
			}
		})
	}
}
