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

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// startPyghmi returns the address of a BMC that shares no code with the driver, and a way to list its changes.
func startPyghmi(t *testing.T, options ...string) (net.Addr, func() []string) {
	t.Helper()
	const python = "/usr/bin/python3"
	if err := exec.Command(python, "-c", "import pyghmi").Run(); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "install the Debian package python3-pyghmi")
		t.Skip("needs the Debian package python3-pyghmi")
	}
	log := filepath.Join(t.TempDir(), "changes")
	require.NoError(t, os.WriteFile(log, nil, 0o600))
	server := exec.CommandContext(t.Context(), python, "testdata/pyghmi_bmc.py", "--log", log, "--password",
		testPassword)
	server.Args, server.Stderr = append(server.Args, options...), t.Output()
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	address := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}
	_, err = fmt.Fscan(output, &address.Port)
	require.NoError(t, err)
	return address, func() []string {
		text, err := os.ReadFile(log)
		require.NoError(t, err)
		return strings.Fields(string(text))
	}
}

func TestAgainstPyghmi(t *testing.T) {
	t.Parallel()
	address, changes := startPyghmi(t)
	ctx, machine := t.Context(), machineAt(t, address, nil)
	identity, err := machine.Identify(ctx)
	require.NoError(t, err)
	require.Empty(t, identity.UUID, "pyghmi has no Get System GUID")

	for _, action := range []drivers.PowerAction{
		drivers.SwitchOn, drivers.Restart, drivers.InjectNMI, drivers.ShutDown, drivers.SwitchOn, drivers.SwitchOff,
	} {
		require.NoError(t, machine.SetPower(ctx, action))
		state, err := machine.PowerState(ctx)
		require.NoError(t, err)
		require.Equal(t, action == drivers.ShutDown || action == drivers.SwitchOff, state == drivers.PowerOff, action)
	}
	for _, want := range []drivers.BootOverride{
		{Device: drivers.BootPXE, Mode: drivers.BootModeUEFI},
		{Device: drivers.BootDisk, Mode: drivers.BootModeBIOS, Persistent: true},
		{Device: drivers.BootCD},
		{Device: drivers.BootCD},
	} {
		holds, err := machine.SetBootOverride(ctx, want)
		require.NoError(t, err)
		require.Equal(t, drivers.BootOverride{Device: want.Device, Mode: drivers.BootModeBIOS}, holds,
			"pyghmi forgets the flags")
		read, err := machine.BootOverride(ctx)
		require.NoError(t, err)
		require.Equal(t, holds, read)
	}
	status, err := machine.SendRaw(ctx, RawRequest{NetFn: 0x00, Command: 0x01})
	require.NoError(t, err)
	require.Equal(t, []byte{0, 0, 0}, status)
	require.NoError(t, machine.ResetBMC(ctx, false))
	require.ErrorIs(t, machine.ResetBMC(ctx, true), drivers.ErrUnsupported)
	require.Equal(t, strings.Fields("on reset nmi shutdown on off network hd optical optical cold-reset"), changes())

	_, err = machineAt(t, address, map[string]any{keyPassword: "wrong"}).PowerState(ctx)
	require.ErrorIs(t, err, drivers.ErrCredentials)
	_, err = machineAt(t, address, map[string]any{keySuite: 17}).PowerState(ctx)
	require.ErrorContains(t, err, keySuite)
	stranger := machineAt(t, address, map[string]any{keyUsername: "nobody"})
	stranger.Timeout = 2 * time.Second
	_, err = stranger.PowerState(ctx)
	require.ErrorContains(t, err, keyUsername)
}

func TestKgAgainstPyghmi(t *testing.T) {
	t.Parallel()
	const kg = "00112233445566778899aabbccddeeff01020304"
	address, changes := startPyghmi(t, "--kg", kg)
	require.ErrorContains(t, machineAt(t, address, nil).SetPower(t.Context(), drivers.SwitchOn), keyKg)
	require.NoError(t, machineAt(t, address, map[string]any{keyKg: kg}).SetPower(t.Context(), drivers.SwitchOn))
	require.Equal(t, []string{"on"}, changes())
}

// pyghmi works on one datagram at a time, and runs every copy of a command.
func TestSlowPyghmiGetsEachWriteOnce(t *testing.T) {
	t.Parallel()
	address, changes := startPyghmi(t, "--delay", "0.2")
	machine := machineAt(t, address, nil)
	machine.resendInterval = 50 * time.Millisecond
	require.NoError(t, machine.SetPower(t.Context(), drivers.SwitchOn))
	require.NoError(t, machine.SetPower(t.Context(), drivers.Restart))
	_, err := machine.SetBootOverride(t.Context(),
		drivers.BootOverride{Device: drivers.BootPXE, Mode: drivers.BootModeUEFI})
	require.NoError(t, err)
	_, err = machine.SendRaw(t.Context(), RawRequest{NetFn: 0x00, Command: 0x02, Data: []byte{4}})
	require.NoError(t, err)
	_, err = machine.PowerState(t.Context()) // Any copies come before this.
	require.NoError(t, err)
	require.Equal(t, []string{"on", "reset", "network", "nmi"}, changes())
}
