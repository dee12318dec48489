package ipmi

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	sensorcommand "github.com/bougou/go-ipmi/pkg/command/sensor"
	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	// In the second byte of a reading.
	sensorScanning, readingUnavailable = 0x40, 0x20

	readingThreshold  types.EventReadingType = 0x01
	readingRedundancy types.EventReadingType = 0x0b
	readingSpecific   types.EventReadingType = 0x6f

	dcmiGroup, dcmiMeasuring = 0xdc, 0x40
)

var _ drivers.SensorReader = (*Machine)(nil)

// ReadSensors reads each sensor that has a record, and DCMI's power reading.
func (m *Machine) ReadSensors(ctx context.Context, cache string) (drivers.SensorReport, error) {
	return run(ctx, m, "read the sensors", func(s *session) (report drivers.SensorReport, err error) {
		vendor, err := s.vendor(ctx)
		if err != nil {
			return report, err
		}
		records, fresh, err := s.sensorRecords(ctx, cache)
		if err != nil {
			return report, err
		}
		if report.Cache = fresh; len(records) >= drivers.MaxSensors {
			records = records[:drivers.MaxSensors-1]
			report.Gap = fmt.Sprintf("only the first %d sensors are read", len(records))
		}
		silent := map[hop]bool{}
		for _, record := range records {
			owner, elsewhere := s.ownerOf(record)
			if silent[owner] {
				continue
			}
			sensor, err := s.readSensor(ctx, record, vendor)
			switch {
			case sensor != nil:
				report.Sensors = append(report.Sensors, *sensor)
			case err == nil, completionCode(err) != types.CodeOK: // This sensor has no reading.
			case elsewhere && ctx.Err() == nil: // Intel's Management Engine is silent while the machine is off.
				silent[owner] = true
			default:
				return report, err
			}
		}
		if power := s.dcmiPower(ctx); power != nil {
			report.Sensors = append(report.Sensors, *power)
		}
		if len(report.Sensors)+len(records) == 0 && ctx.Err() == nil {
			return report, fmt.Errorf("%w: the BMC has no sensor records", drivers.ErrUnsupported)
		}
		return report, ctx.Err()
	})
}

// ownerOf returns the hop to a sensor's controller, and false if that is the machine's own.
func (s *session) ownerOf(record sensorRecord) (hop, bool) {
	own, from := byte(bmcAddress), byte(bmcAddress)
	if hops := s.config.route; len(hops) > 0 {
		own = hops[len(hops)-1].address
		from = own
	} else if s.config.suites != nil {
		from = consoleAddress
	}
	if record.owner == own || (record.channel == 0 && (record.owner == bmcAddress || record.owner == 0)) {
		return hop{}, false
	}
	return hop{record.channel, record.owner, from}, true
}

func (s *session) askSensor(
	ctx context.Context, record sensorRecord, command types.Command, data ...byte,
) ([]byte, error) {
	r := request{command: command, data: append([]byte{record.number}, data...), route: s.config.route, lun: record.lun}
	if owner, elsewhere := s.ownerOf(record); elsewhere {
		r.route = append(slices.Clone(r.route), owner)
	}
	return s.send(ctx, r, exchange{}, 0)
}

// readSensor returns nil for a sensor that has no reading now.
func (s *session) readSensor(ctx context.Context, record sensorRecord, vendor string) (*drivers.Sensor, error) {
	got, err := s.askSensor(ctx, record, types.CommandGetSensorReading)
	if len(got) < 2 || got[1]&(sensorScanning|readingUnavailable) != sensorScanning {
		return nil, err
	}
	detail := &drivers.IPMISensor{
		Type: byte(record.kind), Entity: record.entity, Instance: record.instance,
		Threshold: record.readingType == readingThreshold, Raw: got[0],
	}
	if len(got) > 2 {
		detail.States = got[2]
	}
	sensor := &drivers.Sensor{
		ID: strings.TrimSpace(fmt.Sprintf("%s (%#x)", record.name, record.number)), Name: strings.TrimSpace(record.name),
		IPMI: detail,
	}
	if record.isAnalog(vendor) {
		value, err := s.convert(ctx, record, detail.Raw)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, err
		}
		detail.Analog, detail.AnalogUnit = &value, record.full.SensorUnit.String()
		sensor.Value, sensor.Unit = inStandardUnit(value, record.full.SensorUnit)
	}
	sensor.Kind, sensor.Health = record.sensorKind(sensor.Unit), record.health(detail.States)
	return sensor, nil
}

// isAnalog makes an exception for HPE, whose fans and power meters are discrete sensors with a reading.
func (r sensorRecord) isAnalog(vendor string) bool {
	if r.full == nil || !r.full.SensorUnit.IsAnalog() {
		return false
	}
	unit := r.full.SensorUnit
	return r.readingType == readingThreshold || (vendor == "HPE" && (unit.Percentage || unit.BaseUnit != 0))
}

// convert gives NaN if the BMC keeps the factors of a non-linear sensor to itself.
func (s *session) convert(ctx context.Context, record sensorRecord, raw byte) (float64, error) {
	factors, curve := record.full.ReadingFactors, record.full.LinearizationFunc&0x7f
	if curve.IsNonLinear() {
		got, err := s.askSensor(ctx, record, types.CommandGetSensorReadingFactors, raw)
		if err != nil {
			return math.NaN(), err
		}
		var answer sensorcommand.GetSensorReadingFactorsResponse
		if err := answer.Unpack(got); err != nil {
			return math.NaN(), nil //nolint:nilerr // The answer is too short.
		}
		factors = answer.ReadingFactors
	}
	value := types.ConvertReading(raw, record.full.SensorUnit.AnalogDataFormat, factors, types.LinearizationFunc_Linear)
	if curve == types.LinearizationFunc_EXP10 { // The library drops the exponent's fraction.
		return rounded(math.Pow(10, value)), nil
	}
	return rounded(curve.Apply(value)), nil
}

// rounded removes the error of binary arithmetic, as in 1.2200000000000002.
func rounded(value float64) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 12, 64), 64)
	return value
}

// inStandardUnit returns nil for a unit that package drivers does not have.
func inStandardUnit(value float64, unit types.SensorUnit) (*float64, drivers.Unit) {
	if unit.Percentage {
		return &value, drivers.Percent
	}
	switch unit.String() {
	case "degrees C":
		return &value, drivers.Celsius
	case "degrees F":
		return new(rounded((value - 32) / 1.8)), drivers.Celsius
	case "degrees K":
		return new(rounded(value - 273.15)), drivers.Celsius
	case "Volts":
		return &value, drivers.Volts
	case "Amps":
		return &value, drivers.Amperes
	case "Watts":
		return &value, drivers.Watts
	case "RPM":
		return &value, drivers.RPM
	}
	return nil, ""
}

// sensorKind trusts the unit before the type: Dell's power meter is of the type Current.
func (r sensorRecord) sensorKind(unit drivers.Unit) drivers.SensorKind {
	switch {
	case r.readingType == readingRedundancy:
		return drivers.SensorRedundancy
	case unit == drivers.Celsius:
		return drivers.SensorTemperature
	case unit == drivers.Watts:
		return drivers.SensorPower
	case unit == drivers.Volts:
		return drivers.SensorVoltage
	case unit == drivers.Amperes:
		return drivers.SensorCurrent
	case unit == drivers.RPM, r.kind == types.SensorTypeFan:
		return drivers.SensorFan
	case r.kind == types.SensorTypePowerSupply && r.readingType == readingSpecific:
		return drivers.SensorSupply
	default:
		return drivers.SensorOther
	}
}

// health judges the first byte of states, by tables 42-2 and 42-3 of the specification.
func (r sensorRecord) health(states byte) drivers.Health {
	var critical, warning, good byte
	switch {
	case r.readingType == readingThreshold && states&0x3f == 0:
		return drivers.HealthOK
	case r.readingType == readingThreshold:
		critical, warning = 0b110110, 0b001001
	case r.readingType == readingRedundancy: // Too few parts left; any other loss; fully redundant.
		critical, warning, good = 0b00100000, 0b11011110, 0b1
	case r.readingType == readingSpecific && r.kind == types.SensorTypePowerSupply:
		// Failed, or without input; about to fail, with a bad input, or mismatched; present.
		critical, warning, good = 0b0011010, 0b1100100, 0b1
	}
	switch {
	case states&critical != 0:
		return drivers.HealthCritical
	case states&warning != 0:
		return drivers.HealthWarning
	case states&good != 0:
		return drivers.HealthOK
	default:
		return ""
	}
}

// dcmiPower is nil if the BMC does not measure the machine's power.
func (s *session) dcmiPower(ctx context.Context) *drivers.Sensor {
	const length, currentPower = 18, 1
	got := s.askIfKnown(ctx, types.CommandGetDCMIPowerReading, length, dcmiGroup, currentPower, 0, 0)
	if got[0] != dcmiGroup || got[length-1]&dcmiMeasuring == 0 {
		return nil
	}
	return &drivers.Sensor{
		Kind: drivers.SensorPower, ID: "dcmi", Name: "System Power",
		Value: new(float64(binary.LittleEndian.Uint16(got[1:]))), Unit: drivers.Watts,
	}
}
