package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"unironic/conductor/explain"
	"unironic/conductor/lifecycle"
	"unironic/db/model"
)

// Type tells a client how to show a key's values.
type Type string

const (
	Text    Type = "text"
	Number  Type = "number"
	Version Type = "version"
	Boolean Type = "boolean"
)

// Key is something that a query can ask of a node, and that a table can show.
type Key struct {
	// Name ends in .KEY for a family, such as extra.KEY.
	Name     string   `json:"name"`
	Aliases  []string `json:"aliases,omitempty"`
	Type     Type     `json:"type"`
	List     bool     `json:"list"`
	Sortable bool     `json:"sortable"`
	// Values are all that the key can have, if they are known.
	Values []string `json:"values,omitempty"`
	Help   string   `json:"help"`

	// field is the name, unless it is set.
	field model.SearchField
	match matcher
	// sortAs is how a key that is not a list sorts.
	sortAs model.Scale
	// units maps the suffixes that a number may have to their factors.
	units map[string]float64
}

// The fields that package find gives a node's entry in the index.
const (
	BMC        = "bmc"
	MAC        = "mac"
	Serial     = "serial"
	Vendor     = "vendor"
	Model      = "model"
	CPUs       = "cpus"
	CPUModel   = "cpu_model"
	Arch       = "arch"
	MemoryGB   = "memory_gb"
	Disks      = "disks"
	DiskGB     = "disk_gb"
	DiskModel  = "disk_model"
	DiskSerial = "disk_serial"
	Firmware   = "firmware"

	FirmwarePrefix = "firmware."
	BIOSVersion    = FirmwarePrefix + "bios"
)

const (
	// anyMember ends the name of a family.
	anyMember = "KEY"
	// mostTypos is how far a wrong key may be from the one that its error suggests.
	mostTypos = 2
)

var (
	// Memory is sold in powers of two, and disks in powers of ten.
	memoryUnits = map[string]float64{
		"m": 1. / 1024, "mb": 1. / 1024, "mib": 1. / 1024, "g": 1, "gb": 1, "gib": 1, "t": 1024, "tb": 1024, "tib": 1024,
	}
	diskUnits = map[string]float64{
		"m": 1e-3, "mb": 1e-3, "mib": (1 << 20) / 1e9, "g": 1, "gb": 1, "gib": (1 << 30) / 1e9,
		"t": 1e3, "tb": 1e3, "tib": (1 << 40) / 1e9,
	}
)

// keys is the one table behind errors, help, columns and sorting.
var keys = completed([]Key{
	{Name: "name", match: matchText, Help: "The node's name"},
	{Name: "uuid", match: matchUUID, Help: "The node's UUID, or its first 8 digits or more"},
	{Name: "state", Aliases: []string{"provision_state"}, Values: texts(lifecycle.States()), Help: "The provision state"},
	{Name: "since", match: matchTime, Help: "When the state last changed, in UTC"},
	{Name: "category", Values: texts(explain.Categories()), Help: "The state, as coarsely as the dashboard's totals"},
	{Name: "problem", Values: problemCodes(), Help: "Why the node needs attention"},
	{Name: "power", Aliases: []string{"power_state"}, Values: []string{"power on", "power off"}, Help: "On or off"},
	{Name: "health", Values: []string{"ok", "warning", "critical"}, Help: "The BMC's verdict on the hardware"},
	{Name: "maintenance", Type: Boolean, Help: "In maintenance, by request or for a fault"},
	{Name: "fault", match: matchPhrase, Help: "The fault behind a maintenance, such as power_failure"},
	{Name: "protected", Type: Boolean, Help: "Protected from being undeployed"},
	{Name: "retired", Type: Boolean, Help: "Retired"},
	{Name: "owner", match: matchText, Help: "The project that owns the node"},
	{Name: "lessee", match: matchText, Help: "The project that leases the node"},
	{Name: "traits", Aliases: []string{"trait"}, List: true, match: matchText, Help: "The node's traits"},
	{Name: "resource_class", Aliases: []string{"class"}, match: matchText, Help: "The resource class"},
	{Name: "driver", match: matchText, Help: "The hardware type, such as redfish"},
	{Name: "group", Aliases: []string{"conductor_group"}, match: matchText, Help: "The conductor group"},
	{Name: "shard", match: matchText, Help: "The shard"},
	{Name: "parent_node", match: matchUUID, Help: "The UUID of a child node's parent"},
	{
		Name: BMC, Aliases: []string{"bmc_address"}, match: matchAddress, sortAs: model.AsOrder,
		Help: "The BMC's address; its version is bmc_firmware",
	},
	{Name: MAC, Aliases: []string{"macs", "mac_address"}, List: true, match: matchMAC, Help: "The MAC addresses"},
	{Name: Serial, Aliases: []string{"serial_number"}, match: matchSerial(model.SpeltSerials), Help: "The serial number"},
	{Name: Vendor, Aliases: []string{"manufacturer"}, match: matchPhrase, Help: "The machine's maker"},
	{Name: Model, Aliases: []string{"product"}, match: matchPhrase, Help: "The machine's model"},
	{Name: CPUs, Aliases: []string{"cpu", "threads"}, Type: Number, Help: "How many CPU threads"},
	{Name: CPUModel, match: matchPhrase, Help: "The processor's model"},
	{Name: Arch, Aliases: []string{"cpu_arch"}, match: matchText, Help: "The architecture, such as x86_64"},
	{Name: MemoryGB, Aliases: []string{"memory", "ram"}, Type: Number, units: memoryUnits, Help: "Memory, in GiB"},
	{Name: Disks, Aliases: []string{"disk_count"}, Type: Number, Help: "How many disks"},
	{
		Name: DiskGB, Aliases: []string{"disk", "disk_size"}, Type: Number, List: true, units: diskUnits,
		Help: "The disks' sizes, in GB as sold",
	},
	{Name: DiskModel, List: true, match: matchPhrase, Help: "The disks' models"},
	{Name: DiskSerial, List: true, match: matchSerial(model.SpeltDiskSerials), Help: "The disks' serial numbers"},
	{Name: "bios", Aliases: []string{"bios_version"}, Type: Version, field: BIOSVersion, Help: "The BIOS's version"},
	{
		Name: "bmc_firmware", Aliases: []string{"bmc_version"}, Type: Version, field: FirmwarePrefix + "bmc",
		Help: "The version of the BMC's firmware",
	},
	{Name: Firmware, Type: Version, List: true, Help: "The versions of all firmware components"},
	{Name: FirmwarePrefix + anyMember, Type: Version, Help: "The version of one firmware component"},
	{Name: model.SettingPrefix + anyMember, match: matchFreeForm, Help: "A BIOS setting"},
	{Name: model.ExtraPrefix + anyMember, match: matchFreeForm, sortAs: model.AsOrder, Help: "A member of extra"},
	{
		Name: model.PropertiesPrefix + anyMember, match: matchFreeForm, sortAs: model.AsOrder,
		Help: "A member of properties",
	},
})

// completed fills in what follows from each key's type.
func completed(table []Key) []Key {
	for i := range table {
		key := &table[i]
		key.Type, key.Sortable = cmp.Or(key.Type, Text), !key.List
		switch {
		case key.Values != nil:
			key.match = matchChoice
		case key.Type == Boolean:
			key.match = matchBoolean
		case key.Type == Number:
			key.match, key.sortAs = matchNumber, model.AsNumber
		case key.Type == Version:
			key.match, key.sortAs = matchVersion, model.AsOrder
		}
	}
	return table
}

func texts[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

func problemCodes() (codes []string) {
	for _, group := range explain.Groups() {
		codes = append(codes, string(group.Problem))
	}
	return codes
}

// Keys lists every key. The result must not be changed.
func Keys() []Key { return keys }

// IsFamily reports whether the key stands for many, as extra.KEY does.
func (k Key) IsFamily() bool { return strings.HasSuffix(k.Name, "."+anyMember) }

// Field is where the database has the key's value.
func (k Key) Field() model.SearchField { return cmp.Or(k.field, model.SearchField(k.Name)) }

// SortAs is how the key's values are ordered.
func (k Key) SortAs() model.Scale { return k.sortAs }

// Lookup finds a key by its name or an alias, in any letter case. A member of a family gets its own name.
func Lookup(name string) (Key, error) {
	key, found := lookup(name)
	if !found {
		return key, withValidKeys(noSuchKey(name))
	}
	return key, nil
}

func noSuchKey(name string) error {
	guess, nearest := "", mostTypos+1
	for _, key := range keys {
		for _, known := range append([]string{key.Name}, key.Aliases...) {
			if typos := levenshtein.ComputeDistance(Lower(model.Brief(name)), known); typos < min(nearest, len(known)/2) {
				guess, nearest = " Did you mean "+key.Name+"?", typos
			}
		}
	}
	return fault("There is no key %q.%s", model.Brief(name), guess)
}

func withValidKeys(err error) error {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	return fault("%v The keys are %s.", err, strings.Join(names, ", "))
}

func lookup(name string) (Key, bool) {
	family, member, dotted := strings.Cut(MemberName(name), ".")
	if family = strings.ReplaceAll(family, "-", "_"); dotted {
		family += "." + anyMember
	}
	i := slices.IndexFunc(keys, func(key Key) bool { return key.Name == family || slices.Contains(key.Aliases, family) })
	if i < 0 || dotted && member == "" {
		return Key{}, false
	}
	key := keys[i]
	if dotted {
		key.Name = strings.TrimSuffix(key.Name, anyMember) + member
	}
	return key, true
}
