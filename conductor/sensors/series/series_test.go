package series

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
	"unironic/drivers/sim"
)

func scrape(t *testing.T, names Names, report drivers.SensorReport, secrets ...string) string {
	samples := Samples(report, time.Unix(1700000000, 0), secrets)
	var out strings.Builder
	writer := NewWriter(&out)
	for _, metric := range slices.Sorted(maps.Keys(samples)) {
		if strings.HasPrefix(metric, string(names)) {
			require.NoError(t, writer.Write([]model.SensorSeries{
				{Metric: metric, NodeUUID: "UUID", NodeName: "node", Samples: samples[metric]},
			}))
		}
	}
	return out.String()
}

// parse reads a scrape as Prometheus's library does, and fails on a series that occurs twice.
func parse(t *testing.T, text string) map[string]float64 {
	parser := expfmt.NewTextParser(prometheus.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	require.NoError(t, err, text)
	values := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, l := range metric.GetLabel() {
				labels = append(labels, fmt.Sprintf("%s=%q", l.GetName(), l.GetValue()))
			}
			slices.Sort(labels)
			key := name + "{" + strings.Join(labels, ",") + "}"
			_, repeated := values[key]
			require.False(t, repeated, key)
			values[key] = cmp.Or(metric.GetGauge().GetValue(), metric.GetUntyped().GetValue())
		}
	}
	return values
}

func recordedReport(t *testing.T, name string) drivers.SensorReport {
	recording, err := sim.ReadRecording("../../../../shared/redfish/full/" + name + ".json")
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("the recordings are not beside the repository: %v", err)
	}
	require.NoError(t, err)
	replay, err := sim.StartReplay(recording, sim.Config{})
	require.NoError(t, err)
	defer replay.Close()
	bmcs := registry.Open(registry.Options{})
	defer bmcs.Close(context.Background())
	machine, err := bmcs.Connect(registry.ProtocolOf("redfish"), replay.DriverInfo())
	require.NoError(t, err)
	report, err := machine.(drivers.SensorReader).ReadSensors(t.Context(), "")
	require.NoError(t, err)
	return report
}

// The files are the output of ironic-prometheus-exporter's parsers (2b17d92) for Ironic's sensor data (7bc6aba), read
// with sushy and ipmitool from the same BMCs. For Lenovo its registry refuses the labels, which differ between drives,
// so that file has the samples as they were before.
func TestSeriesAreThoseOfIronicPrometheusExporter(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"dell-r750", "lenovo-sr670-v2", "openipmi"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var report drivers.SensorReport
			if name == "openipmi" {
				stored, err := os.ReadFile("../../../drivers/ipmi/testdata/sensors.json")
				require.NoError(t, err)
				require.NoError(t, json.Unmarshal(stored, &report.Sensors))
			} else {
				report = recordedReport(t, name)
			}
			theirs, err := os.ReadFile("testdata/" + name + ".prom")
			require.NoError(t, err)
			want, got := parse(t, string(theirs)), parse(t, scrape(t, Ironic, report))
			want[ironicReadAtMetric+`{instance_uuid="UUID",node_name="node",node_uuid="UUID"}`] = 1700000000
			// Ironic loses one of two drives of the same name.
			maps.DeleteFunc(got, func(series string, _ float64) bool { return strings.Contains(series, `@1 #2"`) })
			assert.Equal(t, want, got)
		})
	}
}

func TestOurNames(t *testing.T) {
	t.Parallel()
	fan := drivers.Sensor{Kind: drivers.SensorFan, ID: "1", Name: "Fan", Value: new(5400.0), Unit: drivers.RPM}
	dead := drivers.Sensor{Kind: drivers.SensorFan, ID: "1", Name: "Fan of hunter2-secret", Health: drivers.HealthCritical}
	const node = `node_name="node",node_uuid="UUID"`
	assert.Equal(t, map[string]float64{
		`unironic_sensor_fan_rpm{` + node + `,sensor="Fan",sensor_id="1"}`:                        5400,
		`unironic_sensor_fan_rpm{` + node + `,sensor="Fan",sensor_id="1 #2"}`:                     5400,
		`unironic_sensor_health{kind="fan",` + node + `,sensor="Fan of ******",sensor_id="1 #3"}`: 2,
		`unironic_sensors_up{` + node + `}`:                                                       1,
		`unironic_sensors_complete{` + node + `}`:                                                 0,
		`unironic_sensors_read_timestamp_seconds{` + node + `}`:                                   1700000000,
	}, parse(t, scrape(t, Ours, drivers.SensorReport{Sensors: []drivers.Sensor{fan, fan, dead}, Gap: "a limit"},
		"hunter2-secret")))
}

func TestNoTextOfABMCBreaksAScrape(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(16, 16))
	pieces := []string{
		"", " ", `"`, `\`, "\n", "\x00", "\xff", "\xfe", "\x1b[2J", "é", "} 1\n# TYPE", " #2", "(0x1)", "1", "fan",
		"Status", strings.Repeat("long", 50),
	}
	text := func() string { return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] }
	kinds := []drivers.SensorKind{drivers.SensorTemperature, drivers.SensorFan, drivers.SensorSupply, drivers.SensorDrive}
	for round := range 4 {
		report := drivers.SensorReport{Manufacturer: text(), Model: text(), UUID: text()}
		for range 200 {
			sensor := drivers.Sensor{
				Kind: kinds[random.IntN(len(kinds))], ID: text(), Name: text(), Unit: drivers.Celsius,
				Value: new(random.NormFloat64() * 1e30), Health: drivers.HealthOK,
			}
			if round%2 == 0 {
				sensor.Redfish = &drivers.RedfishSensor{State: "Enabled", PhysicalContext: text(), Serial: text()}
			} else {
				sensor.IPMI = &drivers.IPMISensor{Type: byte(1 + random.IntN(4)), AnalogUnit: text()}
			}
			report.Sensors = append(report.Sensors, sensor)
		}
		ours := scrape(t, Ours, report)
		parse(t, ours)
		assert.Equal(t, 200, strings.Count(ours, "\n"+healthMetric+"{"), "no sensor is lost")
		theirs := scrape(t, Ironic, report)
		assert.Greater(t, len(parse(t, theirs)), 190)
		assert.False(t, strings.ContainsAny(ours+theirs, "\x00\x1b"))
	}
}
