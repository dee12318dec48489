package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// baremetal runs the stock client, and returns what it printed.
func (s *site) baremetal(args ...string) string {
	s.t.Helper()
	command := exec.Command("baremetal", args...)
	command.Env = append(os.Environ(), "OS_AUTH_TYPE=none", "OS_ENDPOINT="+s.url, "no_proxy=*", "XDG_CACHE_HOME="+s.t.TempDir())
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	require.NoError(s.t, err, "baremetal (from python3-ironicclient) %s: %s", args, &complaints)
	return strings.TrimSpace(string(printed))
}

func TestTheStockCLITakesAMachineThroughItsLife(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	create := []string{"node", "create", "--name", "web-1", "--driver", "redfish", "--boot-interface", "redfish-virtual-media", "-f", "value", "-c", "uuid"}
	for key, value := range machine.DriverInfo() {
		create = append(create, "--driver-info", fmt.Sprintf("%s=%v", key, value))
	}
	h := &host{site: s, Machine: machine, uuid: s.baremetal(create...)}
	s.baremetal("port", "create", "--node", h.uuid, machine.MAC())
	s.baremetal("node", "manage", "web-1", "--wait", "100")
	s.baremetal("node", "provide", "web-1")
	h.settle("available")

	s.baremetal("node", "set", "web-1", "--instance-info", "image_source="+s.images.Disk.URL, "--instance-info", "image_checksum="+s.images.Checksums.URL)
	assert.Contains(t, s.baremetal("node", "validate", "web-1", "-f", "value"), "deploy True")
	s.baremetal("node", "deploy", "web-1", "--config-drive", `{"meta_data": {"hostname": "web-1"}, "user_data": "hello"}`, "--wait", "100")
	installed := h.awaitRunning(sim.RunningDisk).Installed
	assert.Equal(t, s.images.Disk.SHA256, installed.ImageSHA256)
	assert.Equal(t, "hello", installed.ConfigDrive["openstack/latest/user_data"])
	assert.Equal(t, h.uuid+" web-1 None power on active False", s.baremetal("node", "list", "-f", "value"))

	s.baremetal("node", "undeploy", "web-1")
	h.settle("available")
	assert.Empty(t, h.Snapshot().Installed.ImageSHA256)

	s.baremetal("node", "set", "web-1", "--deploy-interface", "ramdisk", "--instance-info", "boot_iso="+s.images.LiveISO.URL)
	s.baremetal("node", "deploy", "web-1")
	h.settle("active")
	assert.Equal(t, s.images.LiveISO.SHA256, h.awaitRunning(sim.RunningLiveISO).LiveISOSHA256)
	assert.Contains(t, s.baremetal("node", "history", "list", "web-1", "-f", "value"), "python-ironicclient")

	s.baremetal("node", "undeploy", "web-1")
	h.settle("available")
	s.baremetal("node", "delete", "web-1")
	assert.Empty(t, s.baremetal("port", "list", "-f", "value"))
	h.expect(404, "GET", h.path(""), nil)
}
