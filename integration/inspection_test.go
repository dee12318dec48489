package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

type report struct {
	Inventory struct {
		SystemVendor struct {
			Serial string `json:"serial_number"`
		} `json:"system_vendor"`
		Disks []object
	}
	PluginData struct {
		LLDP map[string]object `json:"parsed_lldp"`
	} `json:"plugin_data"`
}

func (h *host) report() (r report) {
	h.t.Helper()
	h.expect(200, "GET", h.path("/inventory"), nil).into(&r)
	return r
}

func (h *host) portAddresses() (addresses []string) {
	h.t.Helper()
	var list struct{ Ports []struct{ Address string } }
	h.expect(200, "GET", h.path("/ports"), nil).into(&list)
	for _, port := range list.Ports {
		addresses = append(addresses, port.Address)
	}
	return addresses
}

func inspectedByAgent(h *host) {
	h.set(object{"/inspect_interface": "agent"})
	h.run("inspect", "manageable")
}

func TestOneBootServesInspectionCleaningAndDeploy(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--fast-track")
	s.expect(201, "POST", "/v1/inspection_rules", object{
		"conditions": []object{{"op": "gt", "args": []any{"{inventory[cpu][count]}", 0}}},
		"actions": []object{
			{"op": "set-attribute", "args": []any{"/extra/serial", "{inventory[system_vendor][serial_number]}"}},
		},
	})
	h := s.manageableHost(sim.MachineConfig{NICs: []sim.NIC{{}}})
	h.expect(404, "GET", h.path("/inventory"), nil)
	inspectedByAgent(h)
	found := h.report()
	assert.Equal(t, h.Serial(), found.Inventory.SystemVendor.Serial)
	assert.NotEmpty(t, found.PluginData.LLDP)
	assert.Len(t, h.portAddresses(), 2)
	assert.Equal(t, h.Serial(), h.node().Extra["serial"])

	h.run("provide", "available")
	h.deployDisk()
	assert.Equal(t, 2, h.Snapshot().Boots, "the agent, and then the disk")
}

func TestEachInventoryReachesItsOwnNode(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	var hosts []*host
	for _, way := range []string{"port", "port", "url", "url", "bmc", "bmc"} {
		machine, err := s.rack.Add(sim.MachineConfig{NICs: []sim.NIC{sim.USBNIC()}})
		require.NoError(t, err)
		h := s.enrol(machine, object{})
		h.run("manage", "manageable")
		switch way {
		case "port":
			h.addPort()
		case "bmc":
			// The port is not the machine's, so neither the callback URL nor a MAC address identifies the node.
			s.expect(201, "POST", "/v1/ports", object{"node_uuid": h.uuid, "address": "0a" + h.MAC()[2:]})
		}
		hosts = append(hosts, h)
	}
	each(hosts, func(h *host) {
		inspectedByAgent(h)
		assert.Equal(t, h.Serial(), h.report().Inventory.SystemVendor.Serial)
		assert.Contains(t, h.portAddresses(), h.MAC())
		assert.NotContains(t, h.portAddresses(), sim.USBNIC().MAC)
		assert.False(t, h.Snapshot().PoweredOn)
	})
	inventory := object{"inventory": object{"interfaces": []object{{"name": "eth0", "mac_address": hosts[0].MAC()}}}}
	s.expect(404, "POST", "/v1/continue_inspection", inventory)
}

func TestInspectionFailsWithItsCauseAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	inspector := freeAddress(t)
	s := startSite(t, "--inspector-listen", inspector)
	h, old := s.manageableHost(sim.MachineConfig{}), newClient(t, "http://"+inspector)
	status := func() (shown struct {
		Finished bool
		Error    string
	}) {
		old.expect(200, "GET", "/v1/introspection/"+h.uuid, nil).into(&shown)
		return shown
	}
	old.expect(200, "GET", "/v1", nil)
	old.expect(404, "GET", "/v1/introspection/"+h.uuid, nil)
	old.expect(404, "GET", "/v1/nodes", nil)

	h.set(object{"/inspect_interface": "inspector"})
	h.fault(sim.Faults{InspectionError: "lshw crashed"})
	assert.Contains(t, h.run("inspect", "inspect failed").LastError, "lshw crashed")
	h.expect(404, "GET", h.path("/inventory"), nil)

	h.fault(sim.Faults{AgentNeverStarts: true})
	h.ask("inspect")
	h.awaitState("inspect wait")
	assert.False(t, status().Finished)
	assert.Contains(t, h.run("abort", "inspect failed").LastError, "aborted")
	assert.Contains(t, status().Error, "Canceled")

	h.fault(sim.Faults{})
	h.run("inspect", "manageable")
	assert.True(t, status().Finished)
	assert.Empty(t, status().Error)
	assert.Contains(t, string(old.expect(200, "GET", "/v1/introspection/"+h.uuid+"/data", nil).body), `"memory_mb"`)
}

func TestRedfishInspectionBootsNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	h := s.enrol(machine, object{"inspect_interface": "redfish"})
	h.run("manage", "manageable")
	h.run("inspect", "manageable")
	assert.Equal(t, h.Serial(), h.report().Inventory.SystemVendor.Serial)
	assert.NotEmpty(t, h.report().Inventory.Disks)
	assert.Equal(t, []string{h.MAC()}, h.portAddresses())
	assert.Zero(t, h.Snapshot().BMCWrites)
}

func TestDiscoveryEnrolsOnlyUnknownMachines(t *testing.T) {
	t.Parallel()
	s := startNetworkSite(t, "", "", "--discovery")
	known := s.addHost(sim.MachineConfig{})
	stranger, err := s.rack.Add(sim.MachineConfig{ReportedBMCAddress: "127.0.0.9"})
	require.NoError(t, err)
	known.PressPowerButton()
	stranger.PressPowerButton()

	var list struct {
		Ports []struct {
			Node string `json:"node_uuid"`
		}
	}
	await.Until(t, func() error {
		s.expect(200, "GET", "/v1/ports/detail?address="+stranger.MAC(), nil).into(&list)
		return await.Check(len(list.Ports) == 1, "the stranger has no port")
	})
	h := &host{site: s, Machine: stranger, uuid: list.Ports[0].Node}
	assert.Equal(t, "enroll", h.node().State)
	assert.Contains(t, h.lastEvent("discovered"), stranger.MAC())
	assert.Equal(t, stranger.Serial(), h.report().Inventory.SystemVendor.Serial)
	assert.Empty(t, known.awaitMachine(func(machine sim.Snapshot) bool {
		return strings.Contains(machine.BootError, "Hdd")
	}).KernelLine)
}
