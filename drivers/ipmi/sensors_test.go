package ipmi

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
	"unironic/drivers/sim"
)

func describeSensors(report drivers.SensorReport) (lines []string) {
	for _, sensor := range report.Sensors {
		line := fmt.Sprintf("%s: %s", sensor.ID, sensor.Kind)
		if sensor.Value != nil {
			line += fmt.Sprintf(" %.5g %s", *sensor.Value, sensor.Unit)
		}
		if sensor.Health != "" {
			line += " " + string(sensor.Health)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestSensorsAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	sensors, err := os.ReadFile("testdata/sensors.emu")
	require.NoError(t, err)
	address, _ := startEmulation(t, emulation+string(sensors), "")
	report, err := machineAt(t, address, nil).ReadSensors(t.Context(), "")
	require.NoError(t, err)
	// The readings and states are those of `ipmitool sdr elist` 1.8.19, which has Cold Aisle as -4 degrees F.
	assert.Equal(t, []string{
		"Inlet Temp (0x5): temperature 23 celsius OK",
		"Temp (0x1): temperature 54 celsius OK",
		"Temp (0x2): temperature 97 celsius Critical",
		"CPU1 DTS (0x3): temperature -51 celsius OK",
		"Cold Aisle (0x4): temperature -20 celsius OK",
		"LUN1 Temp (0x1): temperature 33 celsius OK",
		"Blade Temp (0x9): temperature 44 celsius OK",
		"Fan1A (0x30): fan 9360 rpm OK",
		"FAN 2 Tach (0x31): fan 2000 rpm Warning",
		"Fan 3 Duty (0x32): fan 39.2 percent OK",
		"Fan Redundancy (0x78): redundancy OK",
		"Voltage 1 (0x6c): voltage 230 volts OK",
		"12V (0x6d): voltage 12.031 volts OK",
		"-5V Rail (0x6e): voltage -5 volts OK",
		"3.3V B PG (0x15): other",
		"Current 1 (0x6a): current 0.6 amperes OK",
		"Pwr Consumption (0x76): power 168 watts OK",
		"PS1 Input (0x77): power 316.23 watts OK",
		"Status (0x62): supply OK",
		"Status (0x63): supply Critical",
		"PS3 Status (0x64): supply",
		"PS Redundancy (0x79): redundancy Warning",
		"ECC Corr Err (0x41): other", "POST Err (0x42): other", "OS Watchdog (0x43): other", "Intrusion (0x44): other",
	}, describeSensors(report))

	// Package series compares what it makes of this file with ironic-prometheus-exporter's output.
	var kept []drivers.Sensor
	stored, err := os.ReadFile("testdata/sensors.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &kept))
	assert.Equal(t, kept, report.Sensors)

	old, err := machineAt(t, address, map[string]any{keyVersion: "1.5"}).ReadSensors(t.Context(), report.Cache)
	require.NoError(t, err)
	assert.Equal(t, report.Sensors, old.Sensors)
	assert.Empty(t, old.Cache, "the records were not read again")

	_, err = machineAt(t, address, map[string]any{
		keyBridging: "single", keyTargetChannel: 0, keyTargetAddress: "0x72",
	}).ReadSensors(t.Context(), report.Cache)
	require.ErrorIs(t, err, drivers.ErrUnsupported, "the blade has no records, and the BMC's are not its own")
}

func TestSensorRecordsAreReadOnlyWhenTheyChange(t *testing.T) {
	t.Parallel()
	rack, err := sim.Start(sim.Config{})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	server, err := rack.Add(sim.MachineConfig{IPMI: true})
	require.NoError(t, err)
	var recordReads atomic.Int64
	server.Intercept(func(call sim.Call) (verdict sim.Verdict) {
		if call.Path == types.CommandGetSDR.Name && !call.After {
			recordReads.Add(1)
		}
		return verdict
	})
	config, err := ParseConfig(server.IPMIDriverInfo())
	require.NoError(t, err)
	read := func(cache string) drivers.SensorReport {
		recordReads.Store(0)
		report, err := New(config).ReadSensors(t.Context(), cache)
		require.NoError(t, err)
		return report
	}

	off := read("not a cache")
	assert.Equal(t, []string{
		"Inlet Temp (0x0): temperature 22 celsius OK", "PS1 Status (0x7): supply OK", "PS2 Status (0x8): supply OK",
	}, describeSensors(off), "a sensor without a reading is not 0")

	server.PressPowerButton()
	on := read(off.Cache)
	assert.Subset(t, describeSensors(on), []string{"System 12V (0x5): voltage 12.1 volts OK", "dcmi: power 280 watts"})
	assert.Zero(t, recordReads.Load())

	server.SetSensors([]sim.Sensor{{Kind: sim.Fan, Name: "L\xfcfter\x00junk", Reading: 900}})
	assert.Equal(t, []string{"Lüfter (0x0): fan 900 rpm OK"}, describeSensors(read(off.Cache)))
	assert.NotZero(t, recordReads.Load())
}

func TestABMCWithoutSensorsSaysSo(t *testing.T) {
	t.Parallel()
	b := startBMC(t, "127.0.0.1:0", refusing(types.CommandGetSDRRepoInfo, types.CodeUnspecifiedError))
	_, err := machineAt(t, b.LocalAddr(), nil).ReadSensors(t.Context(), "")
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	b.requireNoSession(t)
}

func TestAStolenReservationEndsTheReading(t *testing.T) {
	t.Parallel()
	b := startBMC(t, "127.0.0.1:0", refusing(types.CommandGetSDR, codeReservationLost))
	_, err := machineAt(t, b.LocalAddr(), nil).ReadSensors(t.Context(), "")
	require.ErrorIs(t, err, drivers.ErrBusy)
	assert.Len(t, b.sent(types.CommandReserveSDRRepo), maxReservations)
}

func TestAnyBytesAreARecordOrNone(t *testing.T) {
	t.Parallel()
	random, parsed := rand.NewChaCha8([32]byte{16}), 0
	for i := range 5000 {
		raw := make([]byte, i%(longestSDR+1))
		if _, _ = random.Read(raw); len(raw) > 3 {
			raw[3] = raw[3]%2 + 1
		}
		if record, ok := parseSensorRecord(raw); ok {
			parsed++
			require.NotContains(t, record.name, "\x00")
			require.Equal(t, raw[3] == 1, record.full != nil)
		}
	}
	assert.Greater(t, parsed, 1000)
}
