package api

import (
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"unironic/db/model"
)

// networkData is OpenStack's network_data.json, or an empty object.
func networkData(name string, value any) (any, error) {
	if object, ok := value.(model.Object); ok && len(object) == 0 {
		return value, nil
	}
	// What is stored is what was given: an operator sends again any value that comes back changed.
	_, err := networkDataShape(name, value)
	return value, err
}

var networkDataShape = objectWith(members{
	"links":    listOf(0, byType(linkShapes())),
	"networks": listOf(0, byType(networkShapes())),
	"services": listOf(0, dnsService(either("an IP address", ipv4, ipv6))),
}, "links", "networks", "services")

// byType picks an object's shape by its member "type", so that an error names the real cause.
func byType(shapes map[string]shape) shape {
	typed := objectWith(members{"type": oneOf(slices.Sorted(maps.Keys(shapes))...)}, "type")
	return typed.and(func(name string, value any) error {
		_, err := shapes[model.Text(value.(model.Object), "type")](name, value)
		return err
	})
}

func linkShapes() map[string]shape {
	link := func(own members, required ...string) shape {
		maps.Copy(own, members{"id": anyText, "vif_id": anyText, "mtu": orNothing(mtu)})
		return objectWith(own, append(required, "id")...)
	}
	bondModes := oneOf("802.3ad", "active-backup", "balance-alb", "balance-rr", "balance-tlb", "balance-xor", "broadcast")
	shapes := map[string]shape{
		"bond": link(members{"ethernet_mac_address": macAddress, "bond_mode": bondModes, "bond_links": listOf(0, anyText)},
			"ethernet_mac_address", "bond_mode", "bond_links"),
		"vlan": link(members{"vlan_mac_address": macAddress, "vlan_link": anyText, "vlan_id": integer(0, 1<<24)},
			"vlan_mac_address", "vlan_link", "vlan_id"),
	}
	for _, kind := range []string{"bridge", "dvs", "hw_veb", "hyperv", "ovs", "phy", "tap", "vhostuser", "vif"} {
		shapes[kind] = link(members{"ethernet_mac_address": macAddress}, "ethernet_mac_address")
	}
	return shapes
}

func networkShapes() map[string]shape {
	network := func(address shape) shape {
		route := objectWith(members{"network": address, "netmask": address, "gateway": address, "services": listOf(0, dnsService(address))},
			"network", "netmask", "gateway")
		return objectWith(members{
			"id": anyText, "link": anyText, "network_id": anyText, "ip_address": address, "netmask": address, "routes": listOf(0, route),
		}, "id", "link", "network_id")
	}
	return map[string]shape{
		"ipv4": network(ipv4), "ipv4_dhcp": network(ipv4),
		"ipv6": network(ipv6), "ipv6_dhcp": network(ipv6), "ipv6_slaac": network(ipv6),
	}
}

func dnsService(address shape) shape {
	return objectWith(members{"type": oneOf("dns"), "address": address}, "type", "address")
}

var (
	ipv4 = parsedBy(func(text string) (string, bool) {
		address, err := netip.ParseAddr(text)
		return text, err == nil && address.Is4()
	}, "an IPv4 address")
	ipv6 = parsedBy(func(text string) (string, bool) {
		if strings.Contains(text, "/") {
			prefix, err := netip.ParsePrefix(text)
			return text, err == nil && prefix.Addr().Is6()
		}
		address, err := netip.ParseAddr(text)
		return text, err == nil && address.Is6()
	}, "an IPv6 address")
)

func mtu(name string, value any) (any, error) {
	number, _ := value.(json.Number)
	if bytes, _ := number.Float64(); bytes < 1 || bytes > 65535 {
		return nil, invalid("%s must be a number from 1 to 65535.", name)
	}
	return value, nil
}
