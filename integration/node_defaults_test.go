package integration

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestTheDefaultBootModeServesIPMIAndSparesADeployedInstance(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.front().start()
	first := s.conductor("first", "--default-boot-mode", "BIOS").start()
	s.rack.SetDHCP(sim.DHCP{IPXEScript: "http://" + s.bootAddress + "/boot.ipxe"})
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true, BootMode: sim.Legacy})
	require.NoError(t, err)
	h := s.enrol(machine, object{
		"driver": "ipmi", "boot_interface": "ipxe", "driver_info": machine.IPMIDriverInfo(), "automated_clean": false,
	})
	h.addPort()
	h.run("manage", "manageable")
	h.run("provide", "available")
	h.deployDisk()
	assert.Equal(t, sim.Legacy, h.Snapshot().BootMode)

	first.stop()
	s.conductor("second").start()
	h.request(204, "PUT", "/management/boot_device", object{"boot_device": "disk"})
	assert.Equal(t, sim.Legacy, h.Snapshot().BootMode, "the instance keeps the mode that it was installed for")
	h.run("deleted", "available")
	h.request(204, "PUT", "/management/boot_device", object{"boot_device": "disk"})
	assert.Equal(t, sim.UEFI, h.Snapshot().BootMode)
}

func TestTheConductorsDefaultInterfacesServeNewNodes(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	for flag, complaint := range map[string]string{
		"boot": "give KIND=NAME", "boots=ipxe": "the kinds are bios, boot", "boot=virtual-media": "the choices are",
	} {
		assert.Contains(t, s.serve("--default-interface", flag).refusal(), complaint)
	}
	s.serve("--roles", "api,boot", "--default-interface", "boot=pxe").start()
	s.conductor("only", "--default-interface", "boot=redfish-virtual-media",
		"--default-interface", "Inspect_Interface=agent, raid=no-raid").start()

	for driver, boot := range map[string]string{
		"redfish": "redfish-virtual-media", "idrac": "idrac-redfish-virtual-media", "ipmi": "ipxe",
	} {
		var shown object
		s.expect(200, "GET", "/v1/drivers/"+driver, nil).into(&shown)
		assert.Subset(t, shown, object{"default_boot_interface": boot, "default_inspect_interface": "agent"})
		s.expect(201, "POST", "/v1/nodes", object{"driver": driver, "name": driver, "raid_interface": "agent"}).
			into(&shown)
		assert.Subset(t, shown, object{"boot_interface": boot, "inspect_interface": "agent", "raid_interface": "agent"})
		s.expect(200, "PATCH", "/v1/nodes/"+driver, []object{{"op": "remove", "path": "/raid_interface"}}).into(&shown)
		assert.Equal(t, "no-raid", shown["raid_interface"])
	}
}

func TestAVirtualMediaNodeNeedsNoPortToBeTyped(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	h := s.enrol(machine, object{})
	h.run("manage", "manageable")
	h.run("provide", "available")
	h.deployDisk()
	require.Len(t, h.events("ports_created"), 1)
	assert.Contains(t, h.lastEvent("ports_created"), machine.MAC())
}

func TestTheAdviceForPortsWithoutPXELeadsOn(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	s.rack.SetDHCP(sim.DHCP{IPXEScript: "http://" + s.bootAddress + "/boot.ipxe"})
	for _, pattern := range []string{`port set --pxe-enabled ([\w-]+)`, `node set \S+ --boot-interface ([\w-]+)`} {
		machine, err := s.rack.Add(sim.MachineConfig{})
		require.NoError(t, err)
		h := s.enrol(machine, object{"boot_interface": nil})
		h.run("manage", "manageable")
		h.run("inspect", "manageable")
		advice := h.run("provide", "clean failed").LastError
		assert.NotContains(t, advice, "port create")
		named := regexp.MustCompile(pattern).FindStringSubmatch(advice)
		require.NotNil(t, named, advice)

		h.run("manage", "manageable")
		if strings.HasPrefix(pattern, "port") {
			s.expect(200, "PATCH", "/v1/ports/"+named[1], []object{{"op": "add", "path": "/pxe_enabled", "value": true}})
		} else {
			h.set(object{"/boot_interface": named[1]})
		}
		h.run("provide", "available")
	}
}

// The nodes are those that OpenShift's operators create for each scheme.
func TestAVendorsOwnProtocolIsRefusedWithTheSchemeToUse(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for advice, fields := range map[string]object{
		"WS-Man.* idrac-virtualmedia://": {"driver": "idrac", "raid_interface": "idrac-wsman"},
		"iLO.* redfish-virtualmedia://":  {"driver": "ilo5", "boot_interface": "ilo-ipxe"},
		"iRMC.* redfish-virtualmedia://": {"driver": "irmc", "power_interface": "ipmitool"},
		"iBMC.* redfish-virtualmedia://": {"driver": "ibmc"},
		"not speak iLO":                  {"driver": "redfish", "boot_interface": "ilo-virtual-media"},
	} {
		assert.Regexp(t, advice, s.expect(400, "POST", "/v1/nodes", fields).fault())
	}

	unused, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	for key, want := range map[string]struct{ driver, advice string }{
		"drac_address": {"idrac", "does not speak WS-Man.* the driver idrac with redfish_address, redfish_username " +
			"and redfish_password. Under metal3, .* idrac-virtualmedia://BMC/redfish/v1/Systems/System.Embedded.1"},
		"ipmi_address":    {"redfish", "ipmi_address is for IPMI.* the driver ipmi"},
		"redfish_address": {"ipmi", "redfish_address is for Redfish.* the driver redfish"},
	} {
		h := s.enrol(unused, object{
			"name": key, "driver": want.driver, "boot_interface": "ipxe", "driver_info": object{key: "127.0.0.1"},
		})
		// The operator shows the last_error of a node that falls back to enroll.
		assert.Regexp(t, want.advice, h.run("manage", "enroll").LastError)
		assert.Regexp(t, want.advice, string(s.expect(200, "GET", h.path("/validate"), nil).body))
	}
}
