package ipmi

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
	"unicode"

	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func eventRecord(id int, sensor types.SensorType, number, kind byte, data ...byte) (record selRecord) {
	binary.LittleEndian.PutUint16(record[:], uint16(id))
	copy(record[2:], append([]byte{selSystemEvent, 0, 0, 0, 0x60, 0x20, 0, 4, byte(sensor), number, kind}, data...))
	return record
}

func addToSEL(t *testing.T, machine *Machine, records ...selRecord) {
	t.Helper()
	_, err := run(t.Context(), machine, "add", func(s *session) (answer []byte, err error) {
		for _, record := range records {
			if answer, err = s.write(t.Context(), types.CommandAddSELEntry, record[:]...); err != nil {
				break
			}
		}
		return answer, err
	})
	require.NoError(t, err)
}

func TestSELAgainstOpenIPMI(t *testing.T) {
	t.Parallel()
	address, _ := startOpenIPMI(t, "")
	machine := machineAt(t, address, nil)
	logs, err := machine.HardwareLogs(t.Context())
	require.NoError(t, err)
	require.Equal(t, []drivers.Log{{Name: "SEL"}}, logs)

	var records []selRecord
	for range 200 {
		records = append(records, eventRecord(0, types.SensorTypeMemory, 0x53, 0x6f, 0))
	}
	addToSEL(t, machine, append(records,
		eventRecord(0, types.SensorTypeMemory, 0x53, 0x6f, 1),
		eventRecord(0, types.SensorTypeTemperature, 0x30, 0x01, 9),
		eventRecord(0, types.SensorTypePowerSupply, 0x62, 0xef, 1),
		eventRecord(0, types.SensorTypeSystemFirmwareProgress, 1, 0x6f, 0xc0, 2),
		eventRecord(0, types.SensorTypeSystemFirmwareProgress, 1, 0x6f, 0xc1, 1),
		eventRecord(0, 0xc1, 7, 0x71, 1, 2, 3),
		selRecord(append([]byte{0, 0, selKernelPanic, 0x20, 0}, "VFS:\x1bUnable"...)))...)
	logs, err = machine.HardwareLogs(t.Context())
	require.NoError(t, err)
	require.Len(t, logs[0].Entries, drivers.MaxLogEntries)
	assert.True(t, logs[0].Truncated)
	var said []string
	for _, entry := range logs[0].Entries[drivers.MaxLogEntries-8:] {
		said = append(said, fmt.Sprintf("%s %s %s", entry.ID, entry.Severity, entry.Message))
	}
	assert.Equal(t, []string{
		"c8 Warning Memory #0x53: Correctable ECC / other correctable memory error",
		"c9 Critical Memory #0x53: Uncorrectable ECC / other uncorrectable memory error",
		"ca Critical Temperature #0x30: Upper Critical - going high",
		"cb OK Power Supply #0x62: Power Supply Failure detected (deasserted)",
		"cc Critical System Firmwares #0x01: System Firmware Error (POST Error): no usable memory",
		"cd Critical System Firmwares #0x01: System Firmware Hang: memory initialisation",
		"ce  Sensor of type 0xc1 #0x07: event type 0x71, data 01 02 03",
		"cf Critical Linux kernel panic: VFS: Unable",
	}, said)

	_, health, err := machine.PowerAndHealth(t.Context())
	require.NoError(t, err)
	assert.Equal(t, drivers.HealthReport{Overall: drivers.HealthOK}, health)
}

// serveSEL has the BMC hold a record for each id, and insist on a reservation.
func serveSEL(ids []int) func(*testBMC) {
	reservation := []byte{7, 0}
	answers := map[types.Command]func([]byte) ([]byte, types.CompletionCode){
		types.CommandGetSELInfo: func([]byte) ([]byte, types.CompletionCode) {
			return binary.LittleEndian.AppendUint16([]byte{0x51}, uint16(len(ids))), types.CodeOK
		},
		types.CommandReserveSEL: func([]byte) ([]byte, types.CompletionCode) { return reservation, types.CodeOK },
		types.CommandGetSELEntry: func(data []byte) ([]byte, types.CompletionCode) {
			if data[0] != reservation[0] {
				return nil, codeReservationCanceled
			}
			wanted := int(binary.LittleEndian.Uint16(data[2:]))
			for i, id := range ids {
				next := selLast
				if i+1 < len(ids) {
					next = ids[i+1]
				}
				if id == wanted || wanted == selFirst || wanted == selLast && next == selLast {
					record := eventRecord(id, types.SensorTypeMemory, 1, 0x6f)
					return append(binary.LittleEndian.AppendUint16(nil, uint16(next)), record[:]...), types.CodeOK
				}
			}
			return nil, codeNotPresent
		},
	}
	return func(b *testBMC) {
		b.register = func(registry *handlers.Registry) {
			for command, answer := range answers {
				registry.RegisterFunc(command,
					func(_ context.Context, _ *handlers.HandlerContext, data []byte) ([]byte, types.CompletionCode, error) {
						got, code := answer(data)
						return got, code, nil
					})
			}
		}
	}
}

func TestTheEndOfALongSELIsFound(t *testing.T) {
	t.Parallel()
	const length = 300
	for name, test := range map[string]struct {
		id       func(i int) int
		requests int
	}{
		"ids that count":          {func(i int) int { return i + 1 }, 53},
		"ids that are offsets":    {func(i int) int { return 20*i + 4 }, 53},
		"a ring of slots":         {func(i int) int { return (i+10)%length + 1 }, 54},
		"ids that wrap at 16 bit": {func(i int) int { return (i+0xfffe-length+10)%0xfffe + 1 }, 53},
		"ids without order":       {func(i int) int { return (i+1)*7919%65521 + 1 }, length + 12},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var ids []int
			for i := range length {
				ids = append(ids, test.id(i))
			}
			b := startBMC(t, "127.0.0.1:0", serveSEL(ids))
			logs, err := machineAt(t, b.LocalAddr(), nil).HardwareLogs(t.Context())
			require.NoError(t, err)
			require.Len(t, logs[0].Entries, drivers.MaxLogEntries)
			for i, entry := range logs[0].Entries {
				require.Equal(t, fmt.Sprintf("%x", ids[length-drivers.MaxLogEntries+i]), entry.ID)
			}
			assert.LessOrEqual(t, len(b.sent(types.CommandGetSELEntry)), test.requests)
		})
	}
}

func TestABMCWithoutASEL(t *testing.T) {
	t.Parallel()
	_, err := machineAt(t, startBMC(t, "127.0.0.1:0", nil).LocalAddr(), nil).HardwareLogs(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnsupported)
}

func TestAnySELRecordIsPrintable(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{16})
	for i := range 3000 {
		var record selRecord
		_, _ = random.Read(record[:])
		record[2] = []byte{selSystemEvent, selKernelPanic, record[2]}[i%3]
		entry := record.entry()
		require.NotEmpty(t, entry.Message)
		for _, char := range entry.Message {
			require.True(t, unicode.IsPrint(char), "%x", record)
		}
		require.True(t, entry.Time.IsZero() || entry.Time.After(time.Unix(lastUptime, 0)), "an uptime is no date")
	}
}

func TestChassisFaults(t *testing.T) {
	t.Parallel()
	for status, want := range map[string]drivers.HealthReport{
		"\x61":         {Overall: drivers.HealthOK},
		"\x01\x1f\x03": {Overall: drivers.HealthOK}, // past power events, an open lid and a locked panel
		"\x01\x00\x04": {Overall: drivers.HealthWarning, Evidence: "the chassis status shows a drive fault"},
		"\x08\x00\x08": {
			Overall: drivers.HealthCritical, Evidence: "the chassis status shows a main power fault and a cooling or fan fault",
		},
	} {
		assert.Equal(t, want, healthIn([]byte(status)), "%x", status)
	}
}
