package drivers

import (
	"context"
	"time"
)

// MaxLogEntries is how many of a log's newest entries are read.
const MaxLogEntries = 50

// LogReader reads what a BMC has logged about its hardware.
type LogReader interface {
	// HardwareLogs makes a bounded number of requests, and changes nothing. It leaves out audit logs, dumps and the
	// BMC's own journal, and fails with ErrUnsupported if there is no other log. If one log fails, it returns the others
	// with the error.
	HardwareLogs(ctx context.Context) ([]Log, error)
}

// Log is the end of one log.
type Log struct {
	// Name is unique within one answer, such as "SEL".
	Name string
	// Entries are oldest first, in the BMC's order and not by their times.
	Entries []LogEntry
	// Truncated means that the log also has older entries.
	Truncated bool
}

// LogEntry is one event. Its texts are single printable lines without secrets.
type LogEntry struct {
	// Key is the same each time the entry is read, and differs from that of another entry with a reused ID.
	Key uint64
	ID  string
	// Time is by the BMC's clock, which is often wrong. It is zero if the BMC gives none.
	Time time.Time
	// Severity is empty if the BMC gives none.
	Severity Health
	Message  string
}
