package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

func TestPowerActions(t *testing.T) {
	t.Parallel()
	h := startSite(t).activeHost(sim.MachineConfig{Quirks: []sim.Quirk{sim.SlowPower}})
	for _, step := range []struct {
		target, ends string
		boots        int
	}{
		{"soft power off", "power off", 0}, {"power off", "power off", 0}, {"power on", "power on", 1},
		{"power on", "power on", 0}, {"rebooting", "power on", 1}, {"soft rebooting", "power on", 1},
	} {
		before := h.Snapshot().Boots
		n := h.power(step.target)
		assert.Equal(t, step.ends, n.Power, step.target)
		assert.Empty(t, n.LastError, step.target)
		assert.Equal(t, step.ends == "power on", h.Snapshot().PoweredOn, step.target)
		assert.Equal(t, step.boots, h.Snapshot().Boots-before, step.target)
	}
	assert.Contains(t, h.lastEvent("power_observed"), userAgent, "a change of power says who asked")

	h.awaitRunning(sim.RunningDisk)
	h.fault(sim.Faults{IgnoresSoftOff: true})
	h.request(202, "PUT", "/states/power", object{"target": "soft power off", "timeout": 1})
	n := h.settle("active")
	assert.Equal(t, "power on", n.Power)
	assert.Contains(t, n.LastError, "timeout after 1s")
}

func TestAMachineThatMustStayOnIsOnlyRestarted(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{PoweredOn: true})
	h.set(object{"/disable_power_off": true})
	h.Intercept(func(call sim.Call) sim.Verdict {
		assert.NotContains(t, []string{"ForceOff", "GracefulShutdown", "standby.power_off"}, call.Command)
		return sim.Proceed
	})
	h.deployDisk()
	h.expect(409, "PUT", h.path("/states/power"), object{"target": "power off"})
	h.power("rebooting")
	assert.Equal(t, 3, h.Snapshot().Resets)
}

func TestRebootDuringAWaitBootsTheAgentAgain(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{})
	h.useDisk()
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.ask("active")
	h.awaitState("wait call-back")
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.KernelLine != "" })
	h.power("power off")
	require.NoError(t, h.Heal())
	h.power("power on")
	h.settle("active")
}

func TestBootDeviceGoesThroughAConductor(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.manageableHost(sim.MachineConfig{})
	h.expect(204, "PUT", h.path("/management/boot_device"), object{"boot_device": "pxe", "persistent": true})
	assert.Equal(t, "Pxe", h.Snapshot().OverrideTarget)
	assert.JSONEq(t, `{"boot_device": "pxe", "persistent": true}`,
		string(h.expect(200, "GET", h.path("/management/boot_device"), nil).body))
	assert.Contains(t,
		h.expect(400, "PUT", h.path("/management/boot_device"), object{"boot_device": "tape"}).fault(), "cdrom")

	h.fault(sim.Faults{BMCError: "the flux capacitor is loose"})
	assert.Contains(t, h.expect(503, "GET", h.path("/management/boot_device"), nil).fault(),
		"the flux capacitor is loose")
}

func TestAPollRecordsASurpriseAndLeavesTheMachineAlone(t *testing.T) {
	t.Parallel()
	h := startSite(t, "--power-sync-interval", "100ms").manageableHost(sim.MachineConfig{PoweredOn: true})
	h.PressPowerButton()
	h.await(func(n node) bool { return n.Power == "power off" })
	assert.Contains(t, h.lastEvent("power_surprise"), "No request to this service did that")
	h.awaitPolls(3)
	assert.Zero(t, h.Snapshot().BMCWrites)
	assert.Empty(t, h.node().LastError)
}

func TestRestorePowerSwitchesAMachineBack(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "100ms", "--restore-power")
	h := s.manageableHost(sim.MachineConfig{PoweredOn: true})
	h.PressPowerButton()
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.PoweredOn })
	assert.Contains(t, h.lastEvent("power_restored"), "--restore-power")
}

// awaitPolls waits until the host's BMC has had that many more requests. Tests use a polled host as their clock.
func (h *host) awaitPolls(polls int) {
	h.t.Helper()
	before := h.Snapshot().BMCRequests
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.BMCRequests >= before+polls })
}
