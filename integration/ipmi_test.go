package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// startPyghmi runs the BMC that VirtualBMC is built on. It returns the driver_info, and a way to list the changes.
func startPyghmi(t *testing.T, kg string) (object, func() []string) {
	const python, script = "/usr/bin/python3", "../drivers/ipmi/testdata/pyghmi_bmc.py"
	if err := exec.Command(python, "-c", "import pyghmi").Run(); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "install the Debian package python3-pyghmi")
		t.Skip("needs the Debian package python3-pyghmi")
	}
	log := writeFile(t, "")
	server := exec.CommandContext(t.Context(), python, script, "--log", log, "--password", bmcPassword, "--kg", kg)
	server.Stderr = t.Output()
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	var port int
	_, err = fmt.Fscan(output, &port)
	require.NoError(t, err)
	info := object{
		"ipmi_address": "127.0.0.1", "ipmi_port": port, "ipmi_username": "admin", "ipmi_password": bmcPassword,
		"ipmi_hex_kg_key": kg,
	}
	return info, func() []string {
		text, err := os.ReadFile(log)
		require.NoError(t, err)
		return strings.Fields(string(text))
	}
}

func TestPowerAndBootDeviceOnPyghmi(t *testing.T) {
	t.Parallel()
	const kg = "c0ffee00c0ffee"
	info, changes := startPyghmi(t, kg)
	s := newSite(t, dbtest.URL(t), sim.Config{})
	service := s.serve().start()
	unused, err := s.rack.Add(sim.MachineConfig{}) // A host needs a machine, though pyghmi is the BMC here.
	require.NoError(t, err)
	h := s.enrol(unused, object{"driver": "ipmi", "boot_interface": "ipxe", "driver_info": info})

	assert.Equal(t, "power off", h.run("manage", "manageable").Power)
	assert.Equal(t, "power on", h.power("power on").Power)
	assert.Equal(t, "power on", h.power("rebooting").Power)
	assert.Equal(t, "power off", h.power("soft power off").Power)
	for _, device := range []string{"pxe", "disk"} {
		h.request(204, "PUT", "/management/boot_device", object{"boot_device": device})
		var shown object
		h.expect(200, "GET", h.path("/management/boot_device"), nil).into(&shown)
		assert.Equal(t, object{"boot_device": device, "persistent": false}, shown)
	}
	h.request(202, "POST", "/vendor_passthru/send_raw", object{"raw_bytes": "0x00 0x02 0x01"})
	h.request(202, "POST", "/vendor_passthru/bmc_reset", object{"warm": false})

	assert.Equal(t, strings.Fields("on off on shutdown network hd on cold-reset"), changes())
	for _, event := range h.history() {
		assert.Equal(t, "INFO", event.Severity, event.Event)
	}
	assert.NotContains(t, service.output.String(), kg)
}
