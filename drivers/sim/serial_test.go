package sim

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readThrough(t *testing.T, from *bufio.Reader, end string) string {
	t.Helper()
	var text strings.Builder
	for !strings.HasSuffix(text.String(), end) {
		b, err := from.ReadByte()
		require.NoError(t, err, text.String())
		text.WriteByte(b)
	}
	return text.String()
}

func TestSerialPortShowsABootAndEchoes(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{Disks: installed()})
	b.PrintSerial("lost")
	port := b.AttachSerial()
	output := bufio.NewReader(port)
	_, err := io.WriteString(port, "unheard")
	require.NoError(t, err)
	b.PressPowerButton()
	boot := readThrough(t, output, "login: ")
	assert.True(t, strings.HasPrefix(boot, "\x1b[0m\x1b[2J"), boot)
	assert.Contains(t, boot, "Command line: root=")

	_, err = io.WriteString(port, "root\r")
	require.NoError(t, err)
	assert.Equal(t, "root\r\n", readThrough(t, output, "\n"))
	assert.Equal(t, "unheardroot\r", b.SerialInput())
	require.NoError(t, port.Close())
	_, err = output.ReadByte()
	assert.ErrorIs(t, err, io.EOF)
	assert.Zero(t, b.SerialClients())
}

func TestKernelPanicsAfterItsNoise(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{Disks: installed()})
	b.fault(Faults{KernelPanics: true, ConsoleNoise: 100_000, ConsoleText: "<b>last words</b>"})
	output := bufio.NewReader(b.AttachSerial())
	b.PressPowerButton()
	readThrough(t, output, "initramfs...\r\n")
	assert.Len(t, readThrough(t, output, "\r\n<b>"), 100_000+len("\r\n<b>"))
	assert.Contains(t, readThrough(t, output, "]---\r\n"), KernelPanicLine)
	assert.Equal(t, RunningNothing, b.Snapshot().Running)
}
