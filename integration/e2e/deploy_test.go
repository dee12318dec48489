//go:build e2e

package e2e

import (
	"crypto/sha256"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRealAgentDeploysAndCleans(t *testing.T) {
	for _, how := range []setup{
		{bootInterface: virtualMedia, secureBoot: true},
		{bootInterface: "ipxe"},
		{bootInterface: "ipxe", ipv6: true},
	} {
		t.Run(how.String(), func(t *testing.T) {
			site := newSite(t, "agent.initrd", how)
			hostname := "deployed-by-" + how.bootInterface
			if how.ipv6 {
				setField(t, "/instance_info/image_source", "http://"+serverIPv6+":8080/disk.qcow2")
			}

			provision(t,
				object{"target": "active", "configdrive": object{"meta_data": object{"hostname": hostname}}}, "active")

			require.Equal(t, hostname, site.machine.serial.awaitReport(t, "deployed hostname="))
			secureBoot := site.machine.serial.awaitReport(t, "secure_boot=")
			require.Equal(t, strconv.FormatBool(how.secureBoot), secureBoot)
			t.Logf("the deployed system printed its host name, %s, and secure_boot=%s", hostname, secureBoot)
			require.False(t, site.bmc.hasMedia(), "the agent's ISO is still inserted")
			offsets := append([]int64{0}, partitionOffsets(t, site.machine.disk)...)
			require.Equal(t, []string{"gpt", "vfat", "iso9660"}, signatures(t, site.machine.disk, offsets))

			setField(t, "/automated_clean", true)
			provision(t, object{"target": "deleted"}, "available")

			require.Empty(t, signatures(t, site.machine.disk, offsets))
			t.Log("the partition table, the system's file system and the config drive are no longer found on the disk")
			require.False(t, site.machine.isOn())
			require.False(t, site.bmc.hasMedia(), "the agent's ISO is still inserted")
			t.Logf("history:\n%s", history(t))
		})
	}
}

func TestRealAgentsRefusalOfAWrongChecksumReachesTheUser(t *testing.T) {
	newSite(t, "agent.initrd", setup{bootInterface: virtualMedia})
	wrong := strings.Repeat("ab", sha256.Size)
	setField(t, "/instance_info/image_checksum", wrong)
	setField(t, "/driver_info/kernel_append_params", "%default% ipa-image-download-connection-retries=0")

	lastError := attempt(t, object{"target": "active"}, "deploy failed")

	require.Contains(t, lastError, "checksum")
	require.Contains(t, lastError, wrong)
	t.Logf("last_error: %s", lastError)
}
