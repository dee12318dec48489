package model

import (
	"slices"
	"time"
)

// The levels of bad health, in Redfish's words.
const (
	HealthWarning  = "Warning"
	HealthCritical = "Critical"
)

// HealthRank rises with the gravity of a level or of a log entry's severity. It is zero for all but the two above.
func HealthRank(level string) int {
	return slices.Index([]string{HealthWarning, HealthCritical}, level) + 1
}

// EventMonitoring is Ironic's type for a history event about a machine's health.
const EventMonitoring = "monitoring"

// HealthNotes are what the BMC says of the machine and its parts. Node.Health has only what Ironic shows.
type HealthNotes struct {
	// Level is HealthWarning, HealthCritical or empty. Since is when it last changed.
	Level string    `json:"level,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Evidence is what the BMC shows, such as "the system's HealthRollup is Critical".
	Evidence string `json:"evidence,omitempty"`
	// Entry is the log entry that explains the level best, if its Message is set.
	Entry LogEntry `json:"entry,omitzero"`
	// Changes counts those since the level last held for long, and Worst is the gravest level among them.
	Changes int    `json:"changes,omitempty"`
	Worst   string `json:"worst,omitempty"`
}

// LogRequest says why the hardware log is to be read. It is zero if it is not.
type LogRequest struct {
	AfterFailure bool `json:"after_failure,omitempty"`
	ForHealth    bool `json:"for_health,omitempty"`
	// Tries counts the reads that did not settle it.
	Tries int `json:"tries,omitempty"`
}

// Due reports whether there is a request.
func (r LogRequest) Due() bool { return r.AfterFailure || r.ForHealth }

// Untried reports whether the request is to be served at once. Later tries wait for a poll.
func (r LogRequest) Untried() bool { return r.Due() && r.Tries == 0 }
