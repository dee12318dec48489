package ipmi

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// startOpenIPMIConsole returns the address of an ipmi_sim, and the machine's end of its serial port.
func startOpenIPMIConsole(t *testing.T, lanOption string) (net.Addr, net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", loopback)
	require.NoError(t, err)
	defer listener.Close()
	address, _ := startOpenIPMI(t, lanOption, fmt.Sprintf(`sol "tcp:%s" 115200`, listener.Addr()))
	serial, err := listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _ = serial.Close() })
	return address, serial
}

func openConsole(t *testing.T, machine *Machine, abandoned string) *solStream {
	t.Helper()
	console, err := machine.ReclaimConsole(t.Context(), abandoned)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, console.Close()) })
	return console.(*solStream)
}

// everyByte has each value once, and then seeded noise.
func everyByte(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	for value := range 256 {
		data[value] = byte(value)
	}
	return data
}

func requireCarries(t *testing.T, from io.Writer, to io.Reader, data []byte) {
	t.Helper()
	var writer sync.WaitGroup
	writer.Go(func() {
		_, err := from.Write(data)
		assert.NoError(t, err)
	})
	got := make([]byte, len(data))
	_, err := io.ReadFull(to, got)
	require.NoError(t, err)
	require.Equal(t, data, got)
	writer.Wait()
}

// takeByForce does what `ipmitool sol deactivate` does.
func takeByForce(t *testing.T, machine *Machine) {
	t.Helper()
	deactivate := types.CommandDeactivatePayload
	_, err := machine.SendRaw(t.Context(),
		RawRequest{NetFn: byte(deactivate.NetFn), Command: deactivate.ID, Data: []byte{1, 1, 0, 0, 0, 0}})
	require.NoError(t, err)
}

func TestConsoleAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	address, serial := startOpenIPMIConsole(t, `bmc_key "Kg-key"`)
	machine := machineAt(t, address, map[string]any{keyKg: "4B672D6B6579"})
	require.NoError(t, machine.CheckConsole(t.Context()))
	// More sessions than the user has slots, each of which sends one packet only.
	for range 12 {
		console := openConsole(t, machine, "")
		requireCarries(t, console, serial, []byte("x"))
		require.NoError(t, console.Close())
	}
	console := openConsole(t, machine, "")
	requireCarries(t, serial, console, everyByte(50_000))
	requireCarries(t, console, serial, everyByte(5_000))

	_, err := machine.OpenConsole(t.Context())
	require.ErrorIs(t, err, drivers.ErrConsoleInUse)
	_, err = machine.ReclaimConsole(t.Context(), "01020304")
	require.ErrorIs(t, err, drivers.ErrConsoleInUse)
	require.ErrorIs(t, machine.CheckConsole(t.Context()), drivers.ErrConsoleInUse)
	requireCarries(t, serial, console, []byte("still ours"))

	heir := openConsole(t, machine, console.SessionID())
	requireCarries(t, serial, heir, []byte("reclaimed"))
}

// OpenIPMI does not tell a client that it has lost the console.
func TestAnEvictedConsoleEndsAndLeavesItsSuccessorAlone(t *testing.T) {
	t.Parallel()
	address, serial := startOpenIPMIConsole(t, "")
	for _, notices := range []bool{true, false} {
		machine := machineAt(t, address, nil)
		if machine.keepaliveInterval = time.Hour; notices {
			machine.keepaliveInterval = 10 * time.Millisecond
		}
		ours := openConsole(t, machine, "")
		requireCarries(t, ours, serial, []byte("ours"))
		takeByForce(t, machine)
		theirs := openConsole(t, machineAt(t, address, nil), "")
		if notices {
			_, err := ours.Read(make([]byte, 1))
			require.ErrorContains(t, err, "another client")
		}
		require.NoError(t, ours.Close())
		requireCarries(t, serial, theirs, []byte("theirs"))
		require.NoError(t, theirs.Close())
	}
}

func TestConsoleThroughAForwardedPort(t *testing.T) {
	t.Parallel()
	address, serial := startOpenIPMIConsole(t, "")
	console := openConsole(t, machineAt(t, startRelay(t, address, func(bool, []byte) int { return 1 }), nil), "")
	requireCarries(t, serial, console, everyByte(256))
}

func TestOpenIPMIWithoutAConsole(t *testing.T) {
	t.Parallel()
	address, _ := startOpenIPMI(t, "")
	machine := machineAt(t, address, nil)
	_, err := machine.OpenConsole(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	require.ErrorContains(t, err, "Serial-over-LAN")
	require.ErrorIs(t, machine.CheckConsole(t.Context()), drivers.ErrUnsupported)
}

// startRelay forwards a port for one client. copies says how often each datagram is passed on.
func startRelay(t *testing.T, bmc net.Addr, copies func(toBMC bool, datagram []byte) int) net.Addr {
	t.Helper()
	relay, err := net.ListenPacket("udp", loopback)
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		var client net.Addr
		for buffer := make([]byte, maxDatagram); ; {
			n, from, err := relay.ReadFrom(buffer)
			if err != nil {
				return
			}
			to, toBMC := client, from.String() != bmc.String()
			if toBMC {
				to, client = bmc, from
			}
			for range copies(toBMC, buffer[:n]) {
				_, _ = relay.WriteTo(buffer[:n], to)
			}
		}
	})
	t.Cleanup(func() {
		_ = relay.Close()
		running.Wait()
	})
	return relay.LocalAddr()
}
