package integration

import (
	"encoding/json"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

type rolloutAnswer struct {
	UUID, State, Reason string
	Counts              struct{ Pending, Working, Succeeded, Failed, Skipped int }
}

// addRunbook makes one whose name is its trait.
func (s *site) addRunbook(name string, steps ...object) {
	for i, step := range steps {
		step["order"] = i
	}
	s.insist(201, "POST", "/v1/runbooks", object{"name": name, "steps": steps})
}

func (s *site) rolloutCommand(args ...string) *exec.Cmd {
	command := exec.Command(binary, append([]string{"rollout"}, args...)...)
	command.Env = s.clientEnvironment()
	return command
}

// rollout returns what the command prints, which must end with the status.
func (s *site) rollout(status int, args ...string) string {
	s.t.Helper()
	command := s.rolloutCommand(args...)
	printed, _ := command.CombinedOutput()
	require.Equal(s.t, status, command.ProcessState.ExitCode(), "%s", printed)
	return unwrapped(string(printed))
}

// rolloutAtTerminal types an answer to the command's question, and returns what it prints after that.
func (s *site) rolloutAtTerminal(answer string, args ...string) string {
	command := s.rolloutCommand(args...)
	terminal, err := pty.Start(command)
	require.NoError(s.t, err)
	defer terminal.Close()
	for shown, chunk := "", make([]byte, 4096); !strings.Contains(shown, "will be erased (1): "); {
		n, err := terminal.Read(chunk)
		require.NoError(s.t, err, shown)
		shown += string(chunk[:n])
	}
	_, err = terminal.WriteString(answer + "\r")
	require.NoError(s.t, err)
	rest, _ := io.ReadAll(terminal) // It ends with an error when the command does.
	_ = command.Wait()
	return string(rest)
}

func TestARolloutOutlastsAKillPausesAtAFailureAndResumes(t *testing.T) {
	t.Parallel()
	const runbook = "CUSTOM_BIOS"
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.front().start()
	conductor := s.conductor("first").start()
	s.addRunbook(runbook, biosTask())
	broken, active := s.manageableHost(sim.MachineConfig{Name: "n1"}), s.activeHost(sim.MachineConfig{Name: "n2"})
	available := s.availableHost(sim.MachineConfig{Name: "n3"})
	s.addHost(sim.MachineConfig{Name: "n4"})
	start := []string{"start", "--select", "driver=redfish", "--runbook", runbook, "--batch", "1", "--max-failures", "0"}
	assert.Contains(t, s.rollout(1, start...), "--add-trait")
	listed := s.rollout(1, append(start, "--add-trait")...)
	for _, phrase := range []string{
		"n1 manageable clean n2 active service n3 available clean, then provide; ERASES ITS DISKS n4 enroll skip: It is in state",
		"Automated cleaning ERASES THE DISKS of 1 node", "give --yes", "Added the trait CUSTOM_BIOS to 3 of the nodes",
	} {
		assert.Contains(t, listed, phrase)
	}
	assert.Contains(t, s.rolloutAtTerminal("y", start...), "nothing was started")
	assert.Equal(t, "There is no rollout.", s.rollout(0, "list"))

	broken.set(object{"/driver_info/redfish_password": "wrong"})
	assert.Contains(t, s.rolloutAtTerminal("1", start...), "unironic rollout show --follow")
	assert.Contains(t, s.rollout(1, "show", "--follow"), `1 node failed, and the limit is 0. The last was n1: It went to "clean failed".`)
	var paused rolloutAnswer
	require.NoError(t, json.Unmarshal([]byte(s.rollout(0, "show", "--json")), &paused))
	assert.Equal(t, 2, paused.Counts.Pending)

	reached, release := active.stall(func(call sim.Call) bool { return call.After && call.Method == "PATCH" })
	s.rollout(0, "resume", paused.UUID[:8])
	await.Receive(t, reached)
	s.killConductor(conductor)
	release(sim.Drop)
	assert.Equal(t, "available", available.node().State)
	s.conductor("second").start()
	assert.Contains(t, s.rollout(1, "show", "--follow", paused.UUID), "4 in all: 2 succeeded, 1 failed, 1 skipped State finished")

	for h, state := range map[*host]string{active: "active", available: "available"} {
		assert.Equal(t, state, h.node().State)
		assert.Equal(t, "Disabled", h.Snapshot().BIOS["LogicalProc"])
		assert.Len(t, h.events("rollout_turn"), 1)
		assert.Contains(t, h.lastEvent("rollout_turn"), paused.UUID)
	}
	assert.Equal(t, 1, available.Snapshot().Erases)
	active.awaitRunning(sim.RunningDisk)
}
