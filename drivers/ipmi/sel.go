package ipmi

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	// These ids stand for the ends of the log. selLast is also what follows the last record.
	selFirst, selLast = 0x0000, 0xffff
	selRecordSize     = 16
	wholeRecord       = 0xff
	// maxSELRequests is for a BMC whose ids cannot be guessed. Most need one request for each entry that is kept.
	maxSELRequests = 1100

	codeErasing             types.CompletionCode = 0x81
	codeReservationCanceled types.CompletionCode = 0xc5
	codeNotPresent          types.CompletionCode = 0xcb
)

var (
	errNoRecord  = errors.New("no such record")
	errSELTooFar = errors.New("the log's end was not reached")
)

// selRecord is as the BMC stores it. It starts with its id.
type selRecord [selRecordSize]byte

func (r selRecord) id() int { return int(binary.LittleEndian.Uint16(r[:])) }

type selReader struct {
	*session
	reservation [2]byte
	requests    int
}

// HardwareLogs reads the end of the system event log.
func (m *Machine) HardwareLogs(ctx context.Context) ([]drivers.Log, error) {
	return run(ctx, m, "read the hardware log", func(s *session) ([]drivers.Log, error) {
		info, err := s.ask(ctx, types.CommandGetSELInfo, 3)
		if declined(err) && !errors.Is(err, drivers.ErrUnsupported) &&
			completionCode(err) != types.CodeInsufficientPrivilege && completionCode(err) != codeErasing {
			return nil, fmt.Errorf("%w: %s", drivers.ErrUnsupported, err.Error())
		} else if err != nil {
			return nil, err
		}
		count := int(binary.LittleEndian.Uint16(info[1:]))
		records, err := (&selReader{session: s}).newest(ctx, count)
		if err != nil {
			return nil, err
		}
		log := drivers.Log{Name: "SEL", Truncated: len(records) > 0 && count > len(records)}
		for _, record := range records {
			log.Entries = append(log.Entries, record.entry())
		}
		return []drivers.Log{log}, nil
	})
}

// newest returns the last records. Each names only the next, so in a long log it guesses an id near the end.
func (r *selReader) newest(ctx context.Context, count int) ([]selRecord, error) {
	var starts []int
	var justLast []selRecord
	if count > drivers.MaxLogEntries {
		first, _, err := r.read(ctx, selFirst)
		if err != nil && !errors.Is(err, errNoRecord) {
			return nil, err
		}
		last, _, err := r.read(ctx, selLast)
		if err == nil {
			starts, justLast = idsNearEnd(first.id(), last.id(), count), []selRecord{last}
		} else if !errors.Is(err, errNoRecord) && !declined(err) {
			return nil, err
		}
	}
	for _, start := range append(starts, selFirst) {
		records, err := r.walk(ctx, start)
		switch {
		case errors.Is(err, errSELTooFar) && justLast != nil:
			return justLast, nil
		case err != nil || len(records) > 0:
			return records, err
		}
	}
	return nil, nil // An empty log has no first record.
}

// idsNearEnd guesses the id of the oldest record to keep. Ids mostly rise in even steps: of one, or of a record's size.
// A full log wraps at its own length or at 16 bits, and deleted records leave gaps.
func idsNearEnd(first, last, count int) []int {
	const guessesPerGap = 4
	step := max(1, (last-first)/(count-1))
	var ids []int
	for back := range guessesPerGap {
		id := last - (drivers.MaxLogEntries-1+back)*step
		if id > 0 {
			ids = append(ids, id)
		} else {
			ids = append(ids, id+selLast-1, id+count)
		}
	}
	return slices.DeleteFunc(ids, func(id int) bool { return id <= selFirst || id >= selLast })
}

// walk follows the records from one id to the end, and keeps the last. It returns none if there is no such id.
func (r *selReader) walk(ctx context.Context, id int) ([]selRecord, error) {
	var records []selRecord
	// Some BMCs end with a zero, or name a record again.
	for seen := map[int]bool{selLast: true}; !seen[id]; {
		record, next, err := r.read(ctx, id)
		switch {
		case len(records) == 0 && (errors.Is(err, errNoRecord) || id != selFirst && declined(err)):
			return nil, nil
		case errors.Is(err, errNoRecord):
			return nil, fmt.Errorf("%w: the log changed while it was read", drivers.ErrBusy)
		case err != nil:
			return nil, err
		}
		records = append(records[max(0, len(records)+1-drivers.MaxLogEntries):], record)
		seen[selFirst], seen[id], seen[record.id()], id = true, true, true, next
	}
	return records, nil
}

// read reserves the log only if the BMC insists, since that cancels another client's reservation.
func (r *selReader) read(ctx context.Context, id int) (record selRecord, next int, err error) {
	const maxReservations = 3
	for reservations := 0; ; reservations++ {
		if r.requests++; r.requests > maxSELRequests {
			return record, 0, fmt.Errorf("%w in %d requests", errSELTooFar, maxSELRequests)
		}
		got, err := r.ask(ctx, types.CommandGetSELEntry, 2+selRecordSize,
			r.reservation[0], r.reservation[1], byte(id), byte(id>>8), 0, wholeRecord)
		switch code := completionCode(err); {
		case err == nil:
			return selRecord(got[2:]), int(binary.LittleEndian.Uint16(got)), nil
		case code == codeNotPresent:
			return record, 0, errNoRecord
		case code == codeErasing, code == codeReservationCanceled && reservations == maxReservations:
			return record, 0, fmt.Errorf("%w: %w", drivers.ErrBusy, err)
		case code != codeReservationCanceled:
			return record, 0, err
		}
		if got, err = r.ask(ctx, types.CommandReserveSEL, len(r.reservation)); err != nil {
			return record, 0, err
		}
		r.reservation = [2]byte(got)
	}
}
