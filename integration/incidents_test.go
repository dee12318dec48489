package integration

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// A server is gone for good and its BMC answers 500, while the database has been lost.
func TestIncidentRemovedServerCanBeDeleted(t *testing.T) {
	t.Parallel()
	const words = "The system board is not present"
	s := startSite(t)
	gone, returning := s.addHost(sim.MachineConfig{}), s.addHost(sim.MachineConfig{})
	each([]*host{gone, returning}, func(h *host) {
		h.fault(sim.Faults{BMCError: words})
		assert.Contains(t, h.run("manage", "enroll").LastError, words)
		assert.Contains(t, h.lastEvent("no_answer"), "verifying -> enroll")
		assert.Contains(t, string(h.expect(200, "GET", h.path("/history"), nil).body), words)
		assert.Contains(t, h.refused("adopt"), words)
	})
	gone.set(object{"/name": "metal3~worker-0"})
	gone.explainsAs("removed-server")
	gone.takeWayOut("If the machine is gone for good")
	gone.expect(404, "GET", gone.path(""), nil)

	require.NoError(t, returning.Heal())
	assert.Empty(t, returning.run("manage", "manageable").LastError)
}

// Scaling down left a host off and in maintenance, with no reason, instead of booting the discovery ISO.
func TestIncidentScaleDownBootsTheDiscoveryISO(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.availableHost(sim.MachineConfig{Quirks: []sim.Quirk{sim.LateEjectHidden}})
	for range 3 {
		for _, deploy := range []func(){h.deployDisk, h.deployLiveISO} {
			deploy()
			assert.False(t, h.run("deleted", "available").Maintenance)
			assert.Empty(t, h.Snapshot().CD)
		}
	}

	h.request(200, "PATCH", "", []object{{"op": "replace", "path": "/maintenance", "value": true}})
	assert.Empty(t, h.node().MaintenanceReason)
	assert.Contains(t, h.lastEvent("maintenance_requested"), "No reason was given. [client "+userAgent)
	h.explainsAs("maintenance-without-reason")
}

func TestIncidentIgnoredBootOverrideIsNamed(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--agent-timeout", "1s", "--power-sync-interval", "200ms", "--bmc-retry-time", "4s")
	h := s.availableHost(sim.MachineConfig{})
	h.fault(sim.Faults{OverrideDropped: true})
	h.useDisk()
	h.set(object{"/deploy_interface": "autodetect"})
	const doubt = "accepted the boot override cdrom, and shows none"
	assert.Contains(t, h.run("active", "deploy failed").LastError, doubt)
	assert.Contains(t, h.lastEvent("boot_override_not_shown"), doubt)
	h.explainsAs("override-dropped")

	h.fault(sim.Faults{OverrideIgnored: true})
	h.set(object{"/instance_info": object{"boot_iso": h.images.LiveISO.URL}})
	h.run("active", "active")
	await.Until(t, func() error { return await.Check(len(h.events("instance_not_booted")) > 0, "no warning") })
	assert.Contains(t, h.lastEvent("instance_not_booted"), "The ISO was never read")
	h.awaitPolls(3)
	assert.Len(t, h.events("instance_not_booted"), 1)
	assert.Empty(t, h.node().LastError)
	h.explainsAs("instance-not-booted")

	assert.Contains(t, h.run("deleted", "clean failed").LastError, "The ISO was never read")
}

// The wrong worker was deprovisioned.
func TestIncidentWrongWorkerIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	worker, neighbour := s.activeHost(sim.MachineConfig{}), s.activeHost(sim.MachineConfig{})
	untouched := worker.Snapshot().BMCWrites

	neighbour.run("deleted", "available")
	neighbour.expect(204, "DELETE", neighbour.path(""), nil)
	assert.Contains(t, neighbour.lastEvent("requested_deleted"), userAgent)
	assert.Contains(t, neighbour.lastEvent("deleted"), userAgent)
	neighbour.explainsAs("deleted")

	// The same machine under another node, with its address spelled another way.
	info := worker.DriverInfo()
	delete(info, "redfish_system_id")
	info["redfish_address"] = strings.Replace(worker.Address(), "127.0.0.1", "localhost", 1) + "/"
	twin := s.enrol(worker.Machine, object{"name": "twin", "driver_info": info})
	assert.Contains(t, twin.power("power off").LastError, worker.uuid)
	twin.run("manage", "manageable")
	assert.Contains(t, twin.refused("provide"), worker.uuid)
	twin.expect(400, "PUT", twin.path("/states/provision"),
		object{"target": "clean", "clean_steps": cleanSteps("erase_devices")["clean_steps"]})
	twin.expect(400, "PUT", twin.path("/management/boot_device"), object{"boot_device": "pxe"})
	twin.set(object{"/automated_clean": false})
	twin.run("provide", "available")
	twin.useDisk()
	assert.Contains(t, twin.refused("active"), worker.uuid)
	twin.run("manage", "manageable")
	twin.run("adopt", "active")
	assert.Contains(t, twin.run("deleted", "error").LastError, worker.uuid)
	twin.explainsAs("same-machine")
	worker.explains("Node twin (" + twin.uuid + ") is the same machine")

	machine := worker.Snapshot()
	assert.Equal(t, untouched, machine.BMCWrites)
	assert.Equal(t, sim.RunningDisk, machine.Running)
}

func TestIncidentMassWipeIsQueued(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--max-concurrent-cleans", "2")
	var hosts []*host
	for range 5 {
		h := s.manageableHost(sim.MachineConfig{})
		h.fault(sim.Faults{HangingStep: "erase_devices_metadata"})
		h.ask("provide")
		h.awaitState("clean wait")
		hosts = append(hosts, h)
	}
	for _, h := range hosts[:2] {
		h.awaitStep("clean.erase_devices_metadata")
	}
	for _, h := range hosts[2:] {
		assert.Contains(t, h.lastEvent("waiting"), "--max-concurrent-cleans")
		assert.Zero(t, h.Snapshot().BMCWrites)
	}
	hosts[4].explainsAs("clean-queue")
	hosts[4].run("abort", "clean failed")
	s.printsAs("attention")

	// A cleaning slot is freed when its cleaning ends, and when its node is deleted.
	require.NoError(t, hosts[0].Heal())
	hosts[1].request(202, "PUT", "/maintenance", nil)
	hosts[1].request(204, "DELETE", "", nil)
	for _, h := range hosts[2:4] {
		h.awaitStep("clean.erase_devices_metadata")
	}
	assert.Zero(t, hosts[4].Snapshot().BMCWrites)
}

// A machine stayed in Deleting, and its name was reused.
func TestIncidentDeletedNodeLeavesNothingToItsSuccessor(t *testing.T) {
	t.Parallel()
	const instance = "7f0c5f0e-1d1b-4a52-9d6c-3f3a5c1e2b10"
	s := startSite(t)
	old := s.availableHost(sim.MachineConfig{})
	old.useDisk()
	old.set(object{"/instance_uuid": instance})
	old.fault(sim.Faults{HangingStep: "write_image"})
	old.ask("active")
	old.awaitStep("deploy.write_image")
	agent := old.Snapshot()
	old.request(202, "PUT", "/maintenance", nil)
	old.expect(204, "DELETE", old.path(""), nil)

	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	heir := s.enrol(machine, object{"uuid": old.uuid, "name": old.Name(), "instance_uuid": instance})
	s.expect(201, "POST", "/v1/ports", object{"node_uuid": heir.uuid, "address": old.MAC()})
	assert.NotContains(t, string(s.expect(200, "GET", heir.path("/history"), nil).body), "deploying")
	heir.fault(sim.Faults{AgentNeverStarts: true})
	heir.run("manage", "manageable")
	heir.ask("provide")
	heir.awaitState("clean wait")

	require.NoError(t, old.Heal())
	late := object{"callback_url": agent.AgentURL, "agent_token": tokenIn(t, agent.KernelLine), "agent_version": "1"}
	s.expect(400, "POST", "/v1/heartbeat/"+heir.uuid, late)
	assert.Contains(t, string(s.expect(200, "GET", "/v1/lookup?addresses="+old.MAC(), nil).body),
		`"agent_token":"******"`)
	n := heir.node()
	assert.Equal(t, "clean wait", n.State)
	assert.Empty(t, n.InternalInfo["agent_url"])
	assert.Equal(t, []string{"deploy.write_image"}, old.Snapshot().Steps)
	heir.explains("An earlier node with its name or UUID", "deleted in state wait call-back by client "+userAgent,
		"Waiting for the agent to call back", "baremetal node abort "+old.Name())
}

// A host did not come back from its fourth remediation power cycle.
func TestIncidentHundredPowerCyclesAllReturn(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.manageableHost(sim.MachineConfig{
		PoweredOn: true, Quirks: []sim.Quirk{sim.FourSessions, sim.RefusesNoOpReset},
	})
	h.run("adopt", "active")
	var lastCall atomic.Value
	h.Intercept(func(call sim.Call) sim.Verdict {
		lastCall.Store(call.Method)
		return sim.Proceed
	})
	for cycle := range 100 {
		targets := []string{"power off", "power on"}
		if cycle%10 == 0 {
			targets = []string{"power off", "power off", "power on", "power on"}
		}
		for _, target := range targets {
			n := h.power(target)
			require.Empty(t, n.LastError)
			require.Equal(t, target, n.Power)
			require.Equal(t, target == "power on", h.Snapshot().PoweredOn)
			require.Equal(t, "GET", lastCall.Load(), "the state reported was read back")
		}
	}
	machine := h.Snapshot()
	assert.Equal(t, 200, machine.Resets)
	assert.Equal(t, 1, machine.Logins)
	assert.False(t, slices.ContainsFunc(h.history(), func(e event) bool { return e.Severity != "INFO" }))

	h.PressPowerButton()
	s.sql(`UPDATE node_work SET poll_at = now()`)
	h.await(func(n node) bool { return n.Power == "power off" })
	h.explainsAs("power-surprise")
}
