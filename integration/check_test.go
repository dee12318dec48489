package integration

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

func TestTheCommandThatCheckPrintsEnrolsAMachineThatDeploys(t *testing.T) {
	t.Parallel()
	findClient(t, "baremetal")
	s := startSite(t)
	for password, config := range map[string]sim.MachineConfig{
		// The client would make a number of the first, and drop the quotes of the second.
		`1.50`:           {Quirks: []sim.Quirk{sim.IDRAC8}},
		`"it's $HOME !"`: {IPMI: true},
	} {
		machine, err := s.rack.Add(config)
		require.NoError(t, err)
		machine.SetPassword(password)
		address := machine.Address()
		if config.IPMI {
			address = fmt.Sprintf("ipmi://127.0.0.1:%d", machine.IPMIDriverInfo()["ipmi_port"])
		}
		run := func(program string, args ...string) string {
			command := exec.Command(program, args...)
			command.Env = clientEnvironment(t, "OS_AUTH_TYPE=none", "OS_ENDPOINT="+s.url, "GORACE=atexit_sleep_ms=0",
				"UNIRONIC_USERNAME=admin", "UNIRONIC_PASSWORD="+password)
			command.Stderr = t.Output()
			printed, err := command.Output()
			require.NoError(t, err, "%s", printed)
			return strings.TrimSpace(string(printed))
		}
		pasted := regexp.MustCompile(`(?s)baremetal node create.*?[^\\]\n`).FindString(run(binary, "check", address))
		h := &host{site: s, Machine: machine, uuid: run("sh", "-c", strings.TrimSpace(pasted)+" -f value -c uuid")}
		h.run("manage", "manageable")
		if !config.IPMI {
			h.run("provide", "available")
			h.deployDisk()
		}
		assert.Zero(t, machine.Snapshot().FailedLogins)
	}
}

func TestCheckAsksAtATerminalAndPutsBackAfterCtrlC(t *testing.T) {
	t.Parallel()
	rack, err := sim.Start(sim.Config{Password: bmcPassword, BootTime: time.Hour})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	machine, err := rack.Add(sim.MachineConfig{PoweredOn: true})
	require.NoError(t, err)

	converse := func(cuesAndKeys ...string) string {
		command := exec.CommandContext(t.Context(), binary, "check", machine.Address(), "--exercise")
		command.Env = append(os.Environ(), "TERM=xterm", "GORACE=atexit_sleep_ms=0")
		terminal, err := pty.Start(command)
		require.NoError(t, err)
		defer terminal.Close()
		var shown strings.Builder
		for chunk := make([]byte, 4096); len(cuesAndKeys) > 0; {
			n, err := terminal.Read(chunk)
			require.NoError(t, err, "waiting for %q in %q", cuesAndKeys[0], &shown)
			if shown.Write(chunk[:n]); strings.Contains(shown.String(), cuesAndKeys[0]) {
				_, err = terminal.WriteString(cuesAndKeys[1])
				require.NoError(t, err)
				cuesAndKeys = cuesAndKeys[2:]
			}
		}
		_, _ = io.Copy(&shown, terminal) // It ends with an error when the command does.
		assert.Error(t, command.Wait())
		assert.NotContains(t, shown.String(), bmcPassword)
		return shown.String()
	}
	login := []string{"User name", "admin\r", "Password", bmcPassword + "\r"}

	declined := converse(append(login, "Go ahead?", "\r")...)
	assert.Contains(t, declined, "The machine is ON")
	assert.Contains(t, declined, "nothing is tried")
	assert.Zero(t, machine.Snapshot().BMCWrites)

	interrupted := converse(append(login, "Go ahead?", "y\r", "fetch the ISO", "\x03")...)
	assert.Contains(t, interrupted, "interrupted; everything is as it was")
	after := machine.Snapshot()
	assert.Equal(t, []any{true, "", "Disabled", 0}, []any{after.PoweredOn, after.CD, after.OverrideEnabled, after.OpenSessions})
}
