package ipmi

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

const (
	lanConfig = `name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 %d
  priv_limit admin
  allowed_auths_admin none md5
  guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "/bin/sh chassis"
user 2 true "admin" %q admin 10 none md5
`
	emulation = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
`
	// The simulated chassis keeps each setting in a file of that name.
	chassisScript = `if [ "$1" = set ]; then printf %s "$3" >"$2"; else echo "$2:$(cat "$2")"; fi
`
)

// TestAgainstOpenIPMI checks the driver against a BMC that shares no code with it.
func TestAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("ipmi_sim")
	require.NoError(t, err, "install the Debian package openipmi")
	free, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	address := free.LocalAddr().(*net.UDPAddr)

	dir := t.TempDir()
	for name, text := range map[string]string{
		"lan.conf": fmt.Sprintf(lanConfig, address.Port, testPassword), "sim.emu": emulation,
		"chassis": chassisScript, "power": "0", "boot": "none",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	setting := func(name string) string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(text)
	}
	simulator := exec.CommandContext(t.Context(), program, "-c", "lan.conf", "-f", "sim.emu", "-s", dir, "-n")
	simulator.Dir, simulator.Stdout, simulator.Stderr = dir, t.Output(), t.Output()
	require.NoError(t, free.Close())
	require.NoError(t, simulator.Start())
	t.Cleanup(func() { _ = simulator.Wait() })

	ctx, machine := t.Context(), machineAt(t, address, nil)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_, err := machine.Identify(ctx)
		assert.NoError(t, err)
	}, 5*time.Second, 20*time.Millisecond)

	for _, machine := range []*Machine{machine, machineAt(t, address, map[string]any{keyVersion: "1.5"})} {
		// More calls than the user has sessions.
		for range 3 {
			for _, step := range []struct {
				action drivers.PowerAction
				state  drivers.PowerState
				file   string
			}{{drivers.SwitchOn, drivers.PowerOn, "1"}, {drivers.SwitchOff, drivers.PowerOff, "0"}} {
				require.NoError(t, machine.SetPower(ctx, step.action))
				require.Equal(t, step.file, setting("power"))
				state, err := machine.PowerState(ctx)
				require.NoError(t, err)
				require.Equal(t, step.state, state)
			}
		}
		for device, name := range map[drivers.BootDevice]string{drivers.BootPXE: "pxe", drivers.BootDisk: "default"} {
			holds, err := machine.SetBootOverride(ctx, drivers.BootOverride{Device: device, Persistent: true, Mode: drivers.BootModeUEFI})
			require.NoError(t, err)
			require.Equal(t, name, setting("boot"))
			require.Equal(t, drivers.BootOverride{Device: device}, holds, "ipmi_sim forgets the flags")
			read, err := machine.BootOverride(ctx)
			require.NoError(t, err)
			require.Equal(t, holds, read)
		}
	}

	_, err = machineAt(t, address, map[string]any{keyPassword: "wrong"}).PowerState(ctx)
	require.ErrorIs(t, err, drivers.ErrCredentials)
	_, err = machineAt(t, address, map[string]any{keyUsername: "nobody"}).PowerState(ctx)
	require.ErrorIs(t, err, drivers.ErrCredentials)
	_, err = machineAt(t, address, map[string]any{keySuite: "17"}).PowerState(ctx)
	require.ErrorContains(t, err, keySuite)
}
