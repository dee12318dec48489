//go:build e2e

package e2e

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
)

const (
	virtualMedia = "redfish-virtual-media"

	ipv6APIURL  = "http://" + serverIPv6 + ":6385"
	ipv6BootURL = "http://" + serverIPv6 + ":6180"
)

// site is unironic, a DHCP server, an image server and one machine.
type site struct {
	machine *machine
	bmc     *bmc
}

// setup says how a site differs from an x86-64 machine with UEFI on an IPv4 network.
type setup struct {
	bootInterface             string
	bios, secureBoot, aarch64 bool
	// ipv6 leaves the machine without an IPv4 address.
	ipv6 bool
	// esp names a ready-made UEFI boot image. Without one, unironic builds its own.
	esp string
}

func (s setup) mode() string {
	if s.bios {
		return "bios"
	}
	return "uefi"
}

func (s setup) arch() string {
	if s.aarch64 {
		return "aarch64"
	}
	return "x86_64"
}

func (s setup) apiURL() string {
	if s.ipv6 {
		return ipv6APIURL
	}
	return apiURL
}

func (s setup) String() string {
	words := []string{s.bootInterface, "on", s.mode()}
	for _, extra := range []struct {
		applies bool
		words   string
	}{
		{s.aarch64, "aarch64"}, {s.secureBoot, "with Secure Boot"}, {s.ipv6, "over IPv6"}, {s.esp != "", "with " + s.esp},
	} {
		if extra.applies {
			words = append(words, extra.words)
		}
	}
	return strings.Join(words, " ")
}

// newSite enrols the machine and makes it available, without cleaning it.
func newSite(t *testing.T, ramdisk string, how setup, moreFlags ...string) site {
	t.Helper()
	serveImages(t)
	s := site{machine: newMachine(t, how)}
	// Where the machine has both boot modes, it starts in the other, so the service has to change it.
	mode := legacy
	if how.bios || how.secureBoot || how.aarch64 {
		mode = uefi
	}
	s.bmc = newBMC(t, s.machine, mode)

	flags := append(startNetwork(t, how), "--loader-dir", built(t, ".cache/e2e/aarch64"),
		"--deploy-kernel", "x86_64="+imagesURL+"/vmlinuz,aarch64="+imagesURL+"/aarch64/vmlinuz",
		"--deploy-ramdisk", "x86_64="+imagesURL+"/"+ramdisk+",aarch64="+imagesURL+"/aarch64/probe.initrd")
	if how.esp != "" {
		flags = append(flags, "--bootloader", imagesURL+"/"+how.esp)
	}
	serve(t, append(flags, moreFlags...)...)

	var node struct{ UUID string }
	call(t, http.MethodPost, "/v1/nodes", object{
		"name":            "guest",
		"driver":          "redfish",
		"boot_interface":  how.bootInterface,
		"automated_clean": false,
		"properties":      object{"cpu_arch": how.arch(), "capabilities": "boot_mode:" + how.mode()},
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

// startNetwork starts the site's DHCP server, and returns the flags that put unironic on its network.
func startNetwork(t *testing.T, how setup) []string {
	t.Helper()
	if how.bootInterface == "pxe" && (how.secureBoot || how.aarch64) {
		// These machines get GRUB, which reads the next-server from the lease and not from proxy DHCP.
		startSiteDHCP(t, "--dhcp-boot=,,"+serverIP)
		return overIPv4()
	} else if !how.ipv6 {
		startSiteDHCP(t)
		return overIPv4()
	}
	// There is no proxy DHCP for IPv6. Firmware needs a lease, and the agent takes the advertised prefix.
	loader := cmp.Or(map[string]string{"pxe": "bootx64.efi"}[how.bootInterface], "snponly.efi")
	startDnsmasq(t, "--enable-ra", "--dhcp-range=2001:db8::100,2001:db8::199,slaac,64",
		"--dhcp-userclass=set:ipxe,iPXE",
		"--dhcp-option=tag:ipxe,option6:bootfile-url,"+ipv6BootURL+"/boot.ipxe",
		"--dhcp-option=tag:!ipxe,option6:bootfile-url,tftp://"+serverIPv6+"/"+loader)
	return []string{
		"--listen", "[::]:6385", "--api-url", ipv6APIURL,
		"--boot-listen", serverIPv6 + ":6180", "--tftp-listen", serverIPv6 + ":69",
	}
}
