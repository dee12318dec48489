package find

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"unironic/conductor/find/query"
	"unironic/db/model"
)

// inventory is what is searched of an inspection's report, from an agent or a BMC.
type inventory struct {
	BMCAddress reported `json:"bmc_address"`
	Interfaces []struct {
		MAC reported `json:"mac_address"`
	}
	Disks []struct{ Size, Model, Serial reported }
	CPU   struct {
		Count, Architecture reported
		Model               reported `json:"model_name"`
	}
	Memory struct {
		PhysicalMB reported `json:"physical_mb"`
		// Total is in bytes, without what the firmware keeps. Only an agent reports it.
		Total reported
	}
	SystemVendor struct {
		Manufacturer reported
		Product      reported `json:"product_name"`
		Serial       reported `json:"serial_number"`
		UUID         reported `json:"system_uuid"`
		Firmware     struct{ Version reported }
	} `json:"system_vendor"`
}

// reported is a text or a number that a machine or a client gave. It is empty for any other value.
type reported string

func (r *reported) UnmarshalJSON(encoded []byte) error {
	var value any
	err := model.Decode(encoded, &value)
	*r = report(value)
	return err
}

// placeholders are what firmware says in place of nothing.
var placeholders = []string{
	"to be filled by o.e.m.", "default string", "not specified", "not available", "unknown", "none", "n/a",
}

func report(value any) reported {
	switch value.(type) {
	case string, json.Number:
		if text := clean(textsOf(value)[0]); !slices.Contains(placeholders, query.Lower(text)) {
			return reported(text)
		}
	}
	return ""
}

// amount is zero unless it is a positive number of a size that a machine can have.
func (r reported) amount() float64 {
	if number, err := strconv.ParseFloat(string(r), 64); err == nil && number > 0 && number < 1e18 {
		return number
	}
	return 0
}

func inventoryIn(content json.RawMessage) inventory {
	var stored struct{ Inventory inventory }
	_ = json.Unmarshal(content, &stored) // It keeps the members that have the right type.
	return stored.Inventory
}

// set gives a field the first of the values that is not zero, and leaves it unknown if all are.
func set[T reported | float64](fields model.Object, name string, values ...T) {
	if value, zero := cmp.Or(values...), *new(T); value != zero {
		fields[name] = value
	}
}

func setList[T string | float64](fields model.Object, name string, items []T) {
	if len(items) > 0 {
		fields[name] = items
	}
}

// addHardware prefers the inventory. A client's properties outrank a BMC's summary, which may be stale or made up.
func addHardware(entry *model.SearchEntry, node *model.Node, properties model.Object, found inventory) {
	fields, system := entry.Hardware, found.SystemVendor
	property := func(name string) reported { return report(properties[name]) }
	// Unless a client has set it, the property is a copy of the BMC's maker, which is AMI in many a white-box server.
	vendor, bmcMaker := property("vendor"), report(node.Learned.Vendor)
	if vendor == bmcMaker {
		vendor = ""
	}
	set(fields, query.Vendor, system.Manufacturer, vendor, report(node.Learned.Manufacturer), bmcMaker)
	set(fields, query.Model, system.Product, property("model"), report(node.Learned.Model))
	set(fields, query.CPUs, found.CPU.Count.amount(), property("cpus").amount(), float64(max(node.Learned.Threads, 0)))
	set(fields, query.CPUModel, found.CPU.Model)
	set(fields, query.Arch, found.CPU.Architecture, property("cpu_arch"))
	set(fields, query.MemoryGB, query.Rounded(query.MemoryGB, cmp.Or(
		installedMemory(found.Memory.PhysicalMB.amount()/1024), property("memory_mb").amount()/1024,
		installedMemory(float64(node.Learned.MemoryMB)/1024), installedMemory(found.Memory.Total.amount()/(1<<30)),
	)))

	// A BMC and the machine's own firmware may each know it by another number. Either finds it.
	serials := distinct([]string{
		string(system.Serial), string(property("serial_number")), string(property("serial")), string(report(node.Learned.Serial)),
	})
	set(fields, query.Serial, reported(cmp.Or(serials...)))
	entry.Serials = spelt(serials, query.SpellSerial, query.Lower)

	var sizes []float64
	var models, diskSerials []string
	for _, disk := range found.Disks[:min(len(found.Disks), maxItems)] {
		if bytes := disk.Size.amount(); bytes > 0 {
			sizes = append(sizes, query.Rounded(query.DiskGB, bytes/1e9))
		}
		models, diskSerials = append(models, string(disk.Model)), append(diskSerials, string(disk.Serial))
	}
	// Many BMCs list no disks while the machine is off, so only an agent's empty list means that there are none.
	if len(found.Disks) > 0 || found.Disks != nil && found.Memory.Total != "" {
		fields[query.Disks] = len(found.Disks)
	} else if size := property("local_gb").amount(); size > 0 {
		sizes = []float64{query.Rounded(query.DiskGB, size)}
	}
	setList(fields, query.DiskGB, sizes)
	setList(fields, query.DiskModel, distinct(models))
	setList(fields, query.DiskSerial, distinct(diskSerials))
	entry.DiskSerials = spelt(diskSerials, query.SpellSerial, query.Lower)
}

// installedMemory returns the GiB of memory modules that a machine's own figure stands for. A whole number is believed,
// so that a failed module shows.
func installedMemory(gib float64) float64 {
	if gib < 1 || gib == math.Trunc(gib) {
		return max(gib, 0)
	}
	// Some of Dell's firmware takes the modules' sizes for powers of ten, and makes 238.42 of 256.
	decimal := gib * (1 << 30) / 1e9
	if modules := 8 * math.Round(decimal/8); math.Abs(decimal-modules) < 0.01 {
		return modules
	}
	// A kernel leaves out what it and the firmware keep, and makes about 251.5 of 256.
	const mostKept = 0.03
	step := math.Exp2(math.Floor(math.Log2(gib)) - 3) // There are eight usual sizes from one power of two to the next.
	if usual := step * math.Ceil(gib/step); gib > usual*(1-mostKept) {
		return usual
	}
	return gib
}

// addFirmware prefers the BMC's list, which is read again after an update, to the BIOS version in an inventory.
func addFirmware(entry *model.SearchEntry, content json.RawMessage, found inventory) {
	var components []model.Firmware
	_ = json.Unmarshal(content, &components) // It keeps the members that have the right type.
	components = append(components[:min(len(components), maxItems)],
		model.Firmware{Component: "bios", CurrentVersion: string(found.SystemVendor.Firmware.Version)})
	var versions, orders []string
	for _, component := range components {
		name := query.FirmwarePrefix + query.MemberName(clean(component.Component))
		version := string(report(component.CurrentVersion))
		if version != "" && entry.Hardware[name] == nil {
			order := query.VersionOrder(version)
			entry.Hardware[name], entry.Orders[name] = version, order
			versions, orders = append(versions, version), append(orders, order)
		}
	}
	setList(entry.Hardware, query.Firmware, distinct(versions))
	setList(entry.Orders, query.Firmware, distinct(orders))
}
