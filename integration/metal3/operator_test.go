//go:build metal3

package metal3

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/bmo"
)

// TestOperator follows a host of each address scheme through its life. The phases build on one another.
func TestOperator(t *testing.T) {
	s := startSite(t)
	machine := func(name string, quirks ...sim.Quirk) sim.MachineConfig {
		disks := []sim.Disk{{Name: "/dev/sda", SizeGiB: 480}, {Name: "/dev/sdb", SizeGiB: 480}}
		return sim.MachineConfig{Name: name, Quirks: quirks, Disks: disks, NICs: []sim.NIC{{IPv4: "192.0.2.1"}}}
	}
	redfishHosts := []*host{
		s.addHost(t, "redfish-virtualmedia", machine("redfish-virtualmedia"), nil),
		s.addHost(t, "redfish", machine("redfish"), object{"bootMode": "legacy"}),
		s.addHost(t, "idrac-virtualmedia",
			machine("idrac-virtualmedia", sim.DellIdentity, sim.BIOSNeedsApplyTime, sim.RAIDAtReboot), nil),
	}
	hosts := slices.Concat(redfishHosts, []*host{s.addHost(t, "ipmi", machine("ipmi"), nil)})
	// This host stays on its live ISO, so that adoption is tested with both a live ISO and a disk image.
	live := s.addHost(t, "redfish-virtualmedia", machine("live-iso"), nil)
	all := slices.Concat(hosts, []*host{live})

	var beside sync.WaitGroup
	beside.Go(func() { testDeadBMCs(t, s) })
	beside.Go(func() { testPowerFailures(t, s) })
	beside.Go(func() {
		phase(t, "inspection out of band", []*host{
			s.addHost(t, "redfish-virtualmedia", machine("fast"), object{"inspectionMode": "fast"}),
		}, inspectOutOfBand)
	})
	phase(t, "registration and inspection", all, registerAndInspect)

	phase(t, "RAID", hosts, configureRAID)
	phase(t, "BIOS settings", redfishHosts, changeBIOS)
	s.operator.Restart(t)
	phase(t, "BIOS settings are reported", redfishHosts, reportBIOS)
	phase(t, "firmware update until it is under way", redfishHosts, beginFirmwareUpdate)
	s.operator.Restart(t)
	phase(t, "firmware update", redfishHosts, finishFirmwareUpdate)
	s.operator.Restart(t)
	phase(t, "firmware is reported", redfishHosts, reportFirmware)

	phase(t, "live ISO", all, func(h *host) {
		if h == live {
			// The URL of an ISO in the cache is lost with the database, so this host could not boot after that.
			require.NoError(h.t, h.api.Send(http.StatusOK, "PATCH", h.nodePath(), "application/json",
				`[{"op": "add", "path": "/driver_info/ramdisk_image_download_source", "value": "http"}]`, nil))
		}
		provisionLiveISO(h)
	})
	phase(t, "deprovisioning a live ISO", hosts, deprovision)
	phase(t, "disk image until it is being written", hosts, beginDiskImage)
	beside.Wait()
	s.restartUnironic(t)
	phase(t, "disk image after kill -9", hosts, finishDiskImage)

	phase(t, "reboot annotations", all, rebootByAnnotations)
	phase(t, "servicing", redfishHosts, service)
	s.operator.Restart(t)
	phase(t, "servicing is reported", redfishHosts, reportServicing)
	phase(t, "DataImage", redfishHosts, attachDataImage)
	phase(t, "detaching", all, detachAndAttach)

	before := map[*host]sim.Snapshot{}
	for _, h := range all {
		before[h] = h.Snapshot()
	}
	s.databaseURL = dbtest.URL(t)
	s.restartUnironic(t)
	phase(t, "adoption after a lost database", all, func(h *host) {
		h.annotate(bmo.ProdAnnotation, "once")
		awaitAdoption(h, before[h])
	})
	phase(t, "reboot after adoption", all, func(h *host) { reboot(h, "", before[h].Running) })

	phase(t, "deprovisioning a disk image", hosts, deprovision)
	phase(t, "deletion", all, deleteHost)

	t.Run("logs", s.checkLogs)
}

func (s *site) checkLogs(t *testing.T) {
	s.operator.CheckLog(t)
	for _, secret := range []string{apiPassword, bmcPassword, registryPassword, originPassword, userData} {
		if strings.Contains(s.unironic.Output(t), secret) {
			t.Errorf("unironic logged %s", secret)
		}
	}
}
