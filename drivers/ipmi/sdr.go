package ipmi

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/bougou/go-ipmi/pkg/types"
	"golang.org/x/text/encoding/charmap"

	"unironic/drivers"
)

// An SDR (sensor data record) describes one sensor: its name, its owner, and how to convert its readings.

const (
	sdrHeader  = 5
	lastSDR    = 0xffff
	maxSDRs    = 2048
	longestSDR = 64
	// A BMC that cannot send a record whole is asked for halves, down to smallestSDRChunk.
	bridgedSDRChunk, smallestSDRChunk = 16, 4
	// Each client's reservation cancels the one before.
	maxReservations = 16
	// sdrCacheTime is for BMCs whose time stamps stand still when a firmware update changes the records.
	sdrCacheTime = 24 * time.Hour

	codeReservationLost types.CompletionCode = 0xc5
	codeNoSuchRecord    types.CompletionCode = 0xcb
)

// codesTooLong are the ways in which BMCs refuse to send that many bytes.
var codesTooLong = []types.CompletionCode{0xc7, 0xc8, 0xca, 0xff}

// sdrSource has the commands for one of the two places that keep records.
type sdrSource struct {
	info, reserve, get types.Command
	// freeSpace is where the answer to info has two bytes that may change while the records do not, or 0.
	freeSpace int
}

// sdrSources are tried in order. A blade's controller may have only the records of its own sensors.
var sdrSources = []sdrSource{
	{types.CommandGetSDRRepoInfo, types.CommandReserveSDRRepo, types.CommandGetSDR, 3},
	{types.CommandGetDeviceSDRInfo, types.CommandReserveDeviceSDRRepo, types.CommandGetDeviceSDR, 0},
}

// sdrCache is a BMC's sensor records, which take two or more requests each to read.
type sdrCache struct {
	Machine string    `json:"machine"`
	Version []byte    `json:"version"`
	ReadAt  time.Time `json:"read_at"`
	Records [][]byte  `json:"records"`
}

// sensorRecords returns the records of the sensors that can be read, and a new cache unless the one given was good.
func (s *session) sensorRecords(ctx context.Context, cached string) (records []sensorRecord, fresh string, err error) {
	source, version, err := s.findSDRs(ctx)
	if err != nil || version == nil {
		return nil, "", err
	}
	var cache sdrCache
	if json.Unmarshal([]byte(cached), &cache) != nil || cache.Machine != s.config.MachineIdentity() ||
		!bytes.Equal(cache.Version, version) || time.Since(cache.ReadAt).Abs() > sdrCacheTime {
		cache = sdrCache{Machine: s.config.MachineIdentity(), Version: version, ReadAt: time.Now()}
		reader := sdrReader{session: s, source: source, chunk: longestSDR}
		if len(s.config.route) > 0 {
			reader.chunk = bridgedSDRChunk
		}
		if cache.Records, err = reader.all(ctx); err != nil {
			return nil, "", err
		}
		// A BMC that is starting may have no records yet.
		if len(cache.Records) > 0 {
			encoded, _ := json.Marshal(cache) // Its types always encode.
			fresh = string(encoded)
		}
	}
	for _, raw := range cache.Records {
		if record, ok := parseSensorRecord(raw); ok {
			records = append(records, record)
		}
	}
	return records, fresh, nil
}

// findSDRs returns a version that changes with the records. It is nil if the BMC keeps none.
func (s *session) findSDRs(ctx context.Context) (sdrSource, []byte, error) {
	for _, source := range sdrSources {
		info, err := s.ask(ctx, source.info, 0)
		switch {
		case err != nil && !declined(err):
			return source, nil, err
		case len(info) == 0:
			continue
		case source.freeSpace > 0 && len(info) >= source.freeSpace+2:
			info = slices.Delete(info, source.freeSpace, source.freeSpace+2)
		}
		return source, info, nil
	}
	return sdrSource{}, nil, nil
}

// sdrReader walks the chain of records.
type sdrReader struct {
	*session
	source       sdrSource
	chunk        int
	reservation  [2]byte
	reservations int
}

func (r *sdrReader) all(ctx context.Context) (records [][]byte, err error) {
	if err := r.reserve(ctx); err != nil {
		return nil, err
	}
	seen := map[uint16]bool{lastSDR: true}
	for id := uint16(0); !seen[id]; {
		if seen[id] = true; len(seen) > maxSDRs+1 {
			return nil, fmt.Errorf("%w: the BMC has more than %d sensor records", drivers.ErrUnsupported, maxSDRs)
		}
		var record []byte
		record, id, err = r.record(ctx, id)
		switch {
		case completionCode(err) == codeNoSuchRecord:
			return records, nil
		case err != nil:
			return nil, err
		case record != nil:
			records = append(records, record)
		}
	}
	return records, nil
}

func (r *sdrReader) reserve(ctx context.Context) error {
	if r.reservations++; r.reservations > maxReservations {
		return fmt.Errorf("%w: another client keeps reserving the sensor records", drivers.ErrBusy)
	}
	id, err := r.ask(ctx, r.source.reserve, len(r.reservation))
	if declined(err) { // Reservations are optional.
		return nil
	}
	copy(r.reservation[:], id)
	return err
}

// record returns nil for a record that describes no sensor with a reading.
func (r *sdrReader) record(ctx context.Context, id uint16) (record []byte, next uint16, err error) {
	for length := sdrHeader; len(record) < length; {
		size := min(length-len(record), r.chunk)
		got, err := r.ask(ctx, r.source.get, 3,
			r.reservation[0], r.reservation[1], byte(id), byte(id>>8), byte(len(record)), byte(size))
		switch code := completionCode(err); {
		case code == codeReservationLost:
			if err := r.reserve(ctx); err != nil {
				return nil, 0, err
			}
			continue
		case r.chunk > smallestSDRChunk && size > smallestSDRChunk &&
			(slices.Contains(codesTooLong, code) || (errors.Is(err, errNoAnswer) && size > bridgedSDRChunk)):
			r.chunk /= 2
			continue
		case err != nil:
			return nil, 0, err
		}
		next, record = binary.LittleEndian.Uint16(got), append(record, got[2:min(len(got), 2+size)]...)
		if len(record) < sdrHeader {
			continue
		}
		if kind := types.SDRRecordType(record[3]); kind != types.SDRRecordTypeFullSensor &&
			kind != types.SDRRecordTypeCompactSensor {
			return nil, next, nil
		}
		length = min(sdrHeader+int(record[4]), longestSDR)
	}
	return record, next, nil
}

// sensorRecord is what full and compact records have in common.
type sensorRecord struct {
	name                        string
	owner, channel, lun, number byte
	entity, instance            byte
	kind                        types.SensorType
	readingType                 types.EventReadingType
	// full is nil for a compact record, whose sensor has no analog reading.
	full *types.SDRFull
}

func parseSensorRecord(raw []byte) (record sensorRecord, ok bool) {
	const fullName, compactName, sixBitText, nameLength = 47, 31, 2, 0x1f
	// The padding serves a record whose name is shorter than it claims, which the library would refuse.
	padded := slices.Concat(raw, make([]byte, longestSDR))
	parsed, err := types.ParseSDR(padded, 0)
	nameAt := compactName
	switch {
	case err != nil || (parsed.Full == nil && parsed.Compact == nil):
		return record, false
	case parsed.Full != nil:
		nameAt = fullName
	}
	if len(raw) <= nameAt {
		return record, false
	}
	format := types.TypeLength(raw[nameAt] &^ 0x20)
	name := padded[nameAt+1:][:format&nameLength]
	if format.TypeCode() == sixBitText {
		name, _ = format.Chars(name) // The length is the format's own.
	}
	if name, _, _ = bytes.Cut(name, []byte{0}); !utf8.Valid(name) {
		name, _ = charmap.ISO8859_1.NewDecoder().Bytes(name) // Every byte is a letter in Latin-1.
	}
	return sensorRecord{
		name: string(name), owner: raw[5], channel: raw[6] >> 4, lun: raw[6] & 3, number: raw[7],
		entity: raw[8], instance: raw[9] & 0x7f,
		kind: types.SensorType(raw[12]), readingType: types.EventReadingType(raw[13]), full: parsed.Full,
	}, true
}
