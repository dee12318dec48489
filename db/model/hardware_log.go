package model

import (
	"encoding/json"
	"slices"
	"time"
)

// HardwareLog is what is kept of a BMC's logs. It is the content of FactHardwareLog.
type HardwareLog struct {
	// Seen has the end of each log as it was last read.
	Seen []SeenLog `json:"seen,omitempty"`
	// ReadAt is the time of the last read that worked. Error is why a later one did not.
	ReadAt time.Time `json:"read_at,omitzero"`
	Error  string    `json:"error,omitempty"`
	// Examined means that the log has been read for a failure or for bad health, and not just to learn what is old.
	Examined bool `json:"examined,omitempty"`
	// Entries were logged after the read at Since, unless they say that they may be old. Earlier were found before that.
	// Both are oldest first.
	Since   time.Time  `json:"since,omitzero"`
	Entries []LogEntry `json:"entries,omitempty"`
	Earlier []LogEntry `json:"earlier,omitempty"`
	// Incomplete means that the BMC has more new entries than Entries.
	Incomplete bool `json:"incomplete,omitempty"`
}

// SeenLog names the entries of one log that are not new any more.
type SeenLog struct {
	Name string   `json:"name"`
	Keys []uint64 `json:"keys,omitempty"`
	// Truncated means that the log had older entries too.
	Truncated bool `json:"truncated,omitempty"`
}

// LogEntry is one event in a BMC's log.
type LogEntry struct {
	Log string `json:"log"`
	ID  string `json:"id,omitempty"`
	// Time is by the BMC's clock, and FoundAt by ours.
	Time     time.Time `json:"bmc_time,omitzero"`
	FoundAt  time.Time `json:"found_at"`
	Severity string    `json:"severity,omitempty"`
	Message  string    `json:"message"`
	// MayBeOld means that the entry is not known to be new.
	MayBeOld bool `json:"may_be_old,omitempty"`
}

// DecodeHardwareLog takes damaged content for none, so that the next read replaces it.
func DecodeHardwareLog(content json.RawMessage) (log HardwareLog) {
	if json.Unmarshal(content, &log) != nil {
		return HardwareLog{}
	}
	return log
}

// MostTelling returns at most limit entries, in their order. The mildest go first, and of those the oldest.
func MostTelling(entries []LogEntry, limit int) []LogEntry {
	kept := slices.Clone(entries)
	for rank := 0; len(kept) > limit; rank++ {
		surplus := len(kept) - limit
		kept = slices.DeleteFunc(kept, func(entry LogEntry) bool {
			drop := surplus > 0 && HealthRank(entry.Severity) == rank
			if drop {
				surplus--
			}
			return drop
		})
	}
	return kept
}
