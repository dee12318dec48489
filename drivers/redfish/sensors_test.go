package redfish

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func readSensors(t *testing.T, machine *Machine) (lines []string, gap string) {
	t.Helper()
	report, err := machine.ReadSensors(t.Context(), "")
	require.NoError(t, err)
	for _, sensor := range report.Sensors {
		line := fmt.Sprintf("%s: %s", sensor.Name, sensor.Kind)
		if sensor.Value != nil {
			line += fmt.Sprintf(" %g %s", *sensor.Value, sensor.Unit)
		}
		lines = append(lines, strings.TrimSpace(line+" "+string(sensor.Health)))
	}
	return lines, report.Gap
}

func TestRecordedSensors(t *testing.T) {
	t.Parallel()
	const dell, lenovo = "/redfish/v1/chassis/system.embedded.1", "/redfish/v1/chassis/1"
	for name, test := range map[string]struct {
		recording string
		// without are taken from the tree, so that the newer resources must serve.
		without         []string
		count, requests int
		some            []string
	}{
		"Dell": {fullDell, nil, 66, 12, []string{
			"CPU1 Temp: temperature 37 celsius OK", "System Board Fan1A: fan 18600 rpm OK",
			"System Power Control: power 614 watts", "PS1 Status: supply 273 watts OK", "CPU1 MEMABCD VDD PG: voltage OK",
		}},
		"Dell's Sensors": {fullDell, []string{dell + "/thermal", dell + "/power"}, 32, 52, []string{
			"CPU1 Temp: temperature 37 celsius OK", "CPU1 MEM0123 VR: voltage 1.22 volts OK",
		}},
		"Dell's subsystems": {fullDell, []string{dell + "/thermal", dell + "/power", dell + "/sensors"}, 15, 29, []string{
			"Fan 1A: fan 18600 rpm OK", "Internal: temperature 37 celsius", "PS1 Status: supply 273 watts OK",
		}},
		"Lenovo": {fullLenovo, nil, 31, 12, []string{
			"CPU 1 DTS: temperature -51 celsius", "PSU1: supply 100 watts OK", "Server Power Control: power 416 watts OK",
		}},
		"Lenovo's Sensors": {fullLenovo, []string{lenovo + "/thermal", lenovo + "/power"}, 34, 243, []string{
			"Fan 1A Tach: fan 4602 rpm OK",
		}},
		"BlueField, whose system links to the wrong chassis": {fullBlueField, nil, 19, 19, []string{
			"bluefield temp: temperature 57 celsius OK", "1 2V BMC: voltage 1.201 volts OK",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startRecorded(t, test.recording)
			for _, path := range test.without {
				delete(b.tree, path)
			}
			lines, gap := readSensors(t, b.machine(t, newTestPool(t), nil))
			assert.Subset(t, lines, test.some)
			assert.Len(t, lines, test.count)
			assert.Empty(t, gap)
			assert.Len(t, slices.DeleteFunc(b.seen(), func(request string) bool {
				return !strings.HasPrefix(request, http.MethodGet)
			}), test.requests)
			assert.Zero(t, b.openSessions())
		})
	}
}

// sensorTree has one system, and chassis 0 and up with a collection of temperatures each.
func sensorTree(t *testing.T, chassis, sensorsEach int) *treeBMC {
	const root = "/redfish/v1"
	tree, allChassis := map[string]object{}, []string{}
	for c := range chassis {
		home, members := fmt.Sprintf("%s/Chassis/%d", root, c), []string{}
		for s := range sensorsEach {
			members = append(members, fmt.Sprintf("%s/Sensors/%d", home, s))
			tree[members[s]] = object{
				"@odata.id": members[s], "Id": fmt.Sprint(s), "Name": "Temp", "Reading": 40, "ReadingType": "Temperature",
			}
		}
		allChassis = append(allChassis, home)
		tree[home], tree[home+"/Sensors"] = object{"Sensors": home + "/Sensors"}, object{"Members": members}
	}
	tree[root] = object{"Systems": root + "/Systems", "Chassis": root + "/Chassis"}
	tree[root+"/Chassis"] = object{"Members": allChassis}
	tree[root+"/Systems"] = object{"Members": []string{root + "/Systems/1"}}
	tree[root+"/Systems/1"] = object{"PowerState": "On", "Links": object{"Chassis": allChassis[:1]}}
	encoded, err := json.Marshal(tree)
	require.NoError(t, err)
	b := newTreeBMC(t, string(encoded))
	b.Start()
	return b
}

func TestSensorCollectionsAreExpandedIfTheBMCCan(t *testing.T) {
	t.Parallel()
	for name, refuses := range map[string]bool{"it can": false, "it only says so": true} {
		b := sensorTree(t, 10, 5)
		b.edit("/redfish/v1", object{"ProtocolFeaturesSupported": object{"ExpandQuery": object{"NoLinks": true}}})
		b.habit = func(e *exchange) bool {
			if e.URL.RawQuery != "$expand=.($levels=1)" {
				return false
			} else if refuses {
				return e.reply(http.StatusInternalServerError, "{}")
			}
			var members []object
			for s := range 5 {
				members = append(members, b.tree[fmt.Sprintf("%s/%d", e.path, s)])
			}
			body, _ := json.Marshal(object{"Members": members})
			return e.reply(http.StatusOK, string(body))
		}
		lines, gap := readSensors(t, b.machine(t, newTestPool(t), nil))
		assert.Len(t, lines, 50, name)
		assert.Empty(t, gap, name)
		assert.Len(t, b.seen(), map[bool]int{false: 24, true: 75}[refuses], name)
	}
}

func TestSensorsAreBounded(t *testing.T) {
	t.Parallel()
	b := sensorTree(t, 1, maxSensorRequests+10)
	lines, gap := readSensors(t, b.machine(t, newTestPool(t), nil))
	assert.Len(t, lines, maxSensorRequests-3)
	assert.Contains(t, gap, "600 requests")

	b = sensorTree(t, 1, 0)
	b.edit("/redfish/v1/chassis/0", object{"Thermal": "/redfish/v1/thermal"})
	b.edit("/redfish/v1/thermal", object{"Fans": slices.Repeat([]object{{"Reading": 1}}, 2000)})
	lines, gap = readSensors(t, b.machine(t, newTestPool(t), nil))
	assert.Len(t, lines, drivers.MaxSensors)
	assert.Contains(t, gap, "first 1024")
}

func TestOddReadingsAreNotZero(t *testing.T) {
	t.Parallel()
	b := sensorTree(t, 1, 9)
	for i, fields := range []object{
		{"Reading": 0}, {"Reading": "41.5"}, {"Reading": nil, "Status": object{"Health": "Critical"}},
		{"Reading": nil}, {"Reading": "NaN"}, {"Reading": "1e999"},
		{"Status": object{"State": "Absent", "Health": "OK"}}, {"Reading": 0, "Status": object{"State": "Disabled"}},
	} {
		b.edit(fmt.Sprint("/redfish/v1/chassis/0/sensors/", i), fields)
	}
	b.habit = func(e *exchange) bool {
		return strings.HasSuffix(e.path, "/sensors/8") && e.reply(http.StatusInternalServerError, "{}")
	}
	b.edit("/redfish/v1/chassis/0", object{"EnvironmentMetrics": "/redfish/v1/environment"})
	b.edit("/redfish/v1/environment", object{
		"PowerWatts": object{"Reading": 310}, "TemperatureCelsius": object{"Reading": 41.5},
	})
	lines, gap := readSensors(t, b.machine(t, newTestPool(t), nil))
	assert.Equal(t, []string{
		"Temp: temperature 0 celsius", "Temp: temperature 41.5 celsius", "Temp: temperature Critical",
		"Power: power 310 watts",
	}, lines)
	assert.Contains(t, gap, "HTTP 500")
}

func TestABladeHasOnlyItsOwnChassis(t *testing.T) {
	t.Parallel()
	b := sensorTree(t, 2, 1)
	bootable := object{"PowerState": "On", "Boot": object{"BootSourceOverrideTarget": "None"}}
	b.edit("/redfish/v1/systems", object{"Members": []string{"/redfish/v1/Systems/1", "/redfish/v1/Systems/2"}})
	b.edit("/redfish/v1/systems/1", bootable)
	b.edit("/redfish/v1/systems/2", object{"PowerState": "On"})
	machine := b.machine(t, newTestPool(t), object{keySystemID: "/redfish/v1/Systems/1"})
	lines, _ := readSensors(t, machine)
	assert.Len(t, lines, 2, "the second system is a board of the same machine")

	b.edit("/redfish/v1/systems/2", bootable)
	lines, _ = readSensors(t, machine)
	assert.Len(t, lines, 1)
}

func TestAPollDoesNotWaitForSensors(t *testing.T) {
	t.Parallel()
	b := sensorTree(t, 1, 1)
	machine := b.machine(t, newTestPool(t), nil)
	polled := false
	b.habit = func(e *exchange) bool {
		if strings.HasSuffix(e.path, "/sensors/0") {
			b.mu.Unlock()
			defer b.mu.Lock()
			_, err := machine.PowerState(t.Context())
			polled = assert.NoError(t, err)
		}
		return false
	}
	readSensors(t, machine)
	b.seen() // Its lock orders the write before the read.
	assert.True(t, polled)
}
