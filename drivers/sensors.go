package drivers

import (
	"context"
	"encoding/json"
)

// MaxSensors bounds a report.
const MaxSensors = 1024

// SensorReader reads a machine's temperatures, fans, power and supplies.
type SensorReader interface {
	// ReadSensors may send hundreds of requests, and keeps no other call waiting. It takes the Cache of an earlier
	// report, or "". It fails with ErrUnsupported if the BMC shows no sensor.
	ReadSensors(ctx context.Context, cache string) (SensorReport, error)
}

// SensorReport is what the sensors showed. Its texts are the BMC's: of any length, with any bytes, and not unique.
type SensorReport struct {
	Sensors []Sensor
	// Gap says why some sensors are missing, if they are.
	Gap string
	// Cache saves the next call some requests, as text without secrets. It is empty if the one passed is still good.
	Cache string
	// Manufacturer, Model and UUID are the system's, over Redfish.
	Manufacturer, Model, UUID string
}

// SensorKind is what a sensor watches.
type SensorKind string

const (
	SensorTemperature SensorKind = "temperature"
	SensorFan         SensorKind = "fan"
	SensorPower       SensorKind = "power"
	SensorVoltage     SensorKind = "voltage"
	SensorCurrent     SensorKind = "current"
	SensorSupply      SensorKind = "supply"
	SensorRedundancy  SensorKind = "redundancy"
	SensorDrive       SensorKind = "drive"
	SensorOther       SensorKind = "other"
)

// Unit is that of a reading. A supply's watts are those that it puts out.
type Unit string

const (
	Celsius Unit = "celsius"
	RPM     Unit = "rpm"
	Percent Unit = "percent"
	Watts   Unit = "watts"
	Volts   Unit = "volts"
	Amperes Unit = "amperes"
)

// Sensor is one sensor, or one part with a health. Parts that are absent are not reported.
type Sensor struct {
	Kind SensorKind
	// ID tells apart the sensors of one kind and name.
	ID, Name string
	// Value is finite, and nil if the BMC has no reading.
	Value  *float64
	Unit   Unit
	Health Health

	// At most one of these is set.
	Redfish *RedfishSensor
	IPMI    *IPMISensor
}

// RedfishSensor is what else a Redfish BMC says of a sensor. Numbers keep the BMC's spelling, and may be empty.
type RedfishSensor struct {
	MemberID, State, PhysicalContext, Serial, Model string
	Number, RangeMin, RangeMax                      json.Number
	// Capacity is a supply's in watts, or a drive's in bytes.
	Capacity json.Number
}

// IPMISensor is a sensor's record and reading, in the codes of the IPMI specification.
type IPMISensor struct {
	Type, Entity, Instance byte
	// Threshold means that States has a bit for each threshold that is crossed.
	Threshold bool
	Raw       byte
	States    byte
	// Analog is the reading in the record's own unit, or nil for a discrete sensor.
	Analog     *float64
	AnalogUnit string
}
