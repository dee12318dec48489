package ipmi

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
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
  %s
  guid 0123456789abcdef0123456789abcdef
endlan
%s
chassis_control "/bin/sh chassis bmc-"
user 2 true "admin" %q admin 10 none md5
set_working_mc 0x72
chassis_control "/bin/sh chassis blade-"
`
	emulation = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_add_fru_data 0x20 0 40 data 1 0 0 0 1 0 0 0xfe  1 4 0 0xc4 0x41 0x63 0x6d 0x65 0xc0 0xc0 0xc0 \
  0xc8 0x35 0x34 0x50 0x46 0x4f 0x31 0x47 0x20 0xc0 0xc0 0xc1 0 0 0 0 0 0 0 0 0
sel_enable 0x20 1000 0x0a
mc_enable 0x20
mc_add 0x72 0 no-device-sdrs 0x23 9 8 0x9f 674 0xf02
mc_enable 0x72
`
	// Each simulated chassis keeps each setting in a file named for both.
	chassisScript = `if [ "$2" = set ]; then printf %s "$4" >"$1$3"; else echo "$3:$(cat "$1$3")"; fi
`
)

// startOpenIPMI runs a BMC that shares no code with the driver, with a blade at 0x72 behind it. It returns the
// BMC's address, and a way to read a chassis's setting.
func startOpenIPMI(t *testing.T, lanOption string, bmcOptions ...string) (net.Addr, func(name string) string) {
	t.Helper()
	return startEmulation(t, emulation, lanOption, bmcOptions...)
}

func startEmulation(t *testing.T, emulation, lanOption string, bmcOptions ...string) (net.Addr, func(string) string) {
	t.Helper()
	program, err := exec.LookPath("ipmi_sim")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("needs the Debian package openipmi")
	}
	require.NoError(t, err, "install the Debian package openipmi")
	free, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	address := free.LocalAddr().(*net.UDPAddr)

	dir := t.TempDir()
	for name, text := range map[string]string{
		"lan.conf": fmt.Sprintf(lanConfig, address.Port, lanOption, strings.Join(bmcOptions, "\n"), testPassword),
		"sim.emu":  emulation, "chassis": chassisScript, "bmc-power": "0", "bmc-boot": "none", "blade-power": "0", "blade-boot": "none",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	simulator := exec.CommandContext(t.Context(), program, "-c", "lan.conf", "-f", "sim.emu", "-s", dir, "-n")
	simulator.Dir, simulator.Stdout, simulator.Stderr = dir, t.Output(), t.Output()
	require.NoError(t, free.Close())
	require.NoError(t, simulator.Start())
	t.Cleanup(func() { _ = simulator.Wait() })

	machine := machineAt(t, address, map[string]any{keyVersion: "1.5"})
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		_, err := machine.Identify(t.Context())
		assert.NoError(collect, err)
	}, 2*time.Minute, 20*time.Millisecond)
	return address, func(name string) string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(text)
	}
}

func TestAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	address, setting := startOpenIPMI(t, "")
	ctx, machine := t.Context(), machineAt(t, address, nil)
	for _, machine := range []*Machine{machine, machineAt(t, address, map[string]any{keyVersion: "1.5"})} {
		// More calls than the user has sessions.
		for range 3 {
			for _, step := range []struct {
				action drivers.PowerAction
				state  drivers.PowerState
				file   string
			}{{drivers.SwitchOn, drivers.PowerOn, "1"}, {drivers.SwitchOff, drivers.PowerOff, "0"}} {
				require.NoError(t, machine.SetPower(ctx, step.action))
				require.Equal(t, step.file, setting("bmc-power"))
				state, err := machine.PowerState(ctx)
				require.NoError(t, err)
				require.Equal(t, step.state, state)
			}
		}
		for device, name := range map[drivers.BootDevice]string{drivers.BootPXE: "pxe", drivers.BootDisk: "default"} {
			holds, err := machine.SetBootOverride(ctx, drivers.BootOverride{
				Device: device, Persistent: true, Mode: drivers.BootModeUEFI,
			})
			require.NoError(t, err)
			require.Equal(t, name, setting("bmc-boot"))
			require.Equal(t, drivers.BootOverride{Device: device}, holds, "ipmi_sim forgets the flags")
			read, err := machine.BootOverride(ctx)
			require.NoError(t, err)
			require.Equal(t, holds, read)
		}
	}

	_, err := machineAt(t, address, map[string]any{keyPassword: "wrong"}).PowerState(ctx)
	require.ErrorIs(t, err, drivers.ErrCredentials)
	_, err = machineAt(t, address, map[string]any{keyUsername: "nobody"}).PowerState(ctx)
	require.ErrorIs(t, err, drivers.ErrCredentials)
	_, err = machineAt(t, address, map[string]any{keySuite: "17"}).PowerState(ctx)
	require.ErrorContains(t, err, keySuite)
}

func TestIdentityAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	address, _ := startOpenIPMI(t, "")
	identity, err := machineAt(t, address, nil).Identify(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "01234567-89ab-cdef-0123-456789abcdef", identity.UUID)
	assert.Equal(t, "54PFO1G", identity.Serial)
}

func TestCipherSuitesAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	address, _ := startOpenIPMI(t, "")
	// ipmi_sim has no SHA-256, and derives keys for suites 7 and 8 that ipmitool does not share either.
	for _, suite := range []types.CipherSuiteID{0, 1, 2, 3, 6} {
		machine := machineAt(t, address, map[string]any{keySuite: int(suite)})
		machine.config.suites = []types.CipherSuiteID{suite} // Or 0 would not be reached.
		state, err := machine.PowerState(t.Context())
		assert.NoError(t, err, "suite %d", suite)
		assert.Equal(t, drivers.PowerOff, state)
	}
}

func TestKgAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	address, setting := startOpenIPMI(t, `bmc_key "Kg-key"`)
	require.NoError(t, machineAt(t, address, map[string]any{keyKg: "0x4B672D6B6579"}).SetPower(t.Context(),
		drivers.SwitchOn))
	require.Equal(t, "1", setting("bmc-power"))
	for _, wrong := range []string{"", "a1b2c3"} {
		err := machineAt(t, address, map[string]any{keyKg: wrong}).SetPower(t.Context(), drivers.SwitchOff)
		require.ErrorIs(t, err, drivers.ErrCredentials)
		require.ErrorContains(t, err, keyKg)
		require.NotContains(t, err.Error(), "a1b2c3")
	}
}

func TestBridgingAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2.0", "1.5"} {
		address, setting := startOpenIPMI(t, "")
		behind := func(target string) *Machine {
			return machineAt(t, address, map[string]any{
				keyVersion: version, keyBridging: "single", keyTargetChannel: 0, keyTargetAddress: target,
			})
		}
		ctx, blade := t.Context(), behind("0x72")
		identity, err := blade.Identify(ctx)
		require.NoError(t, err)
		require.Equal(t, drivers.Identity{Machine: fmt.Sprintf("ipmi://%s/0/0x72", address), Vendor: "Dell"}, identity)

		require.NoError(t, blade.SetPower(ctx, drivers.SwitchOn))
		state, err := blade.PowerState(ctx)
		require.NoError(t, err)
		require.Equal(t, drivers.PowerOn, state)
		holds, err := blade.SetBootOverride(ctx, drivers.BootOverride{
			Device: drivers.BootPXE, Mode: drivers.BootModeBIOS,
		})
		require.NoError(t, err)
		require.Equal(t, drivers.BootOverride{Device: drivers.BootPXE}, holds)
		require.Equal(t, []string{"1", "pxe"}, []string{setting("blade-power"), setting("blade-boot")})
		require.Equal(t, []string{"0", "none"}, []string{setting("bmc-power"), setting("bmc-boot")})

		_, err = blade.SendRaw(ctx, RawRequest{NetFn: 0x06, Command: 0x7e})
		require.ErrorIs(t, err, drivers.ErrUnsupported, "the blade's refusal, not the bridge's acknowledgement")
		_, err = behind("0x74").Identify(ctx)
		require.ErrorIs(t, err, drivers.ErrUnreachable)
		require.ErrorContains(t, err, keyBridging)
	}
}
