package model

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"unironic/internal/boolean"
)

// A machine identity is a stored name for a physical machine. It has one of these forms:
//
//	bmc.example:443/redfish/v1/systems/1    as driver_info or the BMC spells it
//	ipmi://bmc.example:623                  the same, for a protocol other than Redfish
//	192.0.2.1:443/redfish/v1/systems/1#ID   resolved; Redfish adds the UUID, since one proxy may front many BMCs
//	192.0.2.1:443/redfish/v1/systems/1#?    resolved, while the BMC has not been reached
//	uuid:ID                                 the system's UUID
const (
	// UUIDIdentity is the prefix of the system's UUID.
	UUIDIdentity = "uuid:"
	// Unreached is the suffix of a resolved address at which no BMC has answered yet.
	Unreached = "#?"

	// IgnoreUUIDKey, if true in driver_info, says that the system's UUID is a placeholder.
	IgnoreUUIDKey = "unironic_ignore_uuid"
)

// Sighting is what a conductor has just found out about a node's machine.
type Sighting struct {
	Identities []string
	Serial     string
	// Answered is false if only the BMC's host name was resolved.
	Answered bool
}

// SystemUUID is "" if the BMC has told none.
func (n *Node) SystemUUID() string {
	for _, identity := range n.MachineIdentities {
		if id, is := strings.CutPrefix(identity, UUIDIdentity); is {
			return id
		}
	}
	return ""
}

// UUIDIdentities are those that another node for this machine might have. A placeholder gives none.
func (n *Node) UUIDIdentities() []string {
	if ignore, _ := boolean.Parse(n.DriverInfo[IgnoreUUIDKey]); ignore {
		return nil
	}
	identities := byteOrders(n.SystemUUID())
	for i := range identities {
		identities[i] = UUIDIdentity + identities[i]
	}
	return identities
}

// Addresses are the node's identities without the UUID.
func (n *Node) Addresses() []string {
	return slices.DeleteFunc(slices.Clone(n.MachineIdentities), func(identity string) bool {
		return strings.HasPrefix(identity, UUIDIdentity)
	})
}

// AddressSpellings adds to Addresses those that a node for this machine might have while its BMC has not been
// reached: without the UUID, and without the system's path.
func (n *Node) AddressSpellings() []string {
	spellings := n.Addresses()
	for _, identity := range n.Addresses() {
		address, _, resolved := strings.Cut(identity, "#")
		root, _, _ := strings.Cut(address, "/systems/")
		for _, spelling := range []string{address, root} {
			if spellings = append(spellings, spelling); resolved {
				spellings = append(spellings, spelling+Unreached, n.scheme()+spelling)
			}
		}
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

// KnownAs reports whether an address from driver_info is one that the node's machine is known to have.
func (n *Node) KnownAs(address string) bool {
	return slices.ContainsFunc(n.Addresses(), func(identity string) bool {
		known, _, resolved := strings.Cut(identity, "#")
		return known == address || (resolved && n.scheme()+known == address)
	})
}

// scheme tells the protocols apart. It is "" for Redfish.
func (n *Node) scheme() string {
	for _, identity := range n.MachineIdentities {
		if scheme, _, has := strings.Cut(identity, "://"); has {
			return scheme + "://"
		}
	}
	return ""
}

// bmcIPs leaves out loopback and unusual ports, where many emulators share one IP address.
func (n *Node) bmcIPs() []string {
	var ips []string
	for _, identity := range n.Addresses() {
		host, port, _ := net.SplitHostPort(identity[:strings.IndexAny(identity+"/", "/#")])
		ip, err := netip.ParseAddr(host)
		if err == nil && !ip.IsLoopback() && slices.Contains([]string{"80", "443", "623"}, port) {
			ips = append(ips, host)
		}
	}
	return ips
}
