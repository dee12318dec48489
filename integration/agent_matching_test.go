package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// portlessHost has no port, and an agent that reports no BMC address, as under metal3 without a boot MAC.
func (s *site) portlessHost(nics ...sim.NIC) *host {
	machine, err := s.rack.Add(sim.MachineConfig{NICs: nics, ReportedBMCAddress: "none"})
	require.NoError(s.t, err)
	h := s.enrol(machine, object{"inspect_interface": "agent"})
	h.run("manage", "manageable")
	return h
}

func TestReadyMadeAgentsFindTheirNodesThoughTheyShareAMAC(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	iso := s.rack.AgentISO(s.url, "ipa-inspection-collectors=default")
	usb := sim.NIC{Name: "enp0s20f0u1", MAC: "00:e0:4c:68:00:01", USB: true}
	hosts := []*host{s.portlessHost(usb), s.portlessHost(usb)}
	each(hosts, func(h *host) {
		h.set(object{"/driver_info/deploy_iso": iso.URL})
		h.run("inspect", "manageable")
		assert.Contains(t, h.lastEvent("ports_created"), h.MAC())
		assert.Equal(t, h.Serial(), h.report().Inventory.SystemVendor.Serial)
	})
	assert.ElementsMatch(t, []string{hosts[0].MAC(), hosts[1].MAC(), usb.MAC},
		append(hosts[0].portAddresses(), hosts[1].portAddresses()...))
	each(hosts, func(h *host) {
		h.run("provide", "available")
		h.deployDisk()
		assert.Equal(t, 1, h.Snapshot().Erases)
		assert.Equal(t, h.uuid, h.Snapshot().StepNode["uuid"])
	})
}

func TestANetworkBootInspectsANodeThatHasNoPort(t *testing.T) {
	t.Parallel()
	h := startNetworkSite(t, "", "").portlessHost()
	h.set(object{"/boot_interface": "ipxe"})
	h.run("inspect", "manageable")
	assert.Equal(t, []string{h.MAC()}, h.portAddresses())
}

func TestATimeoutSaysThatTheAgentWasTurnedAway(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--agent-timeout", "1s")
	h := s.portlessHost()
	s.expect(201, "POST", "/v1/ports", object{"node_uuid": h.uuid, "address": "0a" + h.MAC()[2:]})
	// The timeout starts after the BMC's answer to the power-on.
	_, release := h.stall(func(call sim.Call) bool { return call.After && call.Command == "On" })
	h.ask("provide")
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.AgentError != "" })
	h.explains("turned its lookup away", h.MAC())
	release(sim.Proceed)
	assert.Regexp(t, "timeout .* turned its lookup away.*"+h.MAC(), h.settle("clean failed").LastError)
	h.explains("An agent called and was turned away")
	assert.Len(t, h.events("agent_turned_away"), 1)
}

func TestWhatEachAgentIsToldAndWhatScriptsRead(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--inspection-kernel-params", "ipa-inspection-collectors=default,lldp",
		"--disable-deep-image-inspection", "--permitted-image-formats", "raw,vmdk")
	h := s.portlessHost()
	times := func() (shown struct {
		Started  *string `json:"inspection_started_at"`
		Finished *string `json:"inspection_finished_at"`
	}) {
		s.expect(200, "GET", h.path(""), nil).into(&shown)
		return shown
	}
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.ask("inspect")
	h.awaitState("inspect wait")
	assert.NotNil(t, times().Started)
	h.run("abort", "inspect failed")
	assert.Nil(t, times().Started)
	h.fault(sim.Faults{})
	h.run("inspect", "manageable")
	assert.Nil(t, times().Started)
	assert.NotNil(t, times().Finished)
	assert.Contains(t, string(s.expect(200, "GET", h.path("/inventory"), nil).body), `["default","lldp"]`)

	h.set(object{"/automated_clean": false})
	h.run("provide", "available")
	posts := h.Snapshot().InspectionPosts
	h.deployDisk()
	assert.Equal(t, posts, h.Snapshot().InspectionPosts, "the deploy's agent does not inspect")
	assert.Subset(t, h.Snapshot().LookupConfig,
		object{"disable_deep_image_inspection": true, "permitted_image_formats": []any{"raw", "vmdk"}})

	deployed := h.node()
	assert.Subset(t, deployed.InstanceInfo, object{"image_type": "whole-disk", "image_url": "******"})
	assert.Subset(t, h.Snapshot().StepNode["instance_info"], object{"image_url": s.images.Disk.URL})
	assert.Subset(t, deployed.InternalInfo, object{"is_whole_disk_image": true, "agent_version": "12.0.0"})
	assert.NotContains(t, deployed.InternalInfo, "agent_url")
	for _, key := range []string{"agent_last_heartbeat", "last_power_state_change"} {
		assert.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}$`, deployed.InternalInfo[key], key)
	}
	const changed = "last_power_state_change"
	assert.Equal(t, deployed.InternalInfo[changed], h.power("power on").InternalInfo[changed], "it was on already")
	assert.Greater(t, h.power("power off").InternalInfo[changed], deployed.InternalInfo[changed])

	h.set(object{"/instance_info/kernel": s.images.Kernel.URL})
	assert.Contains(t, h.refused("rebuild"), "a partition image needs root_gb", "our own image_type counts no more")
	h.set(object{"/instance_info/image_type": "whole-disk"})
	h.run("rebuild", "active")

	undeployed := h.run("deleted", "available")
	assert.Empty(t, undeployed.InstanceInfo)
	assert.NotContains(t, undeployed.InternalInfo, "is_whole_disk_image")
	assert.Contains(t, undeployed.InternalInfo, "agent_version")
}
