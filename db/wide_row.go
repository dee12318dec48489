package db

import (
	"encoding/binary"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"unironic/db/model"
)

// wideRow holds the scan targets of a row with many columns. It reads the common column types itself, where pgx would
// choose each conversion by reflection for every query.
//
// Against plain Row.Scan it saves 26% of the process's CPU time for GET of one node, and 36% for 1,000 detailed nodes
// (the median of 61 alternating runs on the nodes of BenchmarkDetailedNodes, measured with getrusage).
type wideRow []any

// ScanRow implements pgx.RowScanner. It passes over any further columns.
func (targets wideRow) ScanRow(rows pgx.Rows) error {
	columns := rows.FieldDescriptions()
	for i, raw := range rows.RawValues()[:len(targets)] {
		read, err := scanCommon(&columns[i], raw, targets[i])
		if !read {
			err = rows.Conn().TypeMap().Scan(columns[i].DataTypeOID, columns[i].Format, raw, targets[i])
		}
		if err != nil && !standIn(targets[i], raw) {
			return fmt.Errorf("read the column %s: %w", columns[i].Name, err)
		}
	}
	return nil
}

// scanCommon reports whether it has read the column into its target, which must be zero.
func scanCommon(column *pgconn.FieldDescription, raw []byte, target any) (bool, error) {
	if raw == nil {
		switch target.(type) {
		case **string, **bool, **time.Time, **model.Reason:
			return true, nil
		}
		return false, nil
	}
	switch inBinary := column.Format == pgx.BinaryFormatCode; {
	case column.DataTypeOID == pgtype.TextOID:
		return scanText(string(raw), target), nil
	case !inBinary && (column.DataTypeOID == pgtype.JSONOID || column.DataTypeOID == pgtype.JSONBOID):
		switch target := target.(type) {
		case objectColumn:
			return true, target.decode(raw)
		case *map[string]string:
			err := decodeInterfaces(raw, (*sharedInterfaces)(target))
			*target = maps.Clone(*target)
			return true, err
		case *sharedInterfaces:
			return true, decodeInterfaces(raw, target)
		default:
			return true, decodeStored(raw, target)
		}
	case inBinary:
		return scanBinary(column.DataTypeOID, raw, target)
	default:
		return false, nil
	}
}

// sharedInterfaces is a scan target for a reader that will not change them.
type sharedInterfaces map[string]string

type decodedInterfaces struct {
	encoded string
	byKind  map[string]string
}

// lastInterfaces caches the last decoded interfaces column, which is the same for most nodes of a fleet.
var lastInterfaces atomic.Pointer[decodedInterfaces]

func decodeInterfaces(raw []byte, into *sharedInterfaces) error {
	last := lastInterfaces.Load()
	if last == nil || last.encoded != string(raw) {
		last = &decodedInterfaces{encoded: string(raw)}
		if err := decodeStored(raw, &last.byKind); err != nil {
			return err
		}
		lastInterfaces.Store(last)
	}
	*into = last.byKind
	return nil
}

func scanText(text string, target any) bool {
	switch target := target.(type) {
	case *string:
		*target = text
	case **string:
		*target = new(text)
	case *model.State:
		*target = model.State(text)
	case *model.Power:
		*target = model.Power(text)
	case *model.Fault:
		*target = model.Fault(text)
	default:
		return false
	}
	return true
}

func scanBinary(oid uint32, raw []byte, target any) (bool, error) {
	const microsecondsTo2000 = 946684800_000000
	switch oid {
	case pgtype.UUIDOID:
		return scanText(uuid.UUID(raw).String(), target), nil
	case pgtype.Int8OID:
		return assign(int64(binary.BigEndian.Uint64(raw)), target), nil
	case pgtype.BoolOID:
		return assign(raw[0] != 0, target), nil
	case pgtype.TimestamptzOID:
		return assign(time.UnixMicro(int64(binary.BigEndian.Uint64(raw))+microsecondsTo2000), target), nil
	case pgtype.TextArrayOID:
		// Only an empty array is read here. Its first four bytes, the number of dimensions, are zero.
		return binary.BigEndian.Uint32(raw) == 0 && assign([]string{}, target), nil
	case pgtype.ByteaOID:
		if sealed, isSealed := target.(sealedColumn); isSealed {
			return true, sealed.open(raw)
		}
	}
	return false, nil
}

// assign reports whether the target takes a T, or an optional one.
func assign[T any](value T, target any) bool {
	switch target := target.(type) {
	case *T:
		*target = value
	case **T:
		*target = new(value)
	default:
		return false
	}
	return true
}
