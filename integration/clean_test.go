package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

func cleanSteps(names ...string) object {
	var steps []object
	for _, name := range names {
		steps = append(steps, object{"interface": "deploy", "step": name})
	}
	return object{"clean_steps": steps}
}

func TestManualCleaningRunsTheNamedSteps(t *testing.T) {
	t.Parallel()
	h := startSite(t).manageableHost(sim.MachineConfig{})
	n := h.run("clean", "clean failed", cleanSteps("erase_devices_metadata", "polish"))
	assert.Contains(t, n.LastError, "deploy.polish; the agent offers")
	assert.False(t, n.Maintenance)
	assert.Zero(t, h.Snapshot().Erases, "no step runs unless all exist")

	h.run("manage", "manageable")
	h.ask("clean", cleanSteps("erase_devices", "hold", "erase_devices_metadata"))
	h.awaitState("clean hold")
	assert.Equal(t, []string{"clean.erase_devices"}, h.Snapshot().Steps)
	h.run("unhold", "manageable")
	assert.Equal(t, []string{"clean.erase_devices", "clean.erase_devices_metadata"}, h.Snapshot().Steps)
}

func TestADirtyDiskIsNeverPassedOffAsClean(t *testing.T) {
	t.Parallel()
	h := startSite(t).activeHost(sim.MachineConfig{})
	h.fault(sim.Faults{FailingStep: "erase_devices_metadata"})
	n := h.run("deleted", "clean failed")
	assert.Equal(t, "clean failure", n.Fault)
	assert.Contains(t, n.LastError, "erase_devices_metadata")
	assert.Equal(t, n.LastError, n.MaintenanceReason)
	assert.True(t, h.Snapshot().PoweredOn, "a failed step may still be writing")

	require.NoError(t, h.Heal())
	h.request(202, "DELETE", "/maintenance", nil)
	h.run("manage", "manageable")
	assert.Empty(t, h.run("provide", "available").LastError)
	assert.Empty(t, h.Snapshot().Installed.ImageSHA256)
}

func TestAbortStopsAWaitAtOnce(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{})
	h.useDisk()
	reached, release := h.stall(func(call sim.Call) bool { return call.Step == "write_image" && !call.After })
	h.ask("active")
	call := await.Receive(t, reached)
	h.awaitState("wait call-back")

	h.ask("abort")
	n := h.node()
	assert.Equal(t, "deploy failed", n.State)
	assert.Contains(t, n.LastError, "aborted by client "+userAgent)
	await.Receive(t, call.Gone)
	release(sim.Drop)
	h.settle("deploy failed")
	machine := h.Snapshot()
	assert.False(t, machine.PoweredOn)
	assert.Empty(t, machine.CD)
	assert.Zero(t, machine.ImageWrites)
}

func TestUndeployTakesOverAWaitingDeploy(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{})
	h.useDisk()
	h.fault(sim.Faults{HangingStep: "write_image"})
	h.ask("active")
	h.awaitStep("deploy.write_image")
	h.awaitState("wait call-back")
	h.run("deleted", "available")
	assert.Equal(t, 1, h.Snapshot().Erases)
}

func TestAStepThatMustNotBeCutOffFinishesFirst(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	flashing := sim.AgentConfig{Steps: []sim.Step{
		{Kind: sim.CleanStep, Name: "flash", Interface: "deploy"},
		{Kind: sim.DeployStep, Name: "update_firmware", Priority: 90},
	}}
	h := s.manageableHost(sim.MachineConfig{Agent: flashing})
	h.fault(sim.Faults{HangingStep: "flash"})
	h.ask("clean", cleanSteps("flash", "erase_devices_metadata"))
	h.awaitStep("clean.flash")
	h.awaitState("clean wait")
	h.ask("abort")
	n := h.node()
	assert.Equal(t, "clean wait", n.State)
	assert.Equal(t, true, n.CleanStep["abort_after"])
	require.NoError(t, h.Heal())
	assert.Contains(t, h.settle("clean failed").LastError, "aborted")
	assert.Equal(t, []string{"clean.flash"}, h.Snapshot().Steps)

	h = s.availableHost(sim.MachineConfig{Agent: flashing})
	h.fault(sim.Faults{HangingStep: "update_firmware"})
	h.useDisk()
	h.ask("active")
	h.awaitStep("deploy.update_firmware")
	h.awaitState("wait call-back")
	h.expect(409, "PUT", h.path("/states/power"), object{"target": "power off"})
	h.ask("deleted")
	assert.Equal(t, "wait call-back", h.node().State)
	require.NoError(t, h.Heal())
	h.settle("available")
	assert.Equal(t, []string{"deploy.update_firmware", "clean.erase_devices_metadata"}, h.Snapshot().Steps)
}

func TestCleaningStartsOverWithAnotherHardwareManager(t *testing.T) {
	t.Parallel()
	h := startSite(t).manageableHost(sim.MachineConfig{})
	reached, release := h.stall(func(call sim.Call) bool {
		return call.Step == "erase_devices_metadata" && !call.After
	})
	h.ask("provide")
	await.Receive(t, reached)
	h.SetAgent(sim.AgentConfig{
		ManagerVersion: "9", Steps: []sim.Step{{Kind: sim.CleanStep, Name: "newer", Priority: 100}},
	})
	release(sim.Proceed)
	h.settle("available")
	assert.Equal(t, []string{"clean.newer", "clean.erase_devices_metadata"}, h.Snapshot().Steps)
	assert.Equal(t, []string{"erase_devices_metadata succeeded metadata"}, h.erased(), "the refused one never ran")
	assert.Len(t, h.events("step_finished"), 2)
}
