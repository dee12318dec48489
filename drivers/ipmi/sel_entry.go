package ipmi

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	selSystemEvent = 0x02
	// selKernelPanic is the OEM record in which Linux stores a panic's text, 11 bytes at a time.
	selKernelPanic = 0xf0
	// Up to lastUptime, a timestamp counts from the BMC's start.
	lastUptime, noTimestamp = 0x20000000, 0xffffffff
)

var severities = map[types.EventSeverity]drivers.Health{
	types.EventSeverityInfo: drivers.HealthOK, types.EventSeverityOK: drivers.HealthOK,
	types.EventSeverityWarning: drivers.HealthWarning, types.EventSeverityDegraded: drivers.HealthWarning,
	types.EventSeverityNonFatal: drivers.HealthWarning, types.EventSeverityCritical: drivers.HealthCritical,
}

// firmwareDetails word the second data byte of a System Firmware event, by its offset: an error, a hang or progress. They
// follow the IPMI specification's table 42-3.
var firmwareDetails = [][]string{{
	1: "no memory is installed", "no usable memory", "disk failure", "system board failure", "diskette failure",
	"disk controller failure", "keyboard failure", "removable boot media not found", "video controller failure",
	"no video device", "corrupt firmware ROM", "CPU voltage mismatch", "CPU speed mismatch",
}, firmwareStages, firmwareStages}

var firmwareStages = []string{
	1: "memory initialisation", "disk initialisation", "secondary processor initialisation", "user authentication",
	"system setup", "USB resource configuration", "PCI resource configuration", "option ROM initialisation",
	"video initialisation", "cache initialisation", "SMBus initialisation", "keyboard controller initialisation",
	"management controller initialisation", 0x13: "starting the operating system", "motherboard initialisation",
	0x19: "primary processor initialisation",
}

func (r selRecord) entry() drivers.LogEntry {
	key := fnv.New64a()
	_, _ = key.Write(r[:])
	// ipmitool shows ids in hexadecimal too.
	entry := drivers.LogEntry{Key: key.Sum64(), ID: strconv.FormatInt(int64(r.id()), 16)}
	kind := types.SELRecordType(r[2])
	if seconds := binary.LittleEndian.Uint32(r[3:]); kind.Range() != types.SELRecordTypeRangeNonTimestampedOEM &&
		seconds > lastUptime && seconds != noTimestamp {
		entry.Time = time.Unix(int64(seconds), 0).UTC()
	}
	switch parsed, err := types.ParseSEL(r[:]); {
	case kind == selSystemEvent && err == nil:
		entry.Message, entry.Severity = describeEvent(parsed.Standard)
	case kind == selKernelPanic:
		entry.Message, entry.Severity = "Linux kernel panic: "+printable(r[5:]), drivers.HealthCritical
	default:
		entry.Message = fmt.Sprintf("OEM record 0x%02x: %x", r[2], r[3:])
	}
	return entry
}

func describeEvent(event *types.SELStandard) (string, drivers.Health) {
	data, what := event.EventData, event.EventString()
	severity := severities[event.EventSeverity()]
	if what == "" {
		what, severity = fmt.Sprintf("event type 0x%02x, data %02x %02x %02x", uint8(event.EventReadingType),
			data.EventData1, data.EventData2, data.EventData3), ""
	} else if detail := firmwareDetail(event); detail != "" {
		what += ": " + detail
	}
	if event.EventDir == types.EventDirDeassertion {
		what += " (deasserted)"
		// The library grades the end of a fault like its beginning.
		severity = drivers.HealthOK
	}
	sensor := event.SensorType.String()
	if sensor == "unknown" {
		sensor = fmt.Sprintf("Sensor of type 0x%02x", uint8(event.SensorType))
	}
	return fmt.Sprintf("%s #0x%02x: %s", sensor, uint8(event.SensorNumber), what), severity
}

func firmwareDetail(event *types.SELStandard) string {
	const codeInData2 = 0xc0
	offset, code := int(event.EventData.EventReadingOffset()), int(event.EventData.EventData2)
	if event.SensorType != types.SensorTypeSystemFirmwareProgress ||
		event.EventReadingType != types.EventReadingTypeSensorSpecific ||
		event.EventData.EventData1&codeInData2 != codeInData2 ||
		offset >= len(firmwareDetails) || code >= len(firmwareDetails[offset]) {
		return ""
	}
	return firmwareDetails[offset][code]
}

func printable(text []byte) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return ' '
		}
		return r
	}, string(text)))
}
