package integration

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

const collectLogs = "log.collect_system_logs"

// runsOf returns readers of what the store keeps of a host's runs: each step as "operation step outcome",
// and each archive of logs as its operation and journal.
func runsOf(h *host) (steps, logs func() []string) {
	t, store := h.t, dbtest.Store(h.t, h.databaseURL)
	node, err := store.NodeByUUID(t.Context(), h.uuid)
	require.NoError(t, err)
	steps = func() (lines []string) {
		runs, err := store.StepRuns(t.Context(), node.ID)
		require.NoError(t, err)
		for i, run := range runs {
			assert.NotEmpty(t, run.RequestID)
			assert.False(t, run.StartedAt.Before(node.CreatedAt) || run.EndedAt.Before(run.StartedAt), "%+v", run)
			assert.False(t, i > 0 && run.StartedAt.Before(runs[i-1].EndedAt), "%+v overlaps the step before it", run)
			lines = append(lines, fmt.Sprint(run.Operation, " ", run.Step, " ", run.Outcome))
		}
		return lines
	}
	logs = func() (journals []string) {
		kept, err := store.AgentLogs(t.Context(), node.ID)
		require.NoError(t, err)
		for _, log := range kept {
			content, err := store.AgentLog(t.Context(), node.ID, log.ID, time.Time{})
			require.NoError(t, err)
			assert.Len(t, content, int(log.Size))
			journals = append(journals, log.Operation+": "+firstFile(t, content))
		}
		return journals
	}
	return steps, logs
}

func firstFile(t testing.TB, packed []byte) string {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	archive := tar.NewReader(unpacked)
	_, err = archive.Next()
	require.NoError(t, err)
	content, err := io.ReadAll(archive)
	require.NoError(t, err)
	return string(content)
}

func assertInARow(t *testing.T, steps []string, wanted ...string) {
	t.Helper()
	start := slices.Index(steps, wanted[0])
	require.GreaterOrEqual(t, start, 0, "no %q in %q", wanted[0], steps)
	assert.Equal(t, wanted, steps[start:min(start+len(wanted), len(steps))])
}

// as returns a copy of the site that reports failures to a subtest.
func (s *site) as(t *testing.T) *site {
	t.Parallel()
	own := *s
	own.client = newClient(t, s.url)
	return &own
}

func TestStepsAreTimedHoweverTheirPlanEnds(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	waitingDeploy := func(t *testing.T) (*host, func() []string) {
		h := s.as(t).availableHost(sim.MachineConfig{})
		steps, _ := runsOf(h)
		h.fault(sim.Faults{AgentNeverStarts: true})
		h.useDisk()
		h.ask("active")
		h.awaitState("wait call-back")
		return h, steps
	}
	t.Run("power action", func(t *testing.T) {
		h, steps := waitingDeploy(t)
		before := steps()
		assert.Equal(t, "verify verify_bmc done", before[0])
		assert.Equal(t, "deploy start_machine done", before[len(before)-1], "the plan under way shows too")
		require.NoError(t, h.Heal())
		h.power("rebooting")
		h.settle("active")
		after := steps()
		assertInARow(t, after, append(before, "deploy wait_for_agent interrupted")...)
		assert.Regexp(t, "^power ", after[len(before)+1])
		assertInARow(t, after[len(before):], "deploy wait_for_agent done", "deploy plan_steps done")
	})
	t.Run("undeploy", func(t *testing.T) {
		h, steps := waitingDeploy(t)
		h.ask("deleted")
		h.awaitState("clean wait")
		assertInARow(t, steps(), "deploy wait_for_agent interrupted", "undeploy check_system done")
	})
	t.Run("deletion", func(t *testing.T) {
		h, steps := waitingDeploy(t)
		h.expect(202, "PUT", h.path("/maintenance"), nil)
		h.expect(204, "DELETE", h.path(""), nil)
		assertInARow(t, steps(), "deploy start_machine done", "deploy wait_for_agent interrupted")
	})
	t.Run("hold and abort", func(t *testing.T) {
		h := s.as(t).manageableHost(sim.MachineConfig{})
		steps, _ := runsOf(h)
		h.ask("clean", cleanSteps("hold", "hold"))
		h.awaitState("clean hold")
		h.ask("unhold")
		h.awaitState("clean hold")
		h.run("abort", "clean failed")
		assertInARow(t, steps(), "clean hold done", "clean hold interrupted", "tidy power_off done")
	})
}

func TestAFailedRunKeepsItsAgentsLogs(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--bmc-retry-time", "2s")
	failDeploy := func(h *host, faults sim.Faults) string {
		h.fault(faults)
		h.useDisk()
		n := h.run("active", "deploy failed")
		assert.False(h.t, h.Snapshot().PoweredOn)
		return n.LastError
	}
	failingWrite := sim.Faults{FailingStep: "write_image"}

	t.Run("deploy", func(t *testing.T) {
		h := s.as(t).availableHost(sim.MachineConfig{})
		steps, logs := runsOf(h)
		failDeploy(h, failingWrite)
		assertInARow(t, steps(), "deploy run_agent_step failed", "deploy collect_agent_logs done",
			"deploy power_off done")
		require.NoError(t, h.Heal())
		h.deployDisk()
		require.Len(t, logs(), 1, "a run that succeeds adds none")
		assert.Regexp(t, `(?s)^deploy: .*execute_deploy_step: FAILED`, logs()[0])
	})
	t.Run("clean", func(t *testing.T) {
		h := s.as(t).manageableHost(sim.MachineConfig{})
		_, logs := runsOf(h)
		h.fault(sim.Faults{FailingStep: "erase_devices_metadata"})
		assert.Equal(t, "clean failure", h.run("provide", "clean failed").Fault)
		assert.Regexp(t, `(?s)^\[clean: .*execute_clean_step: FAILED`, fmt.Sprint(logs()))
	})
	t.Run("service", func(t *testing.T) {
		machine := runningMachine
		machine.Agent.Steps = []sim.Step{{Kind: sim.ServiceStep, Name: "tune"}}
		h := s.as(t).addHost(machine)
		_, logs := runsOf(h)
		adopted(h)
		h.fault(sim.Faults{FailingStep: "tune"})
		h.run("service", "service failed", object{"service_steps": []object{task("deploy", "tune", nil)}})
		assert.Regexp(t, `(?s)^\[service: .*execute_service_step: FAILED`, fmt.Sprint(logs()))
	})
	t.Run("inspection", func(t *testing.T) {
		h := s.as(t).manageableHost(sim.MachineConfig{})
		_, logs := runsOf(h)
		inspectedByAgent(h)
		assert.Empty(t, logs())
		h.fault(sim.Faults{InspectionError: "no disks"})
		h.run("inspect", "inspect failed")
		assert.Regexp(t, `^\[inspect: simulated ironic-python-agent`, fmt.Sprint(logs()))
	})
	t.Run("a busy agent is not asked", func(t *testing.T) {
		h := startSite(t, "--agent-step-timeout", "1s").availableHost(sim.MachineConfig{})
		h.Intercept(func(call sim.Call) sim.Verdict {
			assert.NotEqual(t, collectLogs, call.Command)
			return sim.Proceed
		})
		assert.Contains(t, failDeploy(h, sim.Faults{HangingStep: "write_image"}), "timeout")
		assert.Empty(t, h.events("agent_logs_lost"))
	})
	t.Run("a silent agent is not waited for", func(t *testing.T) {
		h := s.as(t).availableHost(sim.MachineConfig{})
		steps, _ := runsOf(h)
		var silent atomic.Bool
		h.Intercept(func(call sim.Call) sim.Verdict {
			if call.Step == "write_image" {
				silent.Store(true)
			}
			if call.Agent && silent.Load() {
				return sim.Drop
			}
			return sim.Proceed
		})
		assert.Contains(t, failDeploy(h, sim.Faults{}), "no usable answer")
		assertInARow(t, steps(), "deploy run_agent_step failed", "deploy power_off done")
	})
	t.Run("logs that are lost leave the failure as it is", func(t *testing.T) {
		h := s.as(t).availableHost(sim.MachineConfig{})
		_, logs := runsOf(h)
		_, release := h.stall(func(call sim.Call) bool { return call.Command == collectLogs })
		release(sim.Drop)
		lastError := failDeploy(h, failingWrite)
		assert.Contains(t, lastError, "the agent failed")
		assert.NotContains(t, lastError, "logs")
		assert.Contains(t, h.lastEvent("agent_logs_lost"), "collect the logs at agent")
		assert.Empty(t, logs())
	})
}
