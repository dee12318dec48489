package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"unironic/drivers"
)

// decimal is a number that may be absent, null or spelled as a string.
type decimal struct {
	text  json.Number
	value *float64
}

func (d *decimal) UnmarshalJSON(data []byte) error {
	*d = decimal{}
	text := strings.Trim(string(data), `" `)
	if value, err := strconv.ParseFloat(text, 64); err == nil && json.Valid([]byte(text)) { // NaN is not valid.
		*d = decimal{json.Number(text), &value}
	}
	return nil
}

// sensorPart is what all the resources and entries that describe a sensor have.
type sensorPart struct {
	ID                                  string `json:"Id"`
	MemberID                            string `json:"MemberId"`
	Name, PhysicalContext, SerialNumber string
	Status                              status
}

// excerpt is a reading that another resource quotes.
type excerpt struct {
	Source                      string `json:"DataSourceUri"`
	DeviceName, PhysicalContext string
	Reading, SpeedRPM           decimal
}

// chassisWalk reads one chassis.
type chassisWalk struct {
	*sensorWalk
	id string
	// first is where this chassis begins in the report.
	first int
}

var (
	thermalKinds = []drivers.SensorKind{drivers.SensorTemperature, drivers.SensorFan}
	powerKinds   = []drivers.SensorKind{
		drivers.SensorPower, drivers.SensorVoltage, drivers.SensorCurrent, drivers.SensorSupply,
	}
)

// readChassis turns to the newer resources where the older are absent or empty.
func (w *sensorWalk) readChassis(ctx context.Context, from link) {
	var chassis struct {
		ID                                                   string `json:"Id"`
		Thermal, Power, Sensors                              link
		ThermalSubsystem, PowerSubsystem, EnvironmentMetrics link
	}
	if !w.get(ctx, from, &chassis) {
		return
	}
	c := chassisWalk{w, cmp.Or(chassis.ID, path.Base(string(from))), len(w.report.Sensors)}
	c.readThermal(ctx, chassis.Thermal)
	c.readPower(ctx, chassis.Power)

	var wanted []drivers.SensorKind
	for _, kinds := range [][]drivers.SensorKind{thermalKinds, powerKinds} {
		if !c.has(kinds...) {
			wanted = append(wanted, kinds...)
		}
	}
	if len(wanted) == 0 {
		return
	}
	c.readSensors(ctx, chassis.Sensors, wanted)
	if slices.Contains(wanted, drivers.SensorFan) {
		c.readThermalSubsystem(ctx, chassis.ThermalSubsystem)
	}
	if slices.Contains(wanted, drivers.SensorSupply) {
		c.readPowerSubsystem(ctx, chassis.PowerSubsystem)
	}
	c.readEnvironment(ctx, chassis.EnvironmentMetrics)
}

func (c chassisWalk) has(kinds ...drivers.SensorKind) bool {
	return slices.ContainsFunc(c.report.Sensors[c.first:], func(s drivers.Sensor) bool {
		return slices.Contains(kinds, s.Kind)
	})
}

// addPart forms the ID as Ironic does, which gives that of a supply a suffix.
func (c chassisWalk) addPart(p sensorPart, suffix string, sensor drivers.Sensor, detail drivers.RedfishSensor) {
	detail.MemberID = cmp.Or(p.MemberID, p.ID, p.Name)
	detail.PhysicalContext, detail.Serial = p.PhysicalContext, p.SerialNumber
	sensor.ID, sensor.Name = detail.MemberID+suffix+"@"+c.id, cmp.Or(p.Name, detail.MemberID)
	c.add(sensor, p.Status, detail)
}

func measured(kind drivers.SensorKind, reading decimal, unit drivers.Unit) drivers.Sensor {
	return drivers.Sensor{Kind: kind, Value: reading.value, Unit: unit}
}

func (c chassisWalk) readThermal(ctx context.Context, from link) {
	var thermal struct {
		Temperatures []struct {
			sensorPart
			ReadingCelsius, SensorNumber, MinReadingRangeTemp, MaxReadingRangeTemp decimal
		}
		Fans []struct {
			sensorPart
			Reading, MinReadingRange, MaxReadingRange decimal
			ReadingUnits                              string
			// iLO 4 has these names.
			FanName, Units string
			CurrentReading decimal
		}
	}
	c.get(ctx, from, &thermal)
	for _, t := range thermal.Temperatures {
		c.addPart(t.sensorPart, "", measured(drivers.SensorTemperature, t.ReadingCelsius, drivers.Celsius),
			drivers.RedfishSensor{
				Number: t.SensorNumber.text, RangeMin: t.MinReadingRangeTemp.text, RangeMax: t.MaxReadingRangeTemp.text,
			})
	}
	for _, fan := range thermal.Fans {
		unit := drivers.RPM
		if cmp.Or(fan.ReadingUnits, fan.Units) == "Percent" {
			unit = drivers.Percent
		}
		fan.Name = cmp.Or(fan.Name, fan.FanName)
		c.addPart(fan.sensorPart, "", measured(drivers.SensorFan, cmp.Or(fan.Reading, fan.CurrentReading), unit),
			drivers.RedfishSensor{RangeMin: fan.MinReadingRange.text, RangeMax: fan.MaxReadingRange.text})
	}
}

func (c chassisWalk) readPower(ctx context.Context, from link) {
	var power struct {
		ID           string `json:"Id"`
		PowerControl []struct {
			sensorPart
			PowerConsumedWatts decimal
		}
		Voltages []struct {
			sensorPart
			ReadingVolts decimal
		}
		PowerSupplies []struct {
			sensorPart
			PowerOutputWatts, LastPowerOutputWatts, PowerCapacityWatts decimal
		}
	}
	c.get(ctx, from, &power)
	var plain drivers.RedfishSensor
	for _, meter := range power.PowerControl {
		c.addPart(meter.sensorPart, "", measured(drivers.SensorPower, meter.PowerConsumedWatts, drivers.Watts), plain)
	}
	for _, rail := range power.Voltages {
		c.addPart(rail.sensorPart, "", measured(drivers.SensorVoltage, rail.ReadingVolts, drivers.Volts), plain)
	}
	for _, supply := range power.PowerSupplies {
		// Lenovo's LastPowerOutputWatts is that of all supplies together.
		output := cmp.Or(supply.PowerOutputWatts, supply.LastPowerOutputWatts)
		c.addPart(supply.sensorPart, ":"+cmp.Or(power.ID, "Power"), measured(drivers.SensorSupply, output, drivers.Watts),
			drivers.RedfishSensor{Capacity: supply.PowerCapacityWatts.text})
	}
}

// sensorUnits goes by ReadingUnits, and by ReadingType for a sensor without them. Lenovo's types are wrong: its fans
// are AirFlow, and its power meters Current.
var sensorUnits = []struct {
	names []string
	kind  drivers.SensorKind
	unit  drivers.Unit
}{
	{[]string{"Cel", "C", "Temperature"}, drivers.SensorTemperature, drivers.Celsius},
	{[]string{"RPM", "{rev}/min", "Rotational"}, drivers.SensorFan, drivers.RPM},
	{[]string{"%", "Percent"}, drivers.SensorFan, drivers.Percent},
	{[]string{"W", "Watts", "Power"}, drivers.SensorPower, drivers.Watts},
	{[]string{"V", "Voltage"}, drivers.SensorVoltage, drivers.Volts},
	{[]string{"A", "Current"}, drivers.SensorCurrent, drivers.Amperes},
}

func (c chassisWalk) readSensors(ctx context.Context, from link, wanted []drivers.SensorKind) {
	type resource struct {
		sensorPart
		Reading, ReadingRangeMin, ReadingRangeMax decimal
		ReadingType                               string
		// ReadingUnits is empty, not absent, for Lenovo's discrete sensors.
		ReadingUnits *string
	}
	eachMember(ctx, c.sensorWalk, from, func(source link, s resource) {
		measure := *cmp.Or(s.ReadingUnits, &s.ReadingType)
		isFan := s.PhysicalContext == "Fan" || strings.Contains(strings.ToLower(s.Name), "fan")
		for _, known := range sensorUnits {
			if slices.Contains(known.names, measure) && slices.Contains(wanted, known.kind) &&
				(known.unit != drivers.Percent || isFan) && c.isNew(string(source)) {
				c.addPart(s.sensorPart, "", measured(known.kind, s.Reading, known.unit),
					drivers.RedfishSensor{RangeMin: s.ReadingRangeMin.text, RangeMax: s.ReadingRangeMax.text})
			}
		}
	})
}

// isNew is true once for each source of a reading, and always for none.
func (c chassisWalk) isNew(source string) bool {
	key := normalPath(source)
	known := source != "" && c.sources[key]
	c.sources[key] = true
	return !known
}

func (c chassisWalk) addExcerpt(e excerpt, id string, sensor drivers.Sensor) {
	if e.Source != "" {
		id = path.Base(e.Source)
	}
	if sensor.Value != nil && c.isNew(e.Source) {
		part := sensorPart{ID: id, Name: e.DeviceName, PhysicalContext: e.PhysicalContext}
		part.Status.State = "Enabled"
		c.addPart(part, "", sensor, drivers.RedfishSensor{})
	}
}

func (e excerpt) fanSpeed() drivers.Sensor {
	if e.SpeedRPM.value != nil {
		return measured(drivers.SensorFan, e.SpeedRPM, drivers.RPM)
	}
	return measured(drivers.SensorFan, e.Reading, drivers.Percent)
}

func (c chassisWalk) readThermalSubsystem(ctx context.Context, from link) {
	var subsystem struct{ Fans, ThermalMetrics link }
	if c.has(drivers.SensorFan) && c.has(drivers.SensorTemperature) || !c.get(ctx, from, &subsystem) {
		return
	}
	type fan struct {
		sensorPart
		SpeedPercent excerpt
	}
	if !c.has(drivers.SensorFan) {
		eachMember(ctx, c.sensorWalk, subsystem.Fans, func(_ link, f fan) {
			if c.isNew(f.SpeedPercent.Source) {
				c.addPart(f.sensorPart, "", f.SpeedPercent.fanSpeed(), drivers.RedfishSensor{})
			}
		})
	}
	var metrics struct{ TemperatureReadingsCelsius []excerpt }
	if !c.has(drivers.SensorTemperature) && c.get(ctx, subsystem.ThermalMetrics, &metrics) {
		for i, t := range metrics.TemperatureReadingsCelsius {
			c.addExcerpt(t, strconv.Itoa(i), measured(drivers.SensorTemperature, t.Reading, drivers.Celsius))
		}
	}
}

func (c chassisWalk) readPowerSubsystem(ctx context.Context, from link) {
	var subsystem struct{ PowerSupplies link }
	c.get(ctx, from, &subsystem)
	type supply struct {
		sensorPart
		PowerCapacityWatts decimal
		Metrics            link
	}
	eachMember(ctx, c.sensorWalk, subsystem.PowerSupplies, func(_ link, s supply) {
		var metrics struct{ OutputPowerWatts excerpt }
		if !s.Status.absent() {
			c.get(ctx, s.Metrics, &metrics)
		}
		c.addPart(s.sensorPart, ":PowerSubsystem",
			measured(drivers.SensorSupply, metrics.OutputPowerWatts.Reading, drivers.Watts),
			drivers.RedfishSensor{Capacity: s.PowerCapacityWatts.text})
	})
}

// readEnvironment fills in the kinds that the chassis has shown nowhere else.
func (c chassisWalk) readEnvironment(ctx context.Context, from link) {
	var metrics struct {
		TemperatureCelsius, PowerWatts excerpt
		FanSpeedsPercent               []excerpt
	}
	c.get(ctx, from, &metrics)
	if t := metrics.TemperatureCelsius; !c.has(drivers.SensorTemperature) {
		c.addExcerpt(t, "Temperature", measured(drivers.SensorTemperature, t.Reading, drivers.Celsius))
	}
	if p := metrics.PowerWatts; !c.has(drivers.SensorPower) {
		c.addExcerpt(p, "Power", measured(drivers.SensorPower, p.Reading, drivers.Watts))
	}
	if !c.has(drivers.SensorFan) {
		for i, fan := range metrics.FanSpeedsPercent {
			c.addExcerpt(fan, fmt.Sprintf("Fan%d", i), fan.fanSpeed())
		}
	}
}
