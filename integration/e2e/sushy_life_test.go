//go:build sushy

package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const overrideNotShown = "boot_override_not_shown"

func TestSushyToolsByVirtualMedia(t *testing.T) {
	guest := newLab(t, "redfish-virtual-media", false)

	wholeLife(t, guest, false)

	assert.Empty(t, eventsWithCode(t, overrideNotShown), "the BMC showed every target")
}

func TestSushyToolsByIPXE(t *testing.T) {
	guest := newLab(t, "ipxe", false)

	wholeLife(t, guest, true)

	assert.Empty(t, eventsWithCode(t, overrideNotShown), "the BMC showed every target")
}

func TestSushyToolsIgnoringTheBootDevice(t *testing.T) {
	guest := newLab(t, "redfish-virtual-media", true)

	wholeLife(t, guest, true)

	warnings := eventsWithCode(t, overrideNotShown)
	require.NotEmpty(t, warnings)
	t.Logf("the history warns: %s", warnings[0])
}

// wholeLife takes a manageable node through every phase. With fastTrack, one boot of the agent serves the first three.
func wholeLife(t *testing.T, guest domain, fastTrack bool) {
	setField(t, "/driver_info/fast_track", fastTrack)
	inspectByAgent(t)
	if !fastTrack {
		assertAtRest(t, guest, "inspection")
	}

	clean(t, guest)
	if !fastTrack {
		assertAtRest(t, guest, "cleaning")
	}

	offsets := deployDiskImage(t, guest)
	assert.Equal(t, map[bool]int{true: 2, false: 4}[fastTrack], guest.powerOns(), "the agent's boots and the image's")

	setField(t, "/driver_info/fast_track", false)
	provision(t, object{"target": "deleted"}, "available")
	assert.Empty(t, signatures(t, guest.disk, offsets), "undeploy wipes the disk")
	assertAtRest(t, guest, "undeploy")

	deployLiveISO(t, guest)
	setField(t, "/automated_clean", false)
	provision(t, object{"target": "deleted"}, "available")
	assertAtRest(t, guest, "the live ISO")
}

func inspectByAgent(t *testing.T) {
	setField(t, "/inspect_interface", "agent")

	provision(t, object{"target": "inspect"}, "manageable")

	var report struct {
		Inventory struct {
			CPU   struct{ Architecture string }
			Disks []struct{ Name string }
		}
		PluginData struct{ MACs []string } `json:"plugin_data"`
	}
	call(t, http.MethodGet, nodePath+"/inventory", nil, &report)
	assert.Equal(t, "x86_64", report.Inventory.CPU.Architecture)
	assert.Equal(t, []struct{ Name string }{{"/dev/vda"}}, report.Inventory.Disks)
	assert.Equal(t, []string{guestMAC}, report.PluginData.MACs)
}

func clean(t *testing.T, guest domain) {
	start := []int64{0}
	run(t, "mkfs.vfat", "-F", "12", guest.disk, "1024")
	require.NotEmpty(t, signatures(t, guest.disk, start))

	provision(t, object{"target": "provide"}, "available")

	assert.Empty(t, signatures(t, guest.disk, start), "cleaning wipes the disk")
}

// deployDiskImage returns where on the disk the partition table and the partitions are.
func deployDiskImage(t *testing.T, guest domain) []int64 {
	const hostname = "deployed-through-sushy-tools"
	chooseDiskImage(t)

	provision(t, object{"target": "active", "configdrive": object{"meta_data": object{"hostname": hostname}}}, "active")

	began := time.Now()
	require.Equal(t, hostname, guest.serial.awaitReport(t, "deployed hostname="))
	t.Logf("the image printed its host name, %s, after %s", hostname, time.Since(began).Round(time.Second))
	assert.Equal(t, fromDisk, bmcOverride(t).Target)
	assert.False(t, guest.hasCD(t), "the agent's ISO is still inserted")
	offsets := append([]int64{0}, partitionOffsets(t, guest.disk)...)
	require.Equal(t, []string{"gpt", "vfat", "iso9660"}, signatures(t, guest.disk, offsets))
	return offsets
}

func deployLiveISO(t *testing.T, guest domain) {
	setField(t, "/deploy_interface", "ramdisk")
	setField(t, "/instance_info", object{"boot_iso": imagesURL + "/live.iso"})

	provision(t, object{"target": "active"}, "active")

	began := time.Now()
	cmdline := guest.serial.awaitReport(t, "firmware=uefi cmdline=")
	assert.Contains(t, strings.Fields(cmdline), "e2e.from=live.iso")
	t.Logf("the live ISO printed its command line, %s, after %s", cmdline, time.Since(began).Round(time.Second))
}

// assertAtRest checks that the guest is off, and that switching it on would boot nothing of ours. sushy-tools keeps
// an override for good, even one that was asked for once.
func assertAtRest(t *testing.T, guest domain, after string) {
	t.Helper()
	assert.False(t, guest.isOn(t), "the guest is on after %s", after)
	assert.False(t, guest.hasCD(t), "a CD is inserted after %s", after)
	assert.Equal(t, fromDisk, bmcOverride(t).Target, "the override after %s", after)
}

func eventsWithCode(t *testing.T, code string) []string {
	t.Helper()
	var found []string
	for _, event := range events(t) {
		if event.Code == code {
			found = append(found, event.Event)
		}
	}
	return found
}
