package registry

import (
	"maps"
	"slices"
)

// HardwareType is a value of a node's driver field.
type HardwareType struct {
	Name string
	// Interfaces lists, for each kind, the implementations that a node may use. The first is the default.
	Interfaces map[string][]string
}

// InterfaceKinds lists the kinds that every node has, sorted.
func InterfaceKinds() []string { return slices.Sorted(maps.Keys(common)) }

// HardwareTypes lists what is built, sorted by name. The result must not be changed.
func HardwareTypes() []HardwareType { return hardwareTypes }

// HardwareTypeNamed finds one of HardwareTypes.
func HardwareTypeNamed(name string) (HardwareType, bool) {
	i := slices.IndexFunc(hardwareTypes, func(t HardwareType) bool { return t.Name == name })
	if i < 0 {
		return HardwareType{}, false
	}
	return hardwareTypes[i], true
}

var (
	networkBoot = []string{"ipxe", "pxe", "http-ipxe", "http"}
	// The name inspector is what operators from before 2024 ask for.
	agentInspection = []string{"agent", "inspector", "no-inspect"}
)

// common is what a type has unless it says otherwise.
var common = map[string][]string{
	"bios":       {"no-bios"},
	"boot":       networkBoot,
	"console":    {"no-console"},
	"deploy":     {"autodetect", "direct", "ramdisk", "custom-agent"},
	"firmware":   {"no-firmware"},
	"inspect":    agentInspection,
	"management": {"noop"},
	"network":    {"noop"},
	"power":      {"fake"},
	"raid":       {"no-raid", "agent"},
	"rescue":     {"no-rescue", "agent"},
	"storage":    {"noop"},
	"vendor":     {"no-vendor"},
}

var hardwareTypes = withFakeHardware(
	hardware("idrac", map[string][]string{
		"bios":       {"idrac-redfish", "redfish", "no-bios"},
		"boot":       slices.Concat(networkBoot, []string{"idrac-redfish-virtual-media", "redfish-https"}),
		"firmware":   {"redfish", "no-firmware"},
		"inspect":    slices.Concat([]string{"idrac-redfish"}, agentInspection),
		"management": {"idrac-redfish"},
		"power":      {"idrac-redfish", "redfish"},
		"raid":       {"idrac-redfish", "no-raid", "agent"},
		"vendor":     {"idrac-redfish", "redfish", "no-vendor"},
	}),
	hardware("ipmi", map[string][]string{
		"management": {"ipmitool", "noop"},
		"power":      {"ipmitool"},
		"vendor":     {"ipmitool", "no-vendor"},
	}),
	hardware("manual-management", map[string][]string{
		"management": {"noop", "fake"},
	}),
	hardware("redfish", map[string][]string{
		"boot":       slices.Concat(networkBoot, []string{"redfish-virtual-media", "redfish-https"}),
		"bios":       {"redfish", "no-bios"},
		"firmware":   {"redfish", "no-firmware"},
		"inspect":    slices.Concat([]string{"redfish"}, agentInspection),
		"management": {"redfish", "noop"},
		"power":      {"redfish"},
		"raid":       {"redfish", "no-raid", "agent"},
		"vendor":     {"redfish", "no-vendor"},
	}),
)

func hardware(name string, own map[string][]string) HardwareType {
	interfaces := maps.Clone(common)
	maps.Copy(interfaces, own)
	return HardwareType{Name: name, Interfaces: interfaces}
}

// withFakeHardware adds the type that prefers fake interfaces and takes any other.
func withFakeHardware(types ...HardwareType) []HardwareType {
	fake := HardwareType{Name: "fake-hardware", Interfaces: map[string][]string{}}
	for kind := range common {
		var names []string
		if kind != "network" && kind != "storage" {
			names = []string{"fake"}
		}
		for _, other := range types {
			for _, name := range other.Interfaces[kind] {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
		fake.Interfaces[kind] = names
	}
	return append([]HardwareType{fake}, types...)
}
