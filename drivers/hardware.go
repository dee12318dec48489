package drivers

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

var networkBoot = []string{"ipxe", "pxe", "http-ipxe", "http"}

// common is what a type has unless it says otherwise.
var common = map[string][]string{
	"bios":       {"no-bios"},
	"boot":       networkBoot,
	"console":    {"no-console"},
	"deploy":     {"direct", "ramdisk"},
	"firmware":   {"no-firmware"},
	"inspect":    {"no-inspect"},
	"management": {"noop"},
	"network":    {"noop"},
	"power":      {"fake"},
	"raid":       {"no-raid"},
	"rescue":     {"no-rescue"},
	"storage":    {"noop"},
	"vendor":     {"no-vendor"},
}

var hardwareTypes = withFakeHardware(
	hardware("ipmi", map[string][]string{
		"management": {"ipmitool", "noop"},
		"power":      {"ipmitool"},
	}),
	hardware("manual-management", map[string][]string{
		"management": {"noop", "fake"},
	}),
	hardware("redfish", map[string][]string{
		"boot":       slices.Concat(networkBoot, []string{"redfish-virtual-media", "redfish-https"}),
		"management": {"redfish", "noop"},
		"power":      {"redfish"},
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
