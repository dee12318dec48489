package series

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"unironic/drivers"
)

const ironicReadAtMetric = "baremetal_last_payload_timestamp_seconds"

// addIronicRedfish follows ironic-prometheus-exporter, which gives no number but a temperature, and has as labels all
// else that Ironic tells it.
func (s sampler) addIronicRedfish(system drivers.SensorReport, sensor drivers.Sensor) {
	detail := sensor.Redfish
	if !strings.EqualFold(detail.State, "Enabled") {
		return
	}
	const none = "None" // as Python prints it
	labels := []label{
		{"manufacturer", cmp.Or(system.Manufacturer, none)},
		{"model", cmp.Or(detail.Model, system.Model, none)},
		{"redfish_system_uuid", cmp.Or(system.UUID, none)},
		{idLabel, sensor.ID}, {"state", detail.State}, {"health", string(sensor.Health)},
	}
	var status string
	switch sensor.Kind {
	case drivers.SensorTemperature:
		if sensor.Value == nil || detail.PhysicalContext == "" {
			return
		}
		status, labels = "baremetal_temperature_status", append(labels,
			label{"identity", detail.MemberID}, label{"physical_context", detail.PhysicalContext},
			label{"min_reading_range_temp", string(detail.RangeMin)},
			label{"max_reading_range_temp", string(detail.RangeMax)}, label{"sensor_number", whole(detail.Number)})
		place := strings.ToLower(s.clean(detail.PhysicalContext))
		s.add(metricName("baremetal_temp_"+place+"_celsius"), *sensor.Value, labels...)
	case drivers.SensorFan:
		status, labels = "baremetal_fan_status", append(labels,
			label{"identity", detail.MemberID}, label{"physical_context", detail.PhysicalContext},
			label{"min_reading_range", whole(detail.RangeMin)}, label{"max_reading_range", whole(detail.RangeMax)},
			label{"serial_number", detail.Serial})
	case drivers.SensorSupply:
		status, labels = "baremetal_power_status", append(labels,
			label{"power_capacity_watts", whole(detail.Capacity)}, label{"serial_number", detail.Serial})
	case drivers.SensorDrive:
		status, labels = "baremetal_drive_status", append(labels,
			label{"name", sensor.Name}, label{"capacity_bytes", whole(detail.Capacity)})
	default:
		return
	}
	if health, ok := healthValues[sensor.Health]; ok {
		s.add(status, health, labels...)
	}
}

// whole drops a number's fraction, as sushy does for some fields.
func whole(number json.Number) string {
	value, err := number.Float64()
	if err != nil {
		return ""
	}
	return strconv.FormatInt(int64(value), 10)
}
