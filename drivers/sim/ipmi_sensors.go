package sim

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/types"
)

const (
	sdrVersion = 0x51
	// sdrChunk is the most that one answer has of a record, as on BMCs with small buffers.
	sdrChunk       = 32
	maxIPMISensors = 255
	sensorNameSize = 16
	dcmiGroup      = 0xdc
)

// ipmiSensorKinds has each kind's codes. A reading is its raw byte times factor times ten to the exponent.
var ipmiSensorKinds = map[SensorKind]struct {
	sensorType, entity, unit, factor byte
	exponent                         int
}{
	Temperature: {0x01, 0x07, 1, 1, 0},
	Fan:         {0x04, 0x1d, 18, 100, 0},
	Voltage:     {0x02, 0x07, 4, 1, -1},
	PowerMeter:  {0x03, 0x07, 6, 14, 0},
	PowerSupply: {sensorType: 0x08, entity: 0x0a},
}

func (b *ipmiBMC) registerSensors(commands *handlers.Registry) {
	m := b.machine
	b.register(commands, types.CommandGetSDRRepoInfo, false, m.sdrInfo)
	b.register(commands, types.CommandReserveSDRRepo, false, func([]byte) ([]byte, types.CompletionCode) {
		return []byte{1, 0}, types.CodeOK
	})
	b.register(commands, types.CommandGetSDR, false, m.readSDR)
	b.register(commands, types.CommandGetSensorReading, false, m.sensorReading)
	b.register(commands, types.CommandGetDCMIPowerReading, false, m.dcmiPower)
}

func (m *Machine) ipmiSensors() []Sensor {
	sensors := m.currentSensors()
	return sensors[:min(len(sensors), maxIPMISensors)]
}

// sdrInfo gives a checksum as the time of the last addition, so that it changes when the records do.
func (m *Machine) sdrInfo([]byte) ([]byte, types.CompletionCode) {
	const hasReservations = 0x02
	sensors, sum := m.ipmiSensors(), crc32.NewIEEE()
	for number, sensor := range sensors {
		_, _ = sum.Write(sensorRecord(number, sensor))
	}
	return append(sum.Sum([]byte{sdrVersion, byte(len(sensors)), 0, 0, 0}), 0, 0, 0, 0, hasReservations), types.CodeOK
}

// sensorRecord is a full record for a sensor with thresholds, and a compact one for a supply. Its id is its number.
func sensorRecord(number int, sensor Sensor) []byte {
	kind, name := ipmiSensorKinds[sensor.Kind], sensor.Name[:min(len(sensor.Name), sensorNameSize)]
	record := make([]byte, 47)
	copy(record, []byte{byte(number), 0, sdrVersion, 1, 0, 0x20, 0, byte(number), kind.entity, 1, 0x7f, 0x40})
	record[12], record[13], record[21] = kind.sensorType, 0x01, kind.unit
	record[24], record[29] = kind.factor, byte(kind.exponent)<<4
	if sensor.Kind == PowerSupply {
		record = record[:31]
		record[3], record[13], record[18], record[20] = 2, 0x6f, 0x0f, 0xc0
	}
	record = append(append(record, 0xc0|byte(len(name))), name...)
	record[4] = byte(len(record) - 5)
	return record
}

func (m *Machine) readSDR(request []byte) ([]byte, types.CompletionCode) {
	if len(request) != 6 {
		return nil, types.CodeRequestDataTruncated
	}
	sensors, id := m.ipmiSensors(), int(binary.LittleEndian.Uint16(request[2:]))
	if id >= len(sensors) {
		return nil, 0xcb // No such record.
	}
	record, next := sensorRecord(id, sensors[id]), uint16(id+1)
	if id == len(sensors)-1 {
		next = 0xffff
	}
	record = record[min(int(request[4]), len(record)):]
	if record = record[:min(int(request[5]), len(record))]; len(record) > sdrChunk {
		return nil, 0xca // Cannot return that many bytes.
	}
	return append(binary.LittleEndian.AppendUint16(nil, next), record...), types.CodeOK
}

func (m *Machine) sensorReading(request []byte) ([]byte, types.CompletionCode) {
	const scanning, unavailable = 0xc0, 0x20
	sensors := m.ipmiSensors()
	if len(request) != 1 || int(request[0]) >= len(sensors) {
		return nil, 0xcb // No such sensor.
	}
	sensor := sensors[request[0]]
	switch kind := ipmiSensorKinds[sensor.Kind]; {
	case !m.hasReading(sensor):
		return []byte{0, scanning | unavailable, 0}, types.CodeOK
	case sensor.Kind == PowerSupply: // Present, and about to fail or failed.
		return []byte{0, scanning, 1 | map[Health]byte{HealthWarning: 4, HealthCritical: 2}[sensor.Health], 0x80},
			types.CodeOK
	default: // Above the upper non-critical threshold, and the critical one.
		raw := math.Round(sensor.Reading / float64(kind.factor) / math.Pow10(kind.exponent))
		crossed := map[Health]byte{HealthWarning: 0x08, HealthCritical: 0x18}[sensor.Health]
		return []byte{byte(min(max(raw, 0), 255)), scanning, 0xc0 | crossed}, types.CodeOK
	}
}

func (m *Machine) dcmiPower([]byte) ([]byte, types.CompletionCode) {
	const measuring = 0x40
	for _, sensor := range m.currentSensors() {
		if sensor.Kind != PowerMeter {
			continue
		}
		answer := []byte{dcmiGroup}
		for range 4 { // Now, and the least, most and mean.
			answer = binary.LittleEndian.AppendUint16(answer, uint16(sensor.Reading))
		}
		if answer = append(answer, make([]byte, 9)...); m.hasReading(sensor) {
			answer[len(answer)-1] = measuring
		}
		return answer, types.CodeOK
	}
	return nil, 0xc1 // No such command.
}
