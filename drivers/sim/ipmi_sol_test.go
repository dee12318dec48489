package sim

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSerialOverLANWithIpmitool(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("ipmitool")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("needs the Debian package ipmitool")
	}
	require.NoError(t, err, "install the Debian package ipmitool")
	b := newBench(t, Config{}, MachineConfig{IPMI: true, Disks: installed()})
	sol := func(verb string) *exec.Cmd {
		return exec.CommandContext(t.Context(), program, "-I", "lanplus", "-C", "17", "-H", "127.0.0.1",
			"-p", fmt.Sprint(b.IPMIDriverInfo()["ipmi_port"]), "-U", "admin", "-P", "password", "sol", verb)
	}
	session := sol("activate")
	keyboard, err := session.StdinPipe()
	require.NoError(t, err)
	screen, err := session.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, session.Start())
	t.Cleanup(func() { _ = session.Wait() })
	require.Eventually(t, func() bool { return b.SerialClients() == 1 }, waitTimeout, poll)
	_, err = io.WriteString(keyboard, "x") // It drops what comes before it has read the activation's answer.
	require.NoError(t, err)
	require.Eventually(t, func() bool { return b.SerialInput() == "x" }, waitTimeout, poll)

	output := bufio.NewReader(screen)
	b.PressPowerButton()
	assert.Contains(t, readThrough(t, output, "login: "), "Simulated Server BIOS")
	_, err = io.WriteString(keyboard, "root")
	require.NoError(t, err)
	assert.Equal(t, "root", readThrough(t, output, "t"))

	refusal, _ := sol("activate").CombinedOutput()
	assert.Contains(t, string(refusal), "already active")
	b.RebootBMC()
	require.Eventually(t, func() bool { return b.SerialClients() == 0 }, waitTimeout, poll)
}
