package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/drivers/sim"
)

func TestTheMainFlowAsOpenstackBaremetal(t *testing.T) {
	t.Parallel()
	for _, authType := range []string{"none", "http_basic"} {
		t.Run(authType, func(t *testing.T) {
			t.Parallel()
			var flags, settings []string
			if authType == "http_basic" {
				hash, err := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
				require.NoError(t, err)
				flags = []string{"--htpasswd-file", writeFile(t, "operator:"+string(hash))}
				settings = []string{"OS_USERNAME=operator", "OS_PASSWORD=open sesame"}
			}
			s := startSite(t, flags...)
			if authType == "http_basic" {
				s.expect(401, "GET", "/v1/nodes", nil)
			}
			c := startCLI(t, "openstack", append(settings, "OS_AUTH_TYPE="+authType, "OS_ENDPOINT="+s.url)...)
			h := createFromYAML(s, c)
			c.run("node manage web-1 --wait 100")
			c.run("node provide web-1 --wait 100")
			c.run(setImage(s))
			c.run(`node deploy web-1 --config-drive '{"user_data": "hello"}' --wait 100`)
			c.run("node list -f value", "web-1 None power on active False")
			installed := h.awaitRunning(sim.RunningDisk).Installed
			assert.Equal(t, s.images.Disk.SHA256, installed.ImageSHA256)
			assert.Equal(t, "hello", installed.ConfigDrive["openstack/latest/user_data"])

			c.run("node undeploy web-1 --wait 100")
			assert.Empty(t, h.Snapshot().Installed.ImageSHA256)
			c.run("node delete web-1")
			assert.Empty(t, c.value("port list", "UUID"))
		})
	}
}

// createFromYAML enrols a new machine as web-1, with its port.
func createFromYAML(s *site, c *cli) *host {
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(s.t, err)
	info, err := json.Marshal(machine.DriverInfo())
	require.NoError(s.t, err)
	file := filepath.Join(s.t.TempDir(), "nodes.yaml")
	require.NoError(s.t, os.WriteFile(file, fmt.Appendf(nil, `nodes:
  - name: web-1
    driver: redfish
    boot_interface: redfish-virtual-media
    rescue_interface: agent
    resource_class: gold
    driver_info: %s
    ports:
      - address: "%s"
`, info, machine.MAC()), 0o600))
	c.run("create " + file)
	c.run("port list --node web-1", machine.MAC())
	return &host{site: s, Machine: machine, uuid: c.value("node show web-1", "uuid")}
}

func setImage(s *site) string {
	return "node set web-1 --instance-info image_source=" + s.images.Disk.URL +
		" --instance-info image_checksum=" + s.images.Checksums.URL
}
