package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// awaitAgent waits for a heartbeat from the machine's nth boot.
func (h *host) awaitAgent(boots int) {
	h.t.Helper()
	await.Until(h.t, func() error {
		machine := h.Snapshot()
		heard := machine.Boots == boots && machine.AgentURL != "" && h.node().InternalInfo["agent_url"] == machine.AgentURL
		return await.Check(heard, "the agent has not called: %s%s", machine.AgentError, machine.BootError)
	})
}

func TestAMachineWithoutABMCIsRebootedByItsAgent(t *testing.T) {
	t.Parallel()
	s := startNetworkSite(t, "", "")
	machine, err := s.rack.Add(sim.MachineConfig{Agent: sim.AgentConfig{Steps: []sim.Step{
		{Kind: sim.CleanStep, Name: "flash", Priority: 5, RebootRequested: true},
	}}})
	require.NoError(t, err)
	h := s.enrol(machine, object{
		"driver": "manual-management", "power_interface": "agent", "boot_interface": "ipxe", "driver_info": object{},
	})
	h.addPort()
	lookup := "/v1/lookup?addresses=" + h.MAC()
	assert.Contains(t, h.run("manage", "enroll").LastError, "fast track must be enabled")
	s.expect(404, "GET", lookup, nil)
	h.set(object{"/driver_info/fast_track": true})
	assert.Contains(t, s.expect(400, "PUT", h.path("/states/power"), object{"target": "rebooting"}).fault(), "offline")

	h.PressPowerButton()
	h.awaitAgent(1)
	var second struct{ Config object }
	s.expect(200, "GET", lookup, nil).into(&second)
	assert.Equal(t, "******", second.Config["agent_token"])
	assert.Equal(t, "power on", h.run("manage", "manageable").Power)
	for _, target := range []string{"power on", "power off", "soft power off"} {
		assert.Contains(t, s.expect(400, "PUT", h.path("/states/power"), object{"target": target}).fault(), "only reboot")
	}
	assert.Empty(t, h.power("rebooting").LastError)
	h.awaitAgent(2)
	h.run("inspect", "manageable")
	assert.Equal(t, h.Serial(), h.report().Inventory.SystemVendor.Serial)
	h.run("provide", "available")
	assert.Equal(t, 4, h.Snapshot().Boots, "the inspection and the step reboot it, and the cleaning itself does not")

	// The agent outlives a failure, since nothing could start another.
	h.fault(sim.Faults{FailingStep: "write_image"})
	h.useDisk()
	assert.Equal(t, "power on", h.run("active", "deploy failed").Power)
	h.fault(sim.Faults{})
	h.deployDisk()
	assert.Equal(t, 5, h.Snapshot().Boots)
	assert.Zero(t, h.Snapshot().BMCRequests)
	s.expect(404, "GET", lookup, nil)
	assert.Contains(t, h.refused("deleted"), "give the node a BMC")
}

func TestADiscoveredMachineIsDeployedWithoutABMC(t *testing.T) {
	t.Parallel()
	s := startNetworkSite(t, "", "", "--discovery", "--fast-track")
	s.insist(201, "POST", "/v1/inspection_rules", object{"actions": []object{
		{"op": "set-attribute", "args": []string{"/driver", "manual-management"}},
		{"op": "set-attribute", "args": []string{"/power_interface", "agent"}},
		{"op": "set-attribute", "args": []string{"/name", "found"}},
	}})
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	machine.PressPowerButton()
	h := &host{site: s, Machine: machine, uuid: "found"}
	await.Until(t, func() error { return await.Check(machine.Snapshot().AgentURL != "", "the agent has no node") })
	h.awaitAgent(1)
	h.run("manage", "manageable")

	// After a reset by hand, only a client can let the new agent in.
	h.PressPowerButton()
	h.set(object{"/power_interface": "fake"})
	h.power("power off")
	h.set(object{"/power_interface": "agent"})
	h.PressPowerButton()
	h.awaitAgent(2)

	h.run("provide", "available")
	h.deployDisk()
	assert.Equal(t, 3, h.Snapshot().Boots)

	// Fast track alone lets no agent in.
	other := s.addHost(sim.MachineConfig{})
	s.expect(404, "GET", "/v1/lookup?addresses="+other.MAC(), nil)
}
