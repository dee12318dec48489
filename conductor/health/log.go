package health

import (
	"slices"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	keptNew, keptEarlier = 50, 20
	// keptOfFirstRead is small, since those entries may be years old.
	keptOfFirstRead = 5
	keptLogs        = 6

	maxTries = 3
	// healthTries allows for a BMC that logs a fault a little after it has changed its verdict.
	healthTries  = 2
	firstTimeout = 30 * time.Second
	// BaselineTimeout is short, since a client waits for the verification.
	BaselineTimeout = 10 * time.Second
)

// ReadTimeout doubles with each try.
func ReadTimeout(request model.LogRequest) time.Duration {
	return firstTimeout << min(max(request.Tries, 0), maxTries-1)
}

// NoteFailure asks for the log after a plan's failure, unless the BMC must be left alone.
func NoteFailure(learned *model.Learned, operation model.Operation, problem model.Problem) {
	switch {
	case problem == model.ProblemCredentials, problem == model.ProblemSameMachine:
		learned.LogRequest = model.LogRequest{}
	case operation != model.OpVerify: // That leaves the node in enroll, where it is not polled.
		learned.LogRequest.AfterFailure, learned.LogRequest.Tries = true, 0
	}
}

// Baseline takes all entries for old.
func Baseline(kept *model.HardwareLog, logs []drivers.Log, now time.Time) {
	for _, log := range logs {
		remember(kept, log)
	}
	kept.ReadAt = now
}

// Read is the outcome of a node's request for its log.
type Read struct {
	Logs []drivers.Log
	Err  error
	At   time.Time
}

// Keep adds a read's new entries to what is kept. It returns the request that is left, and the entry that explains the
// node's health, if any.
func (r Read) Keep(kept *model.HardwareLog, node *model.Node) (left model.LogRequest, explaining model.LogEntry) {
	request := node.Learned.LogRequest
	request.Tries++
	// A standing failure's entries stay in view when the log is read again for the health.
	if request.AfterFailure || !kept.Examined || node.LastError == "" && request.Tries == 1 {
		kept.Earlier = lastOf(append(kept.Earlier, kept.Entries...), keptEarlier)
		kept.Entries, kept.Since, kept.Incomplete = nil, kept.ReadAt, false
	}
	kept.Examined = true
	if r.Err != nil {
		kept.Error = r.Err.Error()
		if drivers.Retryable(r.Err) && request.Tries < maxTries {
			return request, node.Learned.Health.Entry
		}
		return model.LogRequest{}, node.Learned.Health.Entry
	}

	var old, found []model.LogEntry
	for _, log := range r.Logs {
		seen, unseen, gap := r.split(kept, log)
		old, found, kept.Incomplete = append(old, seen...), append(found, unseen...), kept.Incomplete || gap
		remember(kept, log)
	}
	all := append(kept.Entries, found...)
	kept.Entries, kept.Incomplete = model.MostTelling(all, keptNew), kept.Incomplete || len(all) > keptNew
	kept.ReadAt, kept.Error = r.At, ""

	notes := node.Learned.Health
	if !request.ForHealth || notes.Level == "" {
		return model.LogRequest{}, notes.Entry
	}
	if explaining = explanation(found, notes.Level, true); explaining.Message != "" {
		return model.LogRequest{}, explaining
	}
	if request.Tries < healthTries {
		left = model.LogRequest{ForHealth: true, Tries: request.Tries}
	}
	return left, explanation(old, notes.Level, false)
}

// split sorts a log's entries into old and new. With gap, more new ones lie before those that were read.
func (r Read) split(kept *model.HardwareLog, log drivers.Log) (old, found []model.LogEntry, gap bool) {
	var seen model.SeenLog
	i := slices.IndexFunc(kept.Seen, func(seen model.SeenLog) bool { return seen.Name == log.Name })
	if i >= 0 {
		seen = kept.Seen[i]
	}
	isSeen := func(entry drivers.LogEntry) bool { return slices.Contains(seen.Keys, entry.Key) }
	firstRead, firstSeen := i < 0, slices.IndexFunc(log.Entries, isSeen)
	for place, entry := range log.Entries {
		// When entries are deleted, older ones come into view.
		isOld := isSeen(entry) || seen.Truncated && place < firstSeen
		stored := model.LogEntry{
			Log: log.Name, ID: entry.ID, Time: entry.Time, FoundAt: r.At, Severity: string(entry.Severity),
			Message: entry.Message, MayBeOld: isOld || firstRead,
		}
		if isOld || firstRead && place < len(log.Entries)-keptOfFirstRead {
			old = append(old, stored)
		} else {
			found = append(found, stored)
		}
	}
	return old, found, !firstRead && log.Truncated && firstSeen < 0
}

// remember keeps what it knew of a log that is empty now, as it may be for a while after the BMC has restarted.
func remember(kept *model.HardwareLog, log drivers.Log) {
	seen := model.SeenLog{Name: log.Name, Truncated: log.Truncated}
	for _, entry := range log.Entries {
		seen.Keys = append(seen.Keys, entry.Key)
	}
	if i := slices.IndexFunc(kept.Seen, func(seen model.SeenLog) bool { return seen.Name == log.Name }); i >= 0 {
		if len(seen.Keys) == 0 {
			seen = kept.Seen[i]
		}
		kept.Seen = slices.Delete(kept.Seen, i, i+1)
	}
	kept.Seen = lastOf(append(kept.Seen, seen), keptLogs)
}

// explanation returns the last entry of the level, or else of the other. With ungraded, one without a severity will do.
func explanation(entries []model.LogEntry, level string, ungraded bool) model.LogEntry {
	for _, fits := range []func(severity string) bool{
		func(severity string) bool { return severity == level },
		func(severity string) bool { return model.HealthRank(severity) > 0 },
		func(severity string) bool { return severity == "" && ungraded },
	} {
		for _, entry := range slices.Backward(entries) {
			if fits(entry.Severity) {
				return entry
			}
		}
	}
	return model.LogEntry{}
}

func lastOf[T any](list []T, count int) []T { return list[max(0, len(list)-count):] }
