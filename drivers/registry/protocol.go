package registry

import (
	"slices"
	"strings"

	"unironic/drivers"
	"unironic/drivers/driverinfo"
)

// Protocol is one way to reach a BMC.
type Protocol struct {
	// Name labels its metrics and starts its driver_info keys, two of which are NAME_address and NAME_password.
	Name string
	// Title is its name in a sentence.
	Title string
	// Interface is the name of the node's interfaces that this protocol serves, whatever their kind.
	Interface string
	// Machine is a nil value of the type that Connect returns. Its methods tell the capabilities.
	Machine drivers.Power
	// Properties describes its driver_info keys.
	Properties map[string]string
	// MachineIdentity checks driver_info, and returns the machine's address in one spelling. It does no I/O.
	MachineIdentity func(driverInfo map[string]any) (string, error)
	// Connect does no I/O either. The machine is not used if there is an error.
	Connect func(c *Connections, driverInfo map[string]any) (drivers.Power, error)
	// HardwareTypes are built on this protocol. The first is the general one.
	HardwareTypes []HardwareType

	// The rest is optional.

	// ISOBoot names the boot interfaces by which the BMC boots an ISO, each with its boot device.
	ISOBoot map[string]drivers.BootDevice
	// UnlistedKeys are valid driver_info keys that Properties leaves out.
	UnlistedKeys []string
	// DescribeRaw checks the text of a raw command, and describes it without its data, which may be secret.
	DescribeRaw func(text string) (string, error)
	// FoundByAgent means that the agent can read the BMC's address from inside the machine.
	FoundByAgent bool
	// ShowsSpentOverride means that a one-time boot override may still show after the boot that used it.
	ShowsSpentOverride bool
	// SetsModeWithDevice means that a boot override without a boot mode sets the legacy mode.
	SetsModeWithDevice bool
	// ForceBootDeviceKey, if true in driver_info, has a persistent boot device set again before each power-on.
	ForceBootDeviceKey string
	// BridgingKey, unless it is "no" in driver_info, means that the BMC's address is shared by several machines.
	BridgingKey string
}

func (p *Protocol) AddressKey() string  { return p.Name + "_address" }
func (p *Protocol) PasswordKey() string { return p.Name + "_password" }

// Protocols lists what is built. The result must not be changed.
func Protocols() []*Protocol { return protocols }

// dellPrefix marks the names that Ironic's idrac driver has for the general interfaces.
const dellPrefix = "idrac-"

// IsDell reports whether an interface is for Dell's BMCs only.
func IsDell(interfaceName string) bool { return strings.HasPrefix(interfaceName, dellPrefix) }

// ProtocolOf returns nil for an interface that reaches no BMC, such as fake or agent.
func ProtocolOf(interfaceName string) *Protocol {
	name := strings.TrimPrefix(interfaceName, dellPrefix)
	for _, protocol := range protocols {
		if name == protocol.Interface || protocol.ISOBoot[name] != drivers.BootNone {
			return protocol
		}
	}
	return nil
}

// ISOBootDevice returns drivers.BootNone for a boot interface that does not have the BMC boot an ISO.
func ISOBootDevice(interfaceName string) drivers.BootDevice {
	if protocol := ProtocolOf(interfaceName); protocol != nil {
		return protocol.ISOBoot[strings.TrimPrefix(interfaceName, dellPrefix)]
	}
	return drivers.BootNone
}

// Offers reports whether an interface has a capability. A BMC may still answer that it lacks it.
func Offers[Capability any](interfaceName string) bool {
	protocol := ProtocolOf(interfaceName)
	if protocol == nil {
		return false
	}
	_, offers := protocol.Machine.(Capability)
	return offers
}

// InterfacesOffering names the interfaces that have a capability.
func InterfacesOffering[Capability any]() []string {
	var names []string
	for _, protocol := range protocols {
		if Offers[Capability](protocol.Interface) {
			names = append(names, protocol.Interface)
		}
	}
	return names
}

// ForcesBootDevice reports whether driver_info says that the BMC forgets a persistent boot device.
func ForcesBootDevice(driverInfo map[string]any) bool {
	return slices.ContainsFunc(protocols, func(p *Protocol) bool {
		return p.ForceBootDeviceKey != "" && driverinfo.NewReader(driverInfo).Bool(p.ForceBootDeviceKey, false)
	})
}

// IsBridged reports whether driver_info's address is that of a bridge to several machines.
func IsBridged(driverInfo map[string]any) bool {
	return slices.ContainsFunc(protocols, func(p *Protocol) bool {
		bridging := strings.ToLower(driverinfo.NewReader(driverInfo).Text(p.BridgingKey))
		return p.BridgingKey != "" && bridging != "" && bridging != "no"
	})
}

// Discovered returns the driver and the address key for a BMC that an agent has found.
func Discovered() (driver, addressKey string) {
	protocol := protocols[slices.IndexFunc(protocols, func(p *Protocol) bool { return p.FoundByAgent })]
	return protocol.HardwareTypes[0].Name, protocol.AddressKey()
}
