//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRealAgentDeploysAndCleans(t *testing.T) {
	for _, bootInterface := range []string{"redfish-virtual-media", "ipxe"} {
		t.Run(bootInterface, func(t *testing.T) {
			site := newSite(t, "agent.initrd", bootInterface, "uefi")
			hostname := "deployed-by-" + bootInterface

			provision(t, object{"target": "active", "configdrive": object{"meta_data": object{"hostname": hostname}}}, "active")

			require.Equal(t, hostname, site.machine.awaitReport(t, "deployed hostname="))
			t.Logf("the deployed system printed its host name, %s", hostname)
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
	newSite(t, "agent.initrd", "redfish-virtual-media", "uefi")
	wrong := strings.Repeat("ab", sha256.Size)
	setField(t, "/instance_info/image_checksum", wrong)
	setField(t, "/driver_info/kernel_append_params", "%default% ipa-image-download-connection-retries=0")

	lastError := attempt(t, object{"target": "active"}, "deploy failed")

	require.Contains(t, lastError, "checksum")
	require.Contains(t, lastError, wrong)
	t.Logf("last_error: %s", lastError)
}

func partitionOffsets(t *testing.T, disk string) []int64 {
	t.Helper()
	var listing struct {
		PartitionTable struct {
			SectorSize int64
			Partitions []struct{ Start int64 }
		}
	}
	require.NoError(t, json.Unmarshal(run(t, "sfdisk", "--json", disk), &listing))
	var offsets []int64
	for _, partition := range listing.PartitionTable.Partitions {
		offsets = append(offsets, partition.Start*listing.PartitionTable.SectorSize)
	}
	return offsets
}

// signatures names the partition tables and file systems found at the offsets.
func signatures(t *testing.T, disk string, offsets []int64) []string {
	t.Helper()
	const nothingFound = 2
	var found []string
	for _, offset := range offsets {
		output, err := exec.Command("blkid", "--probe", "--offset", strconv.FormatInt(offset, 10),
			"--match-tag", "TYPE", "--match-tag", "PTTYPE", "--output", "value", disk).Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == nothingFound {
			continue
		}
		require.NoError(t, err)
		found = append(found, strings.Fields(string(output))...)
	}
	return found
}
