package redfish

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// The recordings hold only what was read, so writes show where the driver sends them and no more.
func TestRecordedServers(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		system, vendor, serial string
		mode                   drivers.BootMode
		bootAt, cdTarget       string
		onceOnly, nmi          bool
		slots                  int
		insertAt               string
	}{
		"dell-r750": {
			system: "System.Embedded.1", vendor: "Dell", serial: "F54P1G3", mode: drivers.BootModeUEFI, cdTarget: "Cd",
			nmi:   true,
			slots: 4, insertAt: "POST /redfish/v1/systems/system.embedded.1/virtualmedia/1/actions/virtualmedia.insertmedia",
		},
		"hpe-dl385-gen10plus": {
			system: "1", vendor: "HPE", serial: "MXQ302099S", mode: drivers.BootModeUEFI, cdTarget: "Cd", nmi: true,
			slots: 2, insertAt: "POST /redfish/v1/managers/1/virtualmedia/2/actions/virtualmedia.insertmedia",
		},
		"supermicro-sys-821ge": {
			system: "1", vendor: "Supermicro", serial: "S889914X3710910", mode: drivers.BootModeUEFI, cdTarget: "UsbCd",
			nmi:   true,
			slots: 3, insertAt: "POST /redfish/v1/managers/1/virtualmedia/virtualmedia1/actions/virtualmedia.insertmedia",
		},
		"lenovo-sr670-v2": {
			system: "1", vendor: "Lenovo", serial: "J105958B", mode: drivers.BootModeUEFI, cdTarget: "Cd",
			onceOnly: true, nmi: true,
			slots: 10, insertAt: "PATCH /redfish/v1/systems/1/virtualmedia/ext1",
		},
		"openbmc-nvidia-gb200": {
			system: "System_0", vendor: "NVIDIA", bootAt: "/settings", cdTarget: "Cd", nmi: true,
			slots: 2, insertAt: "POST /redfish/v1/managers/bmc_0/virtualmedia/usb2/actions/virtualmedia.insertmedia",
		},
		"ami-nvidia-dgx-h100": {system: "DGX", vendor: "AMI", serial: "1662923610124", bootAt: "/sd", cdTarget: "Cd"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startRecorded(t, name)
			ctx, pool := t.Context(), newTestPool(t)
			machine, path := b.machine(t, pool, nil), "/redfish/v1/Systems/"+test.system
			writes := func() []string {
				return slices.DeleteFunc(b.seen(), func(request string) bool {
					return strings.HasPrefix(request, http.MethodGet)
				})
			}

			identity, err := machine.Identify(ctx)
			require.NoError(t, err)
			require.Equal(t, b.machine(t, pool, object{keySystemID: path}).config.MachineIdentity(), identity.Machine)
			require.Equal(t, []any{test.vendor, test.serial, test.mode}, []any{
				identity.Vendor, identity.Serial, identity.BootMode,
			})

			b.seen()
			requirePower(t, machine, drivers.PowerOn)
			require.Len(t, b.seen(), 1, "a warm poll")
			require.NoError(t, machine.SetPower(ctx, drivers.SwitchOff))
			requirePower(t, machine, drivers.PowerOff)
			if err := machine.SetPower(ctx, drivers.InjectNMI); test.nmi {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, drivers.ErrUnsupported)
			}

			devices, err := machine.BootDevices(ctx)
			require.NoError(t, err)
			require.Subset(t, devices, []drivers.BootDevice{drivers.BootPXE, drivers.BootDisk, drivers.BootCD})
			override, err := machine.BootOverride(ctx)
			require.NoError(t, err)
			require.Equal(t, drivers.BootOverride{Mode: test.mode}, override)
			b.seen()
			override, err = machine.SetBootOverride(ctx, drivers.BootOverride{
				Device: drivers.BootCD, Persistent: true, Mode: drivers.BootModeUEFI,
			})
			require.NoError(t, err)
			require.Equal(t, drivers.BootOverride{Device: drivers.BootCD, Persistent: !test.onceOnly, Mode: test.mode},
				override)
			bootAt := strings.ToLower(path) + test.bootAt
			require.Equal(t, []string{"PATCH " + bootAt}, writes())
			require.Equal(t, test.cdTarget, b.tree[bootAt]["Boot"].(object)[fieldTarget])

			slots, err := machine.Slots(ctx)
			require.NoError(t, err)
			require.Len(t, slots, test.slots)
			require.NoError(t, machine.EjectMedia(ctx, drivers.MediaCD))
			if _, err := machine.InsertMedia(ctx, drivers.MediaCD, testImage); test.slots == 0 {
				require.ErrorIs(t, err, drivers.ErrUnsupported)
			} else {
				require.NoError(t, err)
				require.Equal(t, []string{test.insertAt}, writes())
			}

			_, err = b.machine(t, pool, object{keySystemID: "/redfish/v1/Managers"}).PowerState(ctx)
			require.ErrorContains(t, err, path)
		})
	}
}

func requirePower(t *testing.T, machine *Machine, want drivers.PowerState) {
	t.Helper()
	state, err := machine.PowerState(t.Context())
	require.NoError(t, err)
	require.Equal(t, want, state)
}

func startRecorded(t *testing.T, name string) *treeBMC {
	t.Helper()
	tree, err := os.ReadFile("../../../shared/redfish/" + name + ".json")
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("the recordings are not beside the repository: %v", err)
	}
	require.NoError(t, err)
	b := newTreeBMC(t, string(tree))
	b.Start()
	return b
}
