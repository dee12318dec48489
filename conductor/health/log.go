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

// Baseline takes all entries for old. If the machine is unhealthy already, it returns the last one that may be why.
func (r Read) Baseline(kept *model.HardwareLog, level string) model.LogEntry {
	var all []model.LogEntry
	for _, log := range r.Logs {
		undated, found, _ := r.split(kept, log)
		all = slices.Concat(all, undated, found)
		remember(kept, log)
	}
	kept.ReadAt = r.At
	if model.HealthRank(level) == 0 {
		return model.LogEntry{}
	}
	return explanation(all, level, false)
}

// Read is what the BMC gave. It may have some logs and an error too.
type Read struct {
	Logs []drivers.Log
	Err  error
	At   time.Time
}

// Keep adds a read's new entries to what is kept. It returns the request that is left, and the entry that explains the
// node's health, if any.
func (r Read) Keep(kept *model.HardwareLog, node *model.Node) (left model.LogRequest, explaining model.LogEntry) {
	request, notes := node.Learned.LogRequest, node.Learned.Health
	// Suspects may explain the health though they are not new. An entry from a time of good health is none.
	var suspects, found []model.LogEntry
	if node.LastError != "" || notes.Entry.Message != "" {
		suspects = slices.Clone(kept.Entries)
	}
	// A standing failure's entries stay in view when the log is read again for the health.
	if !kept.Examined || request.Tries == 0 && (request.AfterFailure || node.LastError == "") {
		kept.Earlier = lastOf(append(kept.Earlier, kept.Entries...), keptEarlier)
		kept.Entries, kept.Since, kept.Incomplete = nil, kept.ReadAt, false
	}
	for _, log := range r.Logs {
		undated, unseen, gap := r.split(kept, log)
		suspects, found, kept.Incomplete = append(suspects, undated...), append(found, unseen...), kept.Incomplete || gap
		remember(kept, log)
	}
	all := slices.Concat(kept.Entries, found)
	kept.Entries, kept.Incomplete = model.MostTelling(all, keptNew), kept.Incomplete || len(all) > keptNew
	kept.Examined = true

	explaining = notes.Entry
	if !request.ForHealth || notes.Level == "" {
		request.ForHealth = false
	} else if entry := explanation(found, notes.Level, true); entry.Message != "" {
		explaining, request.ForHealth = entry, false
	} else if entry := explanation(append(suspects, notes.Entry), notes.Level, false); entry.Message != "" {
		explaining = entry
		explaining.MayBeOld = true
	}

	request.Tries++
	again := request.Tries < healthTries
	if r.Err == nil {
		kept.ReadAt, kept.Error, request.AfterFailure = r.At, "", false
	} else {
		kept.Error, again = r.Err.Error(), drivers.Retryable(r.Err) && request.Tries < maxTries
	}
	if again && request.Due() {
		left = request
	}
	return left, explaining
}

// split returns a log's new entries. At its first read those are the last few, and the rest are undated. With gap, more
// new ones lie before those that were read.
func (r Read) split(kept *model.HardwareLog, log drivers.Log) (undated, found []model.LogEntry, gap bool) {
	var seen model.SeenLog
	i := slices.IndexFunc(kept.Seen, func(seen model.SeenLog) bool { return seen.Name == log.Name })
	if i >= 0 {
		seen = kept.Seen[i]
	}
	isSeen := func(entry drivers.LogEntry) bool { return slices.Contains(seen.Keys, entry.Key) }
	firstRead, firstSeen := i < 0, slices.IndexFunc(log.Entries, isSeen)
	for place, entry := range log.Entries {
		// When entries are deleted, older ones come into view.
		if isSeen(entry) || seen.Truncated && place < firstSeen {
			continue
		}
		stored := model.LogEntry{
			Log: log.Name, ID: entry.ID, Time: entry.Time, FoundAt: r.At, Severity: string(entry.Severity),
			Message: entry.Message, MayBeOld: firstRead,
		}
		if firstRead && place < len(log.Entries)-keptOfFirstRead {
			undated = append(undated, stored)
		} else {
			found = append(found, stored)
		}
	}
	return undated, found, !firstRead && log.Truncated && firstSeen < 0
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
