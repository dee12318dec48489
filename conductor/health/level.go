package health

import (
	"cmp"
	"fmt"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	// changesTold is how many changes go into the history before the level counts as flapping.
	changesTold = 10
	settleTime  = time.Hour
)

// Event is a change for the history.
type Event struct {
	Code, Text string
	Severity   model.Severity
}

// IsNews reports whether Note would change anything.
func IsNews(notes model.HealthNotes, report drivers.HealthReport, now time.Time) bool {
	return levelOf(report) != notes.Level || report.Evidence != notes.Evidence || hasSettled(notes, now)
}

func levelOf(report drivers.HealthReport) string {
	if report.Overall.Rank() == 0 {
		return ""
	}
	return string(report.Overall)
}

func hasSettled(notes model.HealthNotes, now time.Time) bool {
	return notes.Changes > changesTold && now.Sub(notes.Since) >= settleTime
}

// Note stores a report, and asks for the log if that may explain it. The event is nil if there is nothing to tell.
func Note(learned *model.Learned, report drivers.HealthReport, now time.Time) *Event {
	notes, level := &learned.Health, levelOf(report)
	was, settled := notes.Level, hasSettled(*notes, now)
	if now.Sub(notes.Since) >= settleTime {
		notes.Changes, notes.Worst = 0, was
	}
	notes.Evidence = report.Evidence
	if level == was {
		if !settled {
			return nil
		}
		reconsider(learned)
		return describe("has settled at "+cmp.Or(level, "OK"), *notes)
	}
	notes.Level, notes.Since, notes.Changes = level, now.UTC().Truncate(time.Microsecond), notes.Changes+1
	isWorst := model.HealthRank(level) > model.HealthRank(notes.Worst)
	if isWorst {
		notes.Worst = level
	}
	if notes.Changes > changesTold+1 && !isWorst {
		return nil
	}
	reconsider(learned)
	change := fmt.Sprintf("changed from %s to %s", cmp.Or(was, "OK"), cmp.Or(string(report.Overall), "unknown"))
	if was == "" {
		change = "changed to " + level
	}
	event := describe(change, *notes)
	if notes.Changes == changesTold+1 {
		event.Code, event.Severity = "health_flapping", model.Warning
		event.Text += " It keeps changing, so the next event comes when it has held for an hour, or is worse than before."
	}
	return event
}

// reconsider asks which entry explains a new level. A level that flaps keeps its entry, since the log is left alone then.
func reconsider(learned *model.Learned) {
	switch notes := &learned.Health; {
	case notes.Level != "":
		learned.LogRequest.ForHealth, learned.LogRequest.Tries = true, 0
		notes.Entry.MayBeOld = notes.Entry.Message != ""
	case notes.Changes <= changesTold:
		notes.Entry = model.LogEntry{}
	}
}

// describe begins as Ironic's event does.
func describe(change string, notes model.HealthNotes) *Event {
	text := "Node health status " + change
	if notes.Level == "" {
		return &Event{"health_recovered", text + ".", model.Info}
	}
	code := "health_warning"
	if notes.Level == model.HealthCritical {
		code = "health_critical"
	}
	return &Event{code, text + ": " + notes.Evidence + ".", model.Warning}
}
