package v1

import (
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"unironic/api/rest"
	"unironic/db/model"
)

// networkData is OpenStack's network_data.json, or an empty object.
func networkData(name string, value any) (any, error) {
	if object, ok := value.(model.Object); ok && len(object) == 0 {
		return value, nil
	}
	// The value is stored exactly as given. baremetal-operator would keep resending one that came back changed.
	_, err := networkDataShape(name, value)
	return value, err
}

var networkDataShape = rest.ObjectWith(rest.Members{
	"links":    rest.ListOf(0, byType(linkShapes())),
	"networks": rest.ListOf(0, byType(networkShapes())),
	"services": rest.ListOf(0, dnsService(rest.Either("an IP address", ipv4, ipv6))),
}, "links", "networks", "services")

// byType picks an object's shape by its member "type", so that an error names the real cause.
func byType(shapes map[string]rest.Shape) rest.Shape {
	typed := rest.ObjectWith(rest.Members{"type": rest.OneOf(slices.Sorted(maps.Keys(shapes))...)}, "type")
	return typed.And(func(name string, value any) error {
		_, err := shapes[model.Text(value.(model.Object), "type")](name, value)
		return err
	})
}

func linkShapes() map[string]rest.Shape {
	link := func(own rest.Members, required ...string) rest.Shape {
		maps.Copy(own, rest.Members{"id": rest.AnyText, "vif_id": rest.AnyText, "mtu": rest.Nullable(mtu)})
		return rest.ObjectWith(own, append(required, "id")...)
	}
	bondModes := rest.OneOf("802.3ad", "active-backup", "balance-alb", "balance-rr", "balance-tlb", "balance-xor",
		"broadcast")
	shapes := map[string]rest.Shape{
		"bond": link(rest.Members{
			"ethernet_mac_address": rest.MACAddress, "bond_mode": bondModes, "bond_links": rest.ListOf(0, rest.AnyText),
		}, "ethernet_mac_address", "bond_mode", "bond_links"),
		"vlan": link(rest.Members{
			"vlan_mac_address": rest.MACAddress, "vlan_link": rest.AnyText, "vlan_id": rest.Integer(0, 1<<24),
		}, "vlan_mac_address", "vlan_link", "vlan_id"),
	}
	for _, kind := range []string{"bridge", "dvs", "hw_veb", "hyperv", "ovs", "phy", "tap", "vhostuser", "vif"} {
		shapes[kind] = link(rest.Members{"ethernet_mac_address": rest.MACAddress}, "ethernet_mac_address")
	}
	return shapes
}

func networkShapes() map[string]rest.Shape {
	network := func(address rest.Shape) rest.Shape {
		route := rest.ObjectWith(rest.Members{
			"network": address, "netmask": address, "gateway": address, "services": rest.ListOf(0, dnsService(address)),
		}, "network", "netmask", "gateway")
		return rest.ObjectWith(rest.Members{
			"id": rest.AnyText, "link": rest.AnyText, "network_id": rest.AnyText, "ip_address": address,
			"netmask": address, "routes": rest.ListOf(0, route),
		}, "id", "link", "network_id")
	}
	return map[string]rest.Shape{
		"ipv4": network(ipv4), "ipv4_dhcp": network(ipv4),
		"ipv6": network(ipv6), "ipv6_dhcp": network(ipv6), "ipv6_slaac": network(ipv6),
	}
}

func dnsService(address rest.Shape) rest.Shape {
	return rest.ObjectWith(rest.Members{"type": rest.OneOf("dns"), "address": address}, "type", "address")
}

var (
	ipv4 = rest.ParsedBy(func(text string) (string, bool) {
		address, err := netip.ParseAddr(text)
		return text, err == nil && address.Is4()
	}, "an IPv4 address")
	ipv6 = rest.ParsedBy(func(text string) (string, bool) {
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
		return nil, rest.Invalid("%s must be a number from 1 to 65535.", name)
	}
	return value, nil
}
