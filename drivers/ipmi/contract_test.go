package ipmi_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
	"unironic/drivers/ipmi"
	"unironic/drivers/redfish"
	"unironic/drivers/sim"
)

type controller interface {
	drivers.Power
	drivers.Management
}

var powerDrivers = map[string]func(*testing.T, *sim.Machine) controller{
	"ipmi": func(t *testing.T, hardware *sim.Machine) controller {
		t.Helper()
		config, err := ipmi.ParseConfig(hardware.IPMIDriverInfo())
		require.NoError(t, err)
		return ipmi.New(config)
	},
	"redfish": func(t *testing.T, hardware *sim.Machine) controller {
		t.Helper()
		config, err := redfish.ParseConfig(hardware.DriverInfo())
		require.NoError(t, err)
		pool := redfish.NewPool()
		t.Cleanup(func() { pool.Close(context.Background()) })
		return pool.Machine(config)
	},
}

// contract is what the conductor counts on from any driver.
var contract = map[string]func(*testing.T, *sim.Machine, controller){
	"asking twice is asking once": func(t *testing.T, hardware *sim.Machine, bmc controller) {
		for _, action := range []drivers.PowerAction{drivers.SwitchOff, drivers.SwitchOn, drivers.ShutDown,
			drivers.SwitchOn, drivers.SwitchOff} {
			for range 2 {
				require.NoError(t, bmc.SetPower(t.Context(), action))
				state, err := bmc.PowerState(t.Context())
				require.NoError(t, err)
				require.Equal(t, action == drivers.SwitchOn, hardware.Snapshot().PoweredOn)
				require.Equal(t, action == drivers.SwitchOn, state == drivers.PowerOn)
			}
		}
		require.Equal(t, 2, hardware.Snapshot().Boots)
	},
	"restart and NMI reach a running machine": func(t *testing.T, hardware *sim.Machine, bmc controller) {
		for _, action := range []drivers.PowerAction{drivers.SwitchOn, drivers.Restart, drivers.InjectNMI} {
			require.NoError(t, bmc.SetPower(t.Context(), action))
		}
		after := hardware.Snapshot()
		require.Equal(t, []int{2, 1}, []int{after.Boots, after.NMIs})
	},
	"an override reads back": func(t *testing.T, hardware *sim.Machine, bmc controller) {
		for target, want := range map[string]drivers.BootOverride{
			"Pxe": {Device: drivers.BootPXE, Mode: drivers.BootModeUEFI},
			"Hdd": {Device: drivers.BootDisk, Mode: drivers.BootModeUEFI, Persistent: true},
			"Cd":  {Device: drivers.BootCD, Mode: drivers.BootModeBIOS},
		} {
			holds, err := bmc.SetBootOverride(t.Context(), want)
			require.NoError(t, err)
			read, err := bmc.BootOverride(t.Context())
			require.NoError(t, err)
			require.Equal(t, []any{want, want, target}, []any{holds, read, hardware.Snapshot().OverrideTarget})
		}
	},
	"a dropped override is shown": func(t *testing.T, hardware *sim.Machine, bmc controller) {
		require.NoError(t, hardware.SetFaults(sim.Faults{OverrideDropped: true}))
		holds, err := bmc.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootPXE})
		require.NoError(t, err)
		require.Equal(t, drivers.BootNone, holds.Device)
	},
	"a wrong password is told apart": func(t *testing.T, hardware *sim.Machine, bmc controller) {
		hardware.SetPassword("another")
		require.ErrorIs(t, bmc.SetPower(t.Context(), drivers.SwitchOn), drivers.ErrCredentials)
	},
	"a dead BMC is passing and gives no state": func(t *testing.T, hardware *sim.Machine, bmc controller) {
		for _, faults := range []sim.Faults{{BMCError: "broken"}, {BMCHangs: true}, {BMCRefusesConnections: true}} {
			require.NoError(t, hardware.SetFaults(faults))
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			state, err := bmc.PowerState(ctx)
			cancel()
			require.ErrorIs(t, err, drivers.ErrUnreachable)
			require.Equal(t, drivers.PowerUnknown, state)
		}
		require.NoError(t, hardware.Heal())
		_, err := bmc.Identify(t.Context())
		require.NoError(t, err)
	},
}

func TestEveryPowerDriverKeepsTheContract(t *testing.T) {
	t.Parallel()
	for driver, connect := range powerDrivers {
		for name, check := range contract {
			t.Run(driver+"/"+name, func(t *testing.T) {
				t.Parallel()
				rack, err := sim.Start(sim.Config{
					Machines: 1, IPMI: true, Quirks: []sim.Quirk{sim.RefusesNoOpReset, sim.FourSessions},
				})
				require.NoError(t, err)
				t.Cleanup(rack.Close)
				check(t, rack.Machines()[0], connect(t, rack.Machines()[0]))
			})
		}
	}
}
