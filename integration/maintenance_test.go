package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

func TestThreeFailedPollsAreAPowerFailureThatLiftsItself(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "100ms")
	h, clock := s.manageableHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{})
	enrolled := s.addHost(sim.MachineConfig{})

	// The test releases the failing polls one at a time, to look at the node between them.
	polls, proceed := make(chan struct{}), make(chan struct{})
	h.Intercept(func(call sim.Call) sim.Verdict {
		if !call.After {
			select {
			case polls <- struct{}{}:
				<-proceed
			case <-call.Gone:
			}
		}
		return sim.Proceed
	})
	await.Receive(t, polls)
	h.fault(sim.Faults{BMCError: "firmware is sulking"})
	for range 3 {
		assert.False(t, h.node().Maintenance)
		proceed <- struct{}{}
		await.Receive(t, polls)
	}
	n := h.node()
	assert.Equal(t, "power failure", n.Fault)
	assert.Contains(t, n.MaintenanceReason, "firmware is sulking")
	assert.Contains(t, n.LastError, "firmware is sulking")
	assert.Empty(t, n.Power, "only what a BMC reported is shown")

	require.NoError(t, h.Heal())
	proceed <- struct{}{}
	await.Receive(t, polls)
	n = h.node()
	h.Intercept(nil)
	close(proceed)
	assert.Equal(t, node{UUID: n.UUID, Name: n.Name, State: "manageable", Power: "power off"},
		node{UUID: n.UUID, Name: n.Name, State: n.State, Power: n.Power, Maintenance: n.Maintenance, Fault: n.Fault,
			MaintenanceReason: n.MaintenanceReason, LastError: n.LastError})

	clock.awaitPolls(3)
	assert.Zero(t, enrolled.Snapshot().BMCRequests, "a node in enroll is not polled")
}

func TestAPersonsMaintenanceIsNeverLiftedForThem(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "100ms")
	h, clock := s.manageableHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{})
	h.fault(sim.Faults{BMCRefusesConnections: true})
	h.await(func(n node) bool { return n.Fault == "power failure" })
	h.request(202, "PUT", "/maintenance", object{"reason": "swapping the board"})
	require.NoError(t, h.Heal())
	clock.awaitPolls(5)
	assert.Equal(t, "power on", h.power("power on").Power)
	n := h.node()
	assert.True(t, n.Maintenance)
	assert.Equal(t, "swapping the board", n.MaintenanceReason)
}

func TestRefusedCredentialsSlowThePolling(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "100ms")
	h, clock := s.manageableHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{})
	h.SetPassword("changed by someone")
	h.await(func(n node) bool { return n.Fault == "power failure" })
	before := h.Snapshot().FailedLogins
	clock.awaitPolls(20)
	assert.Less(t, h.Snapshot().FailedLogins-before, 10)

	h.set(object{"/driver_info/redfish_password": "changed by someone"})
	h.await(func(n node) bool { return !n.Maintenance })
}

func TestMaintenanceReasonCanBeRequired(t *testing.T) {
	t.Parallel()
	h := startSite(t, "--require-maintenance-reason").addHost(sim.MachineConfig{})
	h.expect(400, "PUT", h.path("/maintenance"), object{"reason": " "})
	h.expect(400, "PATCH", h.path(""), []object{{"op": "replace", "path": "/maintenance", "value": true}})
	h.expect(400, "PATCH", h.path(""), []object{
		{"op": "replace", "path": "/maintenance", "value": true}, {"op": "add", "path": "/extra/a", "value": 1},
	})
	assert.False(t, h.node().Maintenance)
	h.expect(202, "PUT", h.path("/maintenance"), object{"reason": "new DIMM"})
}

func TestMaintenanceSuspendsTheAgentsStepsAndTheirDeadline(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--agent-timeout", "4s")
	h, clock := s.availableHost(sim.MachineConfig{}), s.availableHost(sim.MachineConfig{})
	reached, release := h.stall(anyBMCCall)
	h.useDisk()
	h.ask("active")
	await.Receive(t, reached)
	h.expect(202, "PUT", h.path("/maintenance"), object{"reason": "look first"})
	release(sim.Proceed)
	h.awaitState("wait call-back")
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.Heartbeats > 0 })

	clock.fault(sim.Faults{AgentNeverStarts: true})
	clock.useDisk()
	clock.run("active", "deploy failed")
	assert.Equal(t, "wait call-back", h.node().State)
	assert.Empty(t, h.Snapshot().Steps)

	h.request(202, "DELETE", "/maintenance", nil)
	h.settle("active")
}

func TestANodeInMaintenanceIsDeletedWhileItsBMCHangs(t *testing.T) {
	t.Parallel()
	h := startSite(t).activeHost(sim.MachineConfig{})
	reached, release := h.stall(anyBMCCall)
	h.ask("deleted")
	call := await.Receive(t, reached)
	assert.Contains(t, h.expect(409, "DELETE", h.path(""), nil).fault(), "the undeploy that client "+userAgent)

	h.expect(202, "PUT", h.path("/maintenance"), nil)
	h.expect(204, "DELETE", h.path(""), nil)
	h.expect(404, "GET", h.path(""), nil)
	await.Receive(t, call.Gone)
	release(sim.Proceed)
	assert.True(t, h.Snapshot().PoweredOn)
}

func TestAPollNeverGetsInAClientsWay(t *testing.T) {
	t.Parallel()
	h := startSite(t, "--power-sync-interval", "100ms").manageableHost(sim.MachineConfig{})
	for _, request := range []func(){
		func() { assert.Equal(t, "power on", h.power("power on").Power) },
		func() { h.expect(200, "GET", h.path("/management/boot_device"), nil) },
	} {
		reached, release := h.stall(anyBMCCall)
		poll := await.Receive(t, reached)
		assert.Empty(t, h.node().Reservation)
		h.expect(200, "PATCH", h.path(""), []object{{"op": "add", "path": "/extra/rack", "value": "b4"}})
		request()
		await.Receive(t, poll.Gone)
		release(sim.Drop)
	}
	assert.Equal(t, "b4", h.node().Extra["rack"])
}

func TestAPlanThatReachesTheBMCLiftsAPowerFailure(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "100ms")
	h := s.manageableHost(sim.MachineConfig{})
	h.fault(sim.Faults{BMCError: "restarting"})
	h.await(func(n node) bool { return n.Fault == "power failure" })
	h.ask("provide")
	require.NoError(t, h.Heal())
	assert.False(t, h.settle("available").Maintenance)
}
