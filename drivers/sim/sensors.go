package sim

import "strconv"

const (
	thermalPath = chassisPath + "/Thermal"
	powerPath   = chassisPath + "/Power"
)

// SensorKind is what a sensor watches.
type SensorKind int

// The kinds, with readings in degrees Celsius, RPM, volts, watts drawn and watts supplied.
const (
	Temperature SensorKind = iota
	Fan
	Voltage
	PowerMeter
	PowerSupply
)

// Sensor is one of a machine's sensors, which Redfish and IPMI both show.
type Sensor struct {
	Kind SensorKind
	// Name is cut to 16 bytes over IPMI.
	Name string
	// Context is Redfish's PhysicalContext.
	Context string
	Reading float64
	Health  Health
	// NeedsPower means that there is no reading while the machine is off.
	NeedsPower bool
}

// DefaultSensors are those of a new machine.
func DefaultSensors() []Sensor {
	return []Sensor{
		{Temperature, "Inlet Temp", "Intake", 22, HealthOK, false},
		{Temperature, "CPU1 Temp", "CPU", 48, HealthOK, true},
		{Temperature, "CPU2 Temp", "CPU", 51, HealthOK, true},
		{Fan, "Fan1", "SystemBoard", 5400, HealthOK, true},
		{Fan, "Fan2", "SystemBoard", 5500, HealthOK, true},
		{Voltage, "System 12V", "SystemBoard", 12.1, HealthOK, true},
		{PowerMeter, "Pwr Consumption", "Chassis", 280, HealthOK, true},
		{PowerSupply, "PS1 Status", "PowerSupply", 130, HealthOK, false},
		{PowerSupply, "PS2 Status", "PowerSupply", 126, HealthOK, false},
	}
}

// SetSensors replaces the machine's sensors. IPMI shows the first 255.
func (m *Machine) SetSensors(sensors []Sensor) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sensors = append([]Sensor{}, sensors...)
}

// The methods below need m.mu held.

func (m *Machine) currentSensors() []Sensor {
	if m.sensors == nil {
		return DefaultSensors()
	}
	return m.sensors
}

func (m *Machine) hasReading(sensor Sensor) bool { return !sensor.NeedsPower || m.isOn() }

func (m *Machine) sensorResource(path string) object {
	switch path {
	case thermalPath:
		return object{
			"@odata.type": "#Thermal.v1_7_1.Thermal", "Id": "Thermal", "Name": "Thermal",
			"Temperatures": m.sensorList(Temperature, "ReadingCelsius"), "Fans": m.sensorList(Fan, "Reading"),
		}
	case powerPath:
		return object{
			"@odata.type": "#Power.v1_7_1.Power", "Id": "Power", "Name": "Power",
			"Voltages":      m.sensorList(Voltage, "ReadingVolts"),
			"PowerControl":  m.sensorList(PowerMeter, "PowerConsumedWatts"),
			"PowerSupplies": m.sensorList(PowerSupply, "LastPowerOutputWatts"),
		}
	}
	return nil
}

func (m *Machine) sensorList(kind SensorKind, readingField string) []object {
	list := []object{}
	for _, sensor := range m.currentSensors() {
		if sensor.Kind != kind {
			continue
		}
		entry := object{
			"MemberId": strconv.Itoa(len(list)), "Name": sensor.Name, "PhysicalContext": sensor.Context,
			"Status": object{"State": "Enabled", "Health": sensor.Health}, readingField: sensor.Reading,
		}
		if !m.hasReading(sensor) {
			entry[readingField], entry["Status"] = nil, object{"State": "StandbyOffline", "Health": nil}
		}
		if kind == Fan {
			entry["ReadingUnits"] = "RPM"
		}
		list = append(list, entry)
	}
	return list
}
