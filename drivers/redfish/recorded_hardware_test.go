package redfish

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
	"unironic/drivers/raid"
)

func TestRecordedHardware(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		settings, nics, disks, volumes int
		threads, memoryGiB             int64
		firmware, raid, pendingAt      string
		health                         drivers.Health
	}{
		"dell-r750":            {455, 5, 3, 0, 72, 512, "bios=1.8.2 bmc=6.00.30.00", "", "settings", drivers.HealthOK},
		"hpe-dl385-gen10plus":  {277, 7, 18, 1, 0, 1024, "bios=A42 v2.60 (08/11/2022) bmc=iLO 5 v2.72", "DE081000", "settings", drivers.HealthCritical},
		"supermicro-sys-821ge": {379, 11, 8, 0, 0, 2048, "bios=1.4 bmc=11.01.01", "", "sd", drivers.HealthOK},
		"lenovo-sr670-v2":      {348, 4, 4, 0, 128, 1024, "bios=U8E122J bmc=TGBT42S 2.83 2023-07-05", "M.2", "pending", drivers.HealthOK},
		"openbmc-nvidia-gb200": {403, 0, 9, 0, 144, 960, "bmc=GB200Nvl-24.12-8", "", "settings", drivers.HealthOK},
		"ami-nvidia-dgx-h100":  {223, 5, 0, 0, 0, 2048, "bios=1.1.3 bmc=23.11.20", "", "sd", drivers.HealthOK},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startRecorded(t, name)
			ctx, machine := t.Context(), b.machine(t, newTestPool(t), nil)

			settings, err := machine.BIOSSettings(ctx)
			require.NoError(t, err)
			require.Len(t, settings, test.settings)
			state, err := machine.BIOSState(ctx)
			require.NoError(t, err)
			require.Empty(t, state.Messages)
			want := drivers.BIOSValues{state.Text[0]: "changed"}
			b.seen()
			_, err = machine.StageBIOS(ctx, want)
			require.NoError(t, err)
			requests := b.seen()
			require.Regexp(t, "^"+http.MethodPatch+" .*/bios/"+test.pendingAt+"$", requests[len(requests)-1])
			state, err = machine.BIOSState(ctx)
			require.NoError(t, err)
			require.Empty(t, state.Unstaged(want))
			require.Len(t, state.Unapplied(want), 1)
			_, err = machine.ResetBIOS(ctx)
			require.NoError(t, err)

			components, err := machine.FirmwareComponents(ctx)
			require.NoError(t, err)
			var versions []string
			for _, c := range components {
				versions = append(versions, c.Component+"="+c.Version)
			}
			require.Equal(t, test.firmware, strings.Join(versions, " "))
			if _, err = machine.UpdateFirmware(ctx, drivers.FirmwareBMC, testImage); name == "openbmc-nvidia-gb200" {
				require.ErrorIs(t, err, drivers.ErrUnsupported)
			} else {
				require.NoError(t, err)
			}

			inventory, err := machine.Inventory(ctx)
			require.NoError(t, err)
			require.Equal(t, []any{test.nics, test.disks, test.threads, test.memoryGiB * 1024},
				[]any{
					len(inventory.Interfaces), len(inventory.Disks), inventory.CPU.Count, inventory.Memory.PhysicalMB,
				})
			encoded, err := json.Marshal(inventory)
			require.NoError(t, err)
			require.NotContains(t, string(encoded), "null")

			controllers, err := machine.Controllers(ctx)
			require.NoError(t, err)
			var capable []string
			for _, controller := range controllers {
				if controller.RAID {
					capable = append(capable, controller.ID)
				}
			}
			require.Equal(t, test.raid, strings.Join(capable, " "))
			require.Len(t, drivers.LogicalDisks(controllers), test.volumes)
			if test.raid != "" {
				plan, err := raid.Plan(raid.Target{LogicalDisks: []raid.TargetDisk{{Size: raid.SizeMax, Level: "1"}}},
					controllers)
				require.NoError(t, err)
				require.Len(t, plan, 1-test.volumes)
			}

			b.seen()
			_, health, err := machine.PowerAndHealth(ctx)
			require.NoError(t, err)
			require.Equal(t, test.health, health.System)
			require.Len(t, b.seen(), 1)
		})
	}
}
