package series

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"unironic/drivers"
)

// ironic-prometheus-exporter makes its IPMI metrics from the text of `ipmitool sdr -v`. Dashboards depend on the result,
// so this file keeps its oddities.

// The sensor types whose names have rules of their own.
const typeTemperature, typeVoltage, typeFan, typeMemory = 0x01, 0x02, 0x04, 0x0c

// ipmiPrefixes has the sensor types that are exported.
var ipmiPrefixes = map[byte]string{
	typeTemperature: "baremetal_", typeVoltage: "baremetal_voltage_", typeFan: "baremetal_", typeMemory: "baremetal_",
	0x03: "baremetal_", 0x23: "baremetal_", 0x28: "baremetal_", 0x2b: "baremetal_", // current, watchdog, management, version
	0x08: "baremetal_power_", 0x09: "baremetal_power_", // supply, power unit
	0x0f: "baremetal_system_", 0x12: "baremetal_system_", 0x1d: "baremetal_system_", 0x22: "baremetal_system_",
}

var (
	digits       = regexp.MustCompile(`\d+`)
	fanNumber    = regexp.MustCompile(`fan\d*[a-z]*`)
	bracketed    = regexp.MustCompile(`\(.*\)`)
	nominalVolts = regexp.MustCompile(`[\d+]v|[\d+].[\d*]v`)
	separators   = regexp.MustCompile(`[^a-zA-Z0-9]+`)
)

func metricName(text string) string { return separators.ReplaceAllString(text, "_") }

// addIronicIPMI takes the metric's name from the ID as the BMC gave it, such as "Fan1A (0x30)".
func (s sampler) addIronicIPMI(sensor drivers.Sensor, givenID string) {
	detail := sensor.IPMI
	if ipmiPrefixes[detail.Type] == "" {
		return
	}
	entity := cmp.Or(entityNames[detail.Entity], fmt.Sprintf("Unknown (0x%02X)", detail.Entity))
	labels := []label{
		{"entity_id", fmt.Sprintf("%d.%d (%s)", detail.Entity, detail.Instance, entity)}, {idLabel, sensor.ID},
	}
	if detail.Threshold {
		labels = append(labels, label{"status", thresholdStatus(detail.States)})
	}
	// A discrete sensor's value follows the byte of the reading, and not the states that are asserted.
	var value float64
	if detail.Analog != nil {
		decimals := map[bool]int{true: 3, false: 2}[detail.Threshold]
		value, _ = strconv.ParseFloat(strconv.FormatFloat(*detail.Analog, 'f', decimals, 64), 64)
	} else if detail.Raw != 0 || detail.Threshold {
		value = 1
	}
	s.add(ipmiMetric(strings.ToLower(givenID), detail), value, labels...)
}

func ipmiMetric(id string, detail *drivers.IPMISensor) string {
	// The last word is the sensor's number.
	withoutNumbers := func(text string) string {
		words := strings.Fields(digits.ReplaceAllString(text, ""))
		return strings.ReplaceAll(strings.Join(words[:max(len(words)-1, 0)], "_"), "-", "_")
	}
	prefix, name, unit := ipmiPrefixes[detail.Type], withoutNumbers(id), ""
	if words := strings.Fields(detail.AnalogUnit); len(words) > 0 {
		unit = "_" + strings.ToLower(words[len(words)-1])
	}
	switch detail.Type {
	case typeTemperature:
		name += "_celsius"
	case typeFan:
		name = strings.Join(strings.Fields(bracketed.ReplaceAllString(fanNumber.ReplaceAllString(id, "fan"), "")), "_") + unit
	case typeVoltage:
		if name = withoutNumbers(nominalVolts.ReplaceAllString(id, "")); strings.Contains(prefix, name) {
			name = ""
		}
		name += unit
	case typeMemory:
		if !strings.Contains(name, "mem") {
			name = "memory_" + name
		}
	}
	return metricName(prefix + name)
}

func thresholdStatus(crossed byte) string {
	for _, threshold := range []struct {
		bit  byte
		name string
	}{
		{0x04, "Lower Non-Recoverable"}, {0x20, "Upper Non-Recoverable"}, {0x02, "Lower Critical"},
		{0x10, "Upper Critical"}, {0x01, "Lower Non-Critical"}, {0x08, "Upper Non-Critical"},
	} {
		if crossed&threshold.bit != 0 {
			return threshold.name
		}
	}
	return "ok"
}

// entityNames are those of the specification's table 43-13, as ipmitool spells them.
var entityNames = map[byte]string{
	0: "Unspecified", 1: "Other", 2: "Unknown", 3: "Processor", 4: "Disk or Disk Bay", 5: "Peripheral Bay",
	6: "System Management Module", 7: "System Board", 8: "Memory Module", 9: "Processor Module", 10: "Power Supply",
	11: "Add-in Card", 12: "Front Panel Board", 13: "Back Panel Board", 14: "Power System Board",
	15: "Drive Backplane", 16: "System Internal Expansion Board", 17: "Other System Board", 18: "Processor Board",
	19: "Power Unit", 20: "Power Module", 21: "Power Management", 22: "Chassis Back Panel Board",
	23: "System Chassis", 24: "Sub-Chassis", 25: "Other Chassis Board", 26: "Disk Drive Bay", 27: "Peripheral Bay",
	28: "Device Bay", 29: "Fan Device", 30: "Cooling Unit", 31: "Cable/Interconnect", 32: "Memory Device",
	33: "System Management Software", 34: "BIOS", 35: "Operating System", 36: "System Bus", 37: "Group",
	38: "Remote Management Device", 39: "External Environment", 40: "Battery", 41: "Processing Blade",
	42: "Connectivity Switch", 43: "Processor/Memory Module", 44: "I/O Module", 45: "Processor/IO Module",
	46: "Management Controller Firmware", 47: "IPMI Channel", 48: "PCI Bus", 49: "PCI Express Bus",
	50: "SCSI Bus (parallel)", 51: "SATA/SAS Bus", 52: "Processor/Front-Side Bus", 53: "Real Time Clock(RTC)",
	54: "Reserved", 55: "Air Inlet", 56: "Reserved", 57: "Reserved", 58: "Reserved", 59: "Reserved", 60: "Reserved",
	61: "Reserved", 62: "Reserved", 63: "Reserved", 64: "Air Inlet", 65: "Processor", 66: "Baseboard/Main System Board",
	160: "PICMG Front Board", 192: "PICMG Rear Transition Module", 193: "PICMG AdvancedMC Module",
	240: "PICMG Shelf Management Controller", 241: "PICMG Filtration Unit", 242: "PICMG Shelf FRU Information",
	243: "PICMG Alarm Panel",
}
