package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/db/model"
)

// Health is a BMC's bad verdict on its machine.
type Health struct {
	Level string    `json:"level"`
	Since time.Time `json:"since"`
	// Text quotes the entry, if there is one.
	Text  string          `json:"text"`
	Entry *model.LogEntry `json:"entry,omitempty"`
}

// HardwareLog is what the BMC had logged when a plan last failed or the health last worsened.
type HardwareLog struct {
	// Note says what the entries are, or why there are none.
	Note string `json:"note"`
	// Pending means that the log is yet to be read, or will be read again.
	Pending bool `json:"pending,omitempty"`
	// Error is why the last read failed.
	Error  string    `json:"error,omitempty"`
	ReadAt time.Time `json:"read_at,omitzero"`
	// Entries and Earlier are oldest first. Earlier were new at an earlier read.
	Entries []model.LogEntry `json:"entries,omitempty"`
	Earlier []model.LogEntry `json:"earlier,omitempty"`
}

func healthProblem(notes model.HealthNotes) Problem {
	if notes.Level == model.HealthCritical {
		return healthCritical
	}
	return healthWarning
}

// describeHealth is empty for a healthy machine.
func describeHealth(notes model.HealthNotes) string {
	if notes.Level == "" {
		return ""
	}
	text := fmt.Sprintf("The BMC reports %s: %s.", notes.Level, notes.Evidence)
	switch entry := notes.Entry; {
	case entry.Message == "":
		return text
	case entry.MayBeOld:
		return text + " The last fault in its log, which may be an older one: " + entry.Message
	default:
		return text + " Its log says: " + entry.Message
	}
}

func healthOf(notes model.HealthNotes) *Health {
	if notes.Level == "" {
		return nil
	}
	health := &Health{Level: notes.Level, Since: notes.Since, Text: describeHealth(notes)}
	if notes.Entry.Message != "" {
		health.Entry = &notes.Entry
	}
	return health
}

func hardwareLogOf(d *model.NodeDetails) *HardwareLog {
	kept, request := d.HardwareLog, d.Node.Learned.LogRequest
	if !kept.Examined && !request.Due() {
		return nil
	}
	log := &HardwareLog{Pending: request.Due(), ReadAt: kept.ReadAt, Entries: kept.Entries, Earlier: kept.Earlier}
	if !request.Untried() {
		log.Note, log.Error = describeLog(kept, request.Due()), kept.Error
		return log
	}
	if request.AfterFailure { // What is kept is of an earlier failure.
		log.Entries, log.Earlier = nil, slices.Concat(kept.Earlier, kept.Entries)
	}
	switch {
	case d.Node.Maintenance && d.Node.Fault == model.NoFault:
		log.Note = "It will be read when the maintenance is lifted."
	case d.Status.HasPlan:
		log.Note = "It will be read when the present work has ended."
	case d.Node.State == model.Enroll:
		log.Note = "It will be read when the node has been made manageable."
	case d.Status.PollFailures > 0:
		log.Note = "It will be read when the BMC answers again."
	default:
		log.Note = "It is being read."
	}
	return log
}

func describeLog(kept model.HardwareLog, again bool) string {
	since := "the read at " + kept.Since.UTC().Format(time.DateTime+" MST")
	unread := "It could not be read"
	if len(kept.Entries) > 0 {
		unread += " in full"
	}
	switch {
	case kept.Error != "" && again:
		return unread + ", and will be tried again: " + strings.TrimRight(kept.Error, ". ") + "."
	case kept.Error != "":
		return unread + ": " + strings.TrimRight(kept.Error, ". ") + "."
	case kept.Since.IsZero() && len(kept.Entries) == 0:
		return "It is empty."
	case kept.Since.IsZero():
		return "It had not been read before, so its last entries may be old and unrelated."
	case len(kept.Entries) == 0:
		return "Nothing is new since " + since + "."
	case kept.Incomplete:
		return "New since " + since + ", with more on the BMC:"
	default:
		return "New since " + since + ":"
	}
}
