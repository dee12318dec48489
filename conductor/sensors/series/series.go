// Package series turns sensor readings into Prometheus's text format, under our names and under those of
// ironic-prometheus-exporter. It does no I/O but writing.
//
// Whatever a BMC says, the names are valid, the labels are short UTF-8, and no series occurs twice.
//
// Samples are rendered once, when they are read, and without the labels that name the node. A scrape adds those, so it
// is little more than a copy, and shows a new name at once.
package series

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"unironic/drivers"
	"unironic/internal/redact"
)

// Names is a set of metrics, given by the prefix that they share.
type Names string

const (
	Ours Names = "unironic_"
	// Ironic are the names of ironic-prometheus-exporter.
	Ironic Names = "baremetal_"
)

const (
	maxLabelLength = 128
	idLabel        = "sensor_id"

	upMetric       = "unironic_sensors_up"
	completeMetric = "unironic_sensors_complete"
	readAtMetric   = "unironic_sensors_read_timestamp_seconds"
	healthMetric   = "unironic_sensor_health"
)

type measure struct {
	kind drivers.SensorKind
	unit drivers.Unit
}

// measures has the metric for each kind of reading.
var measures = map[measure]struct{ metric, help string }{
	{drivers.SensorTemperature, drivers.Celsius}: {"unironic_sensor_temperature_celsius", "A temperature."},
	{drivers.SensorFan, drivers.RPM}:             {"unironic_sensor_fan_rpm", "A fan's speed."},
	{drivers.SensorFan, drivers.Percent}:         {"unironic_sensor_fan_percent", "A fan's share of its full speed."},
	{drivers.SensorPower, drivers.Watts}:         {"unironic_sensor_power_watts", "Power drawn by the machine or a part."},
	{drivers.SensorSupply, drivers.Watts}:        {"unironic_sensor_supply_output_watts", "Power that a supply puts out."},
	{drivers.SensorVoltage, drivers.Volts}:       {"unironic_sensor_voltage_volts", "A voltage."},
	{drivers.SensorCurrent, drivers.Amperes}:     {"unironic_sensor_current_amperes", "A current."},
}

var healthValues = map[drivers.Health]float64{drivers.HealthOK: 0, drivers.HealthWarning: 1, drivers.HealthCritical: 2}

// Samples returns a report's samples by metric, under both sets of names. No label repeats one of the secrets.
func Samples(report drivers.SensorReport, readAt time.Time, secrets []string) map[string]string {
	s := sampler{lines: map[string][]byte{}, secrets: secrets}
	s.add(upMetric, 1)
	s.add(completeMetric, map[bool]float64{true: 1}[report.Gap == ""])
	s.add(readAtMetric, float64(readAt.Unix()))
	s.add(ironicReadAtMetric, float64(readAt.Unix()))

	type identity struct {
		kind drivers.SensorKind
		id   string
	}
	taken := map[identity]bool{}
	for _, sensor := range report.Sensors {
		given, key := sensor.ID, identity{sensor.Kind, s.clean(sensor.ID)}
		if sensor.IPMI != nil { // Ironic's names go by the record's type, so the kind keeps nothing apart.
			key.kind = ""
		}
		for first, twin := key.id, 2; taken[key]; twin++ {
			key.id = first + " #" + strconv.Itoa(twin)
		}
		taken[key], sensor.ID = true, key.id

		labels := []label{{"sensor", sensor.Name}, {idLabel, sensor.ID}}
		if known, ok := measures[measure{sensor.Kind, sensor.Unit}]; ok && sensor.Value != nil {
			s.add(known.metric, *sensor.Value, labels...)
		}
		if health, ok := healthValues[sensor.Health]; ok {
			s.add(healthMetric, health, append(labels, label{"kind", string(sensor.Kind)})...)
		}
		if sensor.Redfish != nil {
			s.addIronicRedfish(report, sensor)
		} else if sensor.IPMI != nil {
			s.addIronicIPMI(sensor, s.clean(given))
		}
	}
	return s.samples()
}

// Failure returns the samples of a reading that failed.
func Failure() map[string]string {
	s := sampler{lines: map[string][]byte{}}
	s.add(upMetric, 0)
	return s.samples()
}

type label struct{ name, value string }

type sampler struct {
	lines   map[string][]byte
	secrets []string
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// add leaves out an empty label, which means the same to Prometheus. The ID must be clean already.
func (s sampler) add(metric string, value float64, labels ...label) {
	line := s.lines[metric]
	for _, l := range labels {
		if l.name != idLabel {
			l.value = s.clean(l.value)
		}
		if l.value != "" {
			line = fmt.Appendf(line, `,%s="%s"`, l.name, escaper.Replace(l.value))
		}
	}
	format := byte('f')
	if value > 1e15 || value < -1e15 || (value < 1e-6 && value > -1e-6) {
		format = 'g'
	}
	s.lines[metric] = append(strconv.AppendFloat(append(line, "} "...), value, format, -1, 64), '\n')
}

func (s sampler) samples() map[string]string {
	samples := make(map[string]string, len(s.lines))
	for metric, lines := range s.lines {
		samples[metric] = string(lines)
	}
	return samples
}

// clean keeps a BMC's spaces as they are, since ironic-prometheus-exporter's labels have them.
func (s sampler) clean(text string) string {
	if slices.ContainsFunc(s.secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
		text = redact.Text(text, s.secrets...)
	}
	length := 0
	return strings.Map(func(r rune) rune { // It also replaces bytes that are not UTF-8.
		switch length++; {
		case length > maxLabelLength:
			return -1
		case !unicode.IsPrint(r):
			return ' '
		default:
			return r
		}
	}, text)
}
