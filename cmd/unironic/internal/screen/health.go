package screen

import (
	"fmt"
	"strings"
	"time"

	"unironic/conductor/explain"
	"unironic/db/model"
)

const logEntriesShown = 6

// hardware shows the log only while something is wrong. A failure without bad health does not point at the hardware,
// so then a log with nothing to add is left out.
func (p *page) hardware(e explain.Explanation) {
	if e.HealthReport != nil {
		p.row("Health", alarm, e.HealthReport.Text)
		p.row("", faint, "since "+p.moment(e.HealthReport.Since))
	}
	log := e.HardwareLog
	if log == nil {
		return
	}
	addsNothing := len(log.Entries)+len(log.Earlier) == 0 && log.Error == "" && !log.Pending
	if e.HealthReport == nil && (e.LastError == "" || addsNothing) {
		return
	}
	if silent := e.Problem == model.ProblemNoAnswer || e.Fault == model.PowerFailure; silent && len(log.Entries) == 0 {
		return // That the log cannot be read either is no news.
	}
	p.row("BMC's log", plain, log.Note)
	shown := model.MostTelling(log.Entries, logEntriesShown)
	for _, entry := range shown {
		p.wrapped(strings.Repeat(" ", labelWidth)+"- ", plain, describeEntry(entry))
	}
	if more := len(log.Entries) - len(shown) + len(log.Earlier); more > 0 {
		p.row("", faint, fmt.Sprintf("--json has %d more, from this read or earlier ones", more))
	}
}

func describeEntry(entry model.LogEntry) string {
	text, source := entry.Message, strings.TrimSpace(entry.Log+" "+entry.ID)
	if model.HealthRank(entry.Severity) > 0 {
		text = entry.Severity + ": " + text
	}
	if !entry.Time.IsZero() {
		source += ", " + entry.Time.UTC().Format(time.DateTime) + " by the BMC's clock"
	}
	if entry.MayBeOld {
		source += ", may be old"
	}
	return text + " (" + source + ")"
}
