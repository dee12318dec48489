package registry

import (
	"maps"
	"slices"
	"strings"
)

// HardwareType is a value of a node's driver field.
type HardwareType struct {
	Name string
	// Interfaces lists, for each kind, the implementations that a node may use. The first is the default.
	Interfaces map[string][]string
}

// InterfaceKinds lists the kinds that every node has, sorted.
func InterfaceKinds() []string { return slices.Clone(interfaceKinds) }

var interfaceKinds = slices.Sorted(maps.Keys(common))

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
	"deploy":     {"autodetect", "direct", "ramdisk", "bootc", "custom-agent"},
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

var hardwareTypes = func() []HardwareType {
	types := []HardwareType{hardware("manual-management", map[string][]string{
		"deploy": slices.Concat(common["deploy"], []string{"noop"}), "management": {"noop", "fake"},
		"power": {"fake", "agent"},
	})}
	for _, protocol := range protocols {
		types = append(types, protocol.HardwareTypes...)
	}
	byName := func(a, b HardwareType) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(types, byName)
	types = append(types, fakeHardware(types))
	slices.SortFunc(types, byName)
	return types
}()

// hardware makes a type that has the common interfaces for each kind that it does not name.
func hardware(name string, own map[string][]string) HardwareType {
	interfaces := maps.Clone(common)
	maps.Copy(interfaces, own)
	return HardwareType{Name: name, Interfaces: interfaces}
}

// fakeHardware is the type that prefers fake interfaces and takes any other.
func fakeHardware(types []HardwareType) HardwareType {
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
	return fake
}
