package plan

import (
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/boolean"
)

// The implementation names that steps branch on.
const (
	FakeInterface        = "fake"
	agentInterface       = "agent"
	directInterface      = "direct"
	RamdiskInterface     = "ramdisk"
	customAgentInterface = "custom-agent"
	BootcInterface       = "bootc"
)

// Implementation names the node's interface of a kind, with aliases and autodetect resolved.
func Implementation(node *model.Node, kind string) string {
	switch name := node.Interface(kind); name {
	case "inspector":
		return agentInterface
	case "noop":
		if kind == "deploy" { // It does as little as the fake one.
			return FakeInterface
		}
		return name
	case "autodetect":
		has := func(key string) bool { return model.Text(node.InstanceInfo, key) != "" }
		marked, _ := boolean.Parse(node.InstanceInfo["ironic_ramdisk_deploy"])
		if has("boot_iso") || (has("kernel") && has("ramdisk") && (marked || !has("image_source"))) {
			return RamdiskInterface
		}
		return directInterface
	default:
		return name
	}
}

// ProtocolOf returns nil if the node's interface of a kind reaches no BMC.
func ProtocolOf(node *model.Node, kind string) *registry.Protocol {
	return registry.ProtocolOf(node.Interface(kind))
}

// Offers reports whether the node's interface of a kind has a capability of package drivers.
func Offers[Capability any](node *model.Node, kind string) bool {
	return registry.Offers[Capability](node.Interface(kind))
}

// Require returns an Unsupported refusal, which names what, unless the node's interface of a kind has the capability.
func Require[Capability any](node *model.Node, kind, what string) error {
	if Offers[Capability](node, kind) {
		return nil
	}
	return model.Refuse(model.Unsupported,
		"Driver %s does not support %s with the %s interface %s (disabled or not implemented).",
		node.Driver, what, kind, node.Interface(kind))
}

// configuredIdentity names the machine that the node's interface of a kind would reach, from driver_info alone.
// It is empty for an interface that reaches none.
func configuredIdentity(node *model.Node, kind string) (string, error) {
	protocol := ProtocolOf(node, kind)
	if protocol == nil {
		return "", nil
	}
	if err := protocol.CheckAddress(node.DriverInfo); err != nil {
		return "", err
	}
	identity, err := protocol.MachineIdentity(node.DriverInfo)
	if err != nil {
		return "", err
	}
	return identity, nil
}

// KindsPowerFirst is the order in which a node's interfaces are searched for its BMC.
var KindsPowerFirst = slices.Concat([]string{"power"}, registry.InterfaceKinds())

// MadeBy looks for a lower-case word in the vendor that the BMC last reported.
func MadeBy(node *model.Node, vendor string) bool {
	return strings.Contains(strings.ToLower(node.Learned.Vendor), vendor)
}

// IsDell goes by the reported vendor, or by a management interface that is only for Dell.
func IsDell(node *model.Node) bool {
	return MadeBy(node, "dell") || registry.IsDell(node.Interface("management"))
}

// ConfiguredIdentities names a node's machine as far as driver_info tells, once for each protocol that the node uses.
func ConfiguredIdentities(node *model.Node) []string {
	var identities []string
	var asked []*registry.Protocol
	for _, kind := range KindsPowerFirst {
		protocol := ProtocolOf(node, kind)
		if protocol == nil || slices.Contains(asked, protocol) {
			continue
		}
		asked = append(asked, protocol)
		if identity, err := protocol.MachineIdentity(node.DriverInfo); err == nil && identity != "" {
			identities = append(identities, identity)
		}
	}
	return identities
}
