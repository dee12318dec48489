package sim

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (b bench) connectIPMI(password string, suite types.CipherSuiteID) (*client.Client, error) {
	c, err := client.NewClient("127.0.0.1", b.IPMIDriverInfo()["ipmi_port"].(int), "admin", password)
	require.NoError(b.t, err)
	b.t.Cleanup(func() { _ = c.Close(b.rack.ctx) })
	return c, c.WithCipherSuiteID(suite).Connect(b.t.Context())
}

func TestIPMI(t *testing.T) {
	t.Parallel()
	for _, suite := range []types.CipherSuiteID{types.CipherSuiteID3, types.CipherSuiteID17} {
		b := newBench(t, Config{}, MachineConfig{IPMI: true, Disks: installed(), BootMode: Legacy})
		c, err := b.connectIPMI("password", suite)
		require.NoError(t, err)
		send := func(command types.Command, data ...byte) []byte {
			got, err := c.RawCommand(t.Context(), command.NetFn, command.ID, data, command.Name)
			require.NoError(t, err)
			return got.Response
		}
		send(types.CommandSetSystemBootOptions, 3, 8)
		send(types.CommandSetSystemBootOptions, 5, 0xe0, 0x04, 0, 0, 0)
		assert.Equal(t, []byte{1, 5, 0xe0, 0x04, 0, 0, 0}, send(types.CommandGetSystemBootOptions, 5, 0, 0))
		send(types.CommandChassisControl, 1)
		got := b.awaitRunning(RunningDisk)
		assert.Equal(t, "Pxe: no DHCP offer", got.BootError)
		assert.Equal(t, UEFI, got.BootMode)
		assert.EqualValues(t, 1, send(types.CommandGetChassisStatus)[0])
		send(types.CommandChassisControl, 4)
		assert.Equal(t, 1, b.Snapshot().NMIs)
		send(types.CommandChassisControl, 5)
		assert.EqualValues(t, 0, send(types.CommandGetChassisStatus)[0])

		b.fault(Faults{BMCError: "broken"})
		_, err = c.GetChassisStatus(t.Context())
		assert.Error(t, err)
	}
}

func TestIPMIFollowsThePassword(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{IPMI: true})
	b.SetPassword("new")
	_, err := b.connectIPMI("password", types.CipherSuiteID17)
	assert.Error(t, err)
	_, err = b.connectIPMI("new", types.CipherSuiteID17)
	assert.NoError(t, err)
}

func TestIPMIAnswerCanBeDropped(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{IPMI: true})
	c, err := b.connectIPMI("password", types.CipherSuiteID3)
	require.NoError(t, err)
	var dropped atomic.Bool
	b.Intercept(func(call Call) Verdict {
		if call.After && call.Command == resetOn && !dropped.Swap(true) {
			return Drop
		}
		return Proceed
	})
	control := types.CommandChassisControl
	_, err = c.WithRetry(0).RawCommand(t.Context(), control.NetFn, control.ID, []byte{1}, control.Name)
	assert.Error(t, err)
	assert.True(t, b.Snapshot().PoweredOn)
}

func TestIPMIIsSilentWhileTheBMCRestarts(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{Lag: time.Hour}, MachineConfig{IPMI: true, PoweredOn: true})
	c, err := b.connectIPMI("password", types.CipherSuiteID3)
	require.NoError(t, err)
	reset := types.CommandColdReset
	_, err = c.RawCommand(t.Context(), reset.NetFn, reset.ID, nil, reset.Name)
	require.NoError(t, err)
	_, err = c.WithRetry(0).WithTimeout(100 * time.Millisecond).GetChassisStatus(t.Context())
	assert.Error(t, err)
	assert.True(t, b.Snapshot().BMCAway)
	assert.True(t, b.Snapshot().PoweredOn)
}
