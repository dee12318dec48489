//go:build e2e

package e2e

import (
	"net/http"
	"testing"
)

// site is unironic, a DHCP server, an image server and one machine.
type site struct {
	machine *machine
	bmc     *bmc
}

// newSite enrols the machine and makes it available, without cleaning it.
func newSite(t *testing.T, ramdisk, bootInterface, mode string) site {
	t.Helper()
	startSiteDHCP(t)
	serveImages(t)
	s := site{machine: newMachine(t)}
	// The BMC starts in the other boot mode, so the service has to change it.
	s.bmc = newBMC(t, s.machine, map[string]string{"uefi": legacy, "bios": uefi}[mode])
	startUnironic(t, ramdisk)

	var node struct{ UUID string }
	call(t, http.MethodPost, "/v1/nodes", object{
		"name":            "guest",
		"driver":          "redfish",
		"boot_interface":  bootInterface,
		"automated_clean": false,
		"properties":      object{"cpu_arch": "x86_64", "capabilities": "boot_mode:" + mode},
		"driver_info": object{
			"redfish_address": s.bmc.url, "redfish_username": bmcUser, "redfish_password": bmcPassword,
		},
	}, &node)
	call(t, http.MethodPost, "/v1/ports", object{"node_uuid": node.UUID, "address": guestMAC}, nil)
	provision(t, object{"target": "manage"}, "manageable")
	provision(t, object{"target": "provide"}, "available")

	chooseDiskImage(t)
	return s
}
