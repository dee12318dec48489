package model

import (
	"slices"
	"strings"
)

// maxAddressesOfABMC is how many addresses of one protocol may share a UUID that is no placeholder.
const maxAddressesOfABMC = 2

// SameAddress reports whether another node leads to the same system of the same BMC.
func (n *Node) SameAddress(other *Node) bool {
	if !other.Learned.Identified {
		return overlap(n.AddressSpellings(), other.MachineIdentities)
	}
	shared := slices.DeleteFunc(n.Addresses(), func(address string) bool {
		return !slices.Contains(other.MachineIdentities, address)
	})
	// Two host names may resolve to one proxy, and a resolved address may have passed to another BMC.
	onlyResolved := !slices.ContainsFunc(shared, func(address string) bool { return !strings.Contains(address, "#") })
	return len(shared) > 0 && (!onlyResolved || !serialsDiffer(n, other))
}

// SameUUID reports whether another node has the same system UUID in any byte order, and neither calls it a placeholder.
// That proves nothing until OneMachine agrees.
func (n *Node) SameUUID(other *Node) bool {
	return overlap(n.UUIDIdentities(), other.MachineIdentities) && len(other.UUIDIdentities()) > 0
}

// OneMachine judges nodes that have the same UUID. If any two are different machines, the UUID is a placeholder and
// says nothing of the others. macs has the MAC addresses in each node's inventory, by the node's ID.
func OneMachine(nodes []*Node, macs map[int64][]string) bool {
	addresses := map[string]int{}
	for i, node := range nodes {
		newAddress := true
		for _, earlier := range nodes[:i] {
			related := node.IsChildOf(earlier) || earlier.IsChildOf(node) // A card may report its host's UUID.
			if node.SameAddress(earlier) || earlier.SameAddress(node) {
				newAddress = false
			} else if related || !mayBeOne(node, earlier, macs[node.ID], macs[earlier.ID]) {
				return false
			}
		}
		if newAddress {
			addresses[node.scheme()]++
		}
		if addresses[node.scheme()] > maxAddressesOfABMC {
			return false
		}
	}
	return true
}

// mayBeOne is for two nodes with one UUID at different addresses.
func mayBeOne(a, b *Node, macsOfA, macsOfB []string) bool {
	switch {
	case a.realSerial() != "" && a.realSerial() == b.realSerial():
		return true
	case a.scheme() == b.scheme(): // Two boards of one make are likelier than two addresses of one BMC.
		return false
	case overlap(a.bmcIPs(), b.bmcIPs()): // One BMC, even if it tells each protocol another of its serial numbers.
		return true
	default:
		return !serialsDiffer(a, b) && (len(macsOfA) == 0 || len(macsOfB) == 0 || overlap(macsOfA, macsOfB))
	}
}

func serialsDiffer(a, b *Node) bool {
	return a.realSerial() != "" && b.realSerial() != "" && a.realSerial() != b.realSerial()
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}
