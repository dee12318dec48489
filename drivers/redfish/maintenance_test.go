package redfish

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
	"unironic/drivers/raid"
	"unironic/drivers/sim"
)

func until(t *testing.T, holds func() (bool, error)) {
	t.Helper()
	retry(t, func() error {
		ok, err := holds()
		if err == nil && !ok {
			return fmt.Errorf("%w: not yet", drivers.ErrBusy)
		}
		return err
	})
}

func reboot(t *testing.T, machine *Machine) {
	t.Helper()
	retry(t, func() error { return machine.SetPower(t.Context(), drivers.SwitchOff) })
	retry(t, func() error { return machine.SetPower(t.Context(), drivers.SwitchOn) })
}

func awaitTask(
	t *testing.T, machine *Machine, receipt drivers.Receipt, want drivers.TaskState,
) (status drivers.TaskStatus) {
	t.Helper()
	require.NotEmpty(t, receipt.Task)
	until(t, func() (_ bool, err error) {
		status, err = machine.Task(t.Context(), receipt.Task)
		return status.State == want, err
	})
	return status
}

func TestBIOSOnSimulatedMachines(t *testing.T) {
	t.Parallel()
	for _, quirk := range []sim.Quirk{sim.BIOSNeedsApplyTime, sim.BIOSRefusesApplyTime, sim.BIOSDiscardsValue} {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			_, hardware, machine := startSimulated(t, time.Millisecond, quirk)
			ctx := t.Context()
			settings, err := machine.BIOSSettings(ctx)
			require.NoError(t, err)
			limit := settings[slices.IndexFunc(settings, func(s drivers.BIOSSetting) bool { return s.Name == "MmioLimit" })]
			require.Equal(t, []any{"4294967296", "Integer", int64(1 << 46)}, []any{
				*limit.Value, *limit.AttributeType, *limit.UpperBound,
			})

			_, err = machine.StageBIOS(ctx, drivers.BIOSValues{
				"numlock": "true", "SystemModelName": "x", "PowerOnDelay": "601", "QuietBoot": "maybe", "LogicalProc": "Off", "AssetTag": "fine",
			})
			require.ErrorIs(t, err, drivers.ErrInvalid)
			for _, words := range []string{`but "NumLock" is`, `"SystemModelName" is read-only`, "at most 600",
				"true or false", "one of Enabled, Disabled"} {
				require.ErrorContains(t, err, words)
			}

			want := drivers.BIOSValues{
				"AssetTag": "007", "MmioLimit": "8589934592", "QuietBoot": "false", "LogicalProc": "Disabled",
			}
			for range 2 {
				receipt, err := machine.StageBIOS(ctx, want)
				require.NoError(t, err)
				require.True(t, receipt.NeedsReboot)
			}
			require.Equal(t, 1, hardware.Snapshot().BIOSChanges)
			reboot(t, machine)
			var state drivers.BIOSState
			until(t, func() (_ bool, err error) {
				state, err = machine.BIOSState(ctx)
				return len(state.Pending) == 0, err
			})
			if quirk == sim.BIOSDiscardsValue {
				require.Equal(t, []string{"AssetTag"}, state.Unapplied(want))
				require.Contains(t, state.Messages[0], "AssetTag")
			} else {
				require.Empty(t, state.Unapplied(want))
			}
			require.Equal(t, "false", state.Current["QuietBoot"], "baremetal-operator compares the text")
			_, err = machine.ResetBIOS(ctx)
			require.NoError(t, err)
			require.True(t, hardware.Snapshot().BIOSResetStaged)
		})
	}
}

func TestFirmwareOnSimulatedMachines(t *testing.T) {
	t.Parallel()
	for quirk, state := range map[sim.Quirk]drivers.TaskState{
		sim.NewTaskNotFound: drivers.TaskDone, sim.BIOSUpdateAwaitsReboot: drivers.TaskNeedsReboot,
		sim.TaskCompletesWithErrors: drivers.TaskFailed,
	} {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			rack, _, machine := startSimulated(t, 20*time.Millisecond, quirk)
			ctx := t.Context()
			receipt, err := machine.UpdateFirmware(ctx, drivers.FirmwareBIOS,
				rack.FirmwareImage(sim.BIOSFirmware, "2.0").URL)
			require.NoError(t, err)
			status := awaitTask(t, machine, receipt, state)
			tasks, err := machine.Tasks(ctx)
			require.NoError(t, err)
			require.Equal(t, []string{receipt.Task}, tasks)
			if state == drivers.TaskFailed {
				require.Contains(t, status.Message, "completed with errors")
				return
			}
			reboot(t, machine)
			awaitTask(t, machine, receipt, drivers.TaskDone)
			until(t, func() (bool, error) {
				components, err := machine.FirmwareComponents(ctx)
				return len(components) == 3 && components[0].Version == "2.0", err
			})
		})
	}
}

func TestBMCUpdateWithAVanishingTask(t *testing.T) {
	t.Parallel()
	rack, _, machine := startSimulated(t, 20*time.Millisecond, sim.TasksVanish)
	receipt, err := machine.UpdateFirmware(t.Context(), drivers.FirmwareBMC,
		rack.FirmwareImage(sim.BMCFirmware, "9.9").URL)
	require.NoError(t, err)
	awaitTask(t, machine, receipt, drivers.TaskGone)
	components, err := machine.FirmwareComponents(t.Context())
	require.NoError(t, err)
	require.Equal(t, "9.9", components[1].Version)
}

func TestRAIDOnSimulatedMachines(t *testing.T) {
	t.Parallel()
	for _, quirk := range []sim.Quirk{sim.NewTaskNotFound, sim.RAIDAtReboot} {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			_, hardware, machine := startSimulated(t, time.Millisecond, quirk)
			ctx := t.Context()
			finish := func(receipt drivers.Receipt, err error) {
				require.NoError(t, err)
				require.Equal(t, quirk == sim.RAIDAtReboot, receipt.NeedsReboot)
				if receipt.NeedsReboot {
					awaitTask(t, machine, receipt, drivers.TaskNeedsReboot)
					reboot(t, machine)
				}
				awaitTask(t, machine, receipt, drivers.TaskDone)
			}
			target := raid.Target{LogicalDisks: []raid.TargetDisk{
				{Size: raid.SizeMax, Level: "0", DriveCount: 2}, {Size: 100, Level: "1", Name: "root", Root: true, DiskType: "ssd", Interface: "sas"},
			}}
			var disks []drivers.LogicalDisk
			for left := 2; left >= 0; left-- {
				controllers, err := machine.Controllers(ctx)
				require.NoError(t, err)
				plan, err := raid.Plan(target, controllers)
				require.NoError(t, err)
				require.Len(t, plan, left)
				if disks = drivers.LogicalDisks(controllers); left > 0 {
					finish(machine.CreateVolume(ctx, plan[0]))
				}
			}
			require.Equal(t, []any{"root", int64(100), int64(1920)}, []any{
				disks[0].Name, disks[0].SizeGB, disks[1].SizeGB,
			})
			finish(machine.DeleteVolume(ctx, disks[0].Controller, disks[0].ID))
			_, err := machine.DeleteVolume(ctx, disks[0].Controller, disks[0].ID)
			require.NoError(t, err)
			require.Len(t, hardware.Snapshot().Volumes, 1)
		})
	}
}

func TestPlatformOfASimulatedMachine(t *testing.T) {
	t.Parallel()
	_, hardware, machine := startSimulated(t, time.Millisecond)
	ctx := t.Context()
	inventory, err := machine.Inventory(ctx)
	require.NoError(t, err)
	require.Equal(t, []any{hardware.MAC(), "x86_64", int64(64)}, []any{
		inventory.Interfaces[0].MAC, inventory.CPU.Architecture, inventory.CPU.Count,
	})

	require.NoError(t, machine.SetBootMode(ctx, drivers.BootModeBIOS))
	require.ErrorIs(t, machine.SetSecureBoot(ctx, true), drivers.ErrInvalid)
	require.NoError(t, machine.SetBootMode(ctx, drivers.BootModeUEFI))
	require.NoError(t, machine.SetSecureBoot(ctx, true))
	on, err := machine.SecureBoot(ctx)
	require.NoError(t, err)
	require.True(t, on)
	require.NoError(t, machine.ResetSecureBootKeys(ctx, drivers.DeleteAllKeys))
	require.True(t, hardware.Snapshot().SecureBootKeysDeleted)

	lights, err := machine.Indicators(ctx, "")
	require.NoError(t, err)
	require.NoError(t, machine.SetIndicator(ctx, lights[0].Component, lights[0].ID, drivers.IndicatorBlinking))
	one, err := machine.Indicator(ctx, lights[0].Component, lights[0].ID)
	require.NoError(t, err)
	require.Equal(t, []any{drivers.IndicatorBlinking, "Blinking"}, []any{one.State, hardware.Snapshot().Indicator})
	require.ErrorIs(t, machine.SetIndicator(ctx, "disk", "none", drivers.IndicatorOn), drivers.ErrNotFound)
}

func TestSubscriptionsOfASimulatedMachine(t *testing.T) {
	t.Parallel()
	_, _, machine := startSimulated(t, time.Millisecond)
	ctx := t.Context()
	_, err := machine.Subscribe(ctx, drivers.NewSubscription{Destination: "nowhere"})
	require.ErrorIs(t, err, drivers.ErrInvalid)
	made, err := machine.Subscribe(ctx, drivers.NewSubscription{
		Destination: "https://127.0.0.1/events", Context: "rack",
		HTTPHeaders: []map[string]string{{"Authorization": "Bearer x"}},
	})
	require.NoError(t, err)
	read, err := machine.Subscription(ctx, made.ID)
	require.NoError(t, err)
	require.Equal(t, drivers.Subscription{ID: made.ID, Context: "rack", Protocol: "Redfish",
		Destination: "https://127.0.0.1/events", EventTypes: []string{"Alert"}}, read)
	all, err := machine.Subscriptions(ctx)
	require.NoError(t, err)
	require.Len(t, all["Members"], 1)
	require.ErrorIs(t, machine.Unsubscribe(ctx, "../Subscriptions/"+made.ID), drivers.ErrNotFound)
	require.NoError(t, machine.Unsubscribe(ctx, made.ID))
	_, err = machine.Subscription(ctx, made.ID)
	require.ErrorIs(t, err, drivers.ErrNotFound)
}
