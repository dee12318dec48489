package pxe

import (
	"net"
	"net/netip"
	"os"
	"strings"
)

// neighbour returns the MAC address of an IPv4 client on one of this host's own links, or nil.
// It tells who fetched a loader when a site's DHCP server named the file.
func neighbour(client netip.Addr) net.HardwareAddr {
	table, err := os.ReadFile("/proc/net/arp")
	if err != nil {
		return nil
	}
	return findNeighbour(string(table), client)
}

func findNeighbour(table string, client netip.Addr) net.HardwareAddr {
	const unresolved = "0x0"
	address := client.Unmap().String()
	for line := range strings.Lines(table) {
		// The columns are address, hardware type, flags and MAC.
		if fields := strings.Fields(line); len(fields) >= 4 && fields[0] == address && fields[2] != unresolved {
			mac, _ := net.ParseMAC(fields[3])
			return mac
		}
	}
	return nil
}
