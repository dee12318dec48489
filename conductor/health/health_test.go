package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// watch is a node whose polls are a minute apart.
type watch struct {
	node model.Node
	kept model.HardwareLog
	now  time.Time
}

// poll returns the codes of the events.
func (w *watch) poll(levels ...drivers.Health) (codes []string) {
	for _, level := range levels {
		w.now = w.now.Add(time.Minute)
		if report := (drivers.HealthReport{Overall: level}); IsNews(w.node.Learned.Health, report, w.now) {
			if event := Note(&w.node.Learned, report, w.now); event != nil {
				codes = append(codes, event.Code)
			}
		}
	}
	return codes
}

// logOf has an entry for each letter. A capital is a critical one.
func logOf(letters string, truncated bool) []drivers.Log {
	log := drivers.Log{Name: "SEL", Truncated: truncated}
	for _, letter := range letters {
		entry := drivers.LogEntry{Key: uint64(letter), Message: string(letter), Severity: drivers.HealthOK}
		if letter < 'a' {
			entry.Severity = drivers.HealthCritical
		}
		log.Entries = append(log.Entries, entry)
	}
	return []drivers.Log{log}
}

func (w *watch) read(logs []drivers.Log, err error) {
	learned := &w.node.Learned
	learned.LogRequest, learned.Health.Entry = Read{Logs: logs, Err: err, At: w.now}.Keep(&w.kept, &w.node)
}

// spell marks an entry that may be old with a question mark.
func spell(entries ...model.LogEntry) (letters string) {
	for _, entry := range entries {
		if letters += entry.Message; entry.MayBeOld {
			letters += "?"
		}
	}
	return letters
}

func TestEachChangeIsOneEvent(t *testing.T) {
	t.Parallel()
	w := &watch{now: start}
	assert.Empty(t, w.poll("", "OK", "OK"))
	assert.Zero(t, w.node.Learned, "a healthy node's record stays as it is")
	assert.Equal(t, []string{"health_warning", "health_critical", "health_warning", "health_recovered"},
		w.poll("Warning", "Warning", "Critical", "Critical", "Warning", "OK", "OK"))
}

func TestAFlappingLevelIsToldOnceAndAgainWhenItSettles(t *testing.T) {
	t.Parallel()
	w := &watch{now: start}
	var codes []string
	for range 200 {
		codes = append(codes, w.poll("Warning", "OK")...)
	}
	require.Len(t, codes, changesTold+1)
	assert.Equal(t, "health_flapping", codes[changesTold])
	assert.Equal(t, []string{"health_critical"}, w.poll("Critical", "OK", "Critical", "OK"), "worse than before")

	w.node.Learned.LogRequest, codes = model.LogRequest{}, nil
	assert.Empty(t, w.poll("Warning"))
	assert.Equal(t, model.HealthWarning, w.node.Learned.Health.Level)
	assert.False(t, w.node.Learned.LogRequest.Due(), "the BMC is spared too")
	for range 200 {
		codes = append(codes, w.poll("Warning")...)
	}
	assert.Equal(t, []string{"health_warning"}, codes)
	assert.True(t, w.node.Learned.LogRequest.Due())
	assert.Equal(t, []string{"health_recovered"}, w.poll("OK"))
}

func TestWhichEntriesAreNew(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		before                []string
		now, want             string
		truncated, incomplete bool
	}{
		"those after the baseline":         {before: []string{"aB"}, now: "aBcD", want: "cD"},
		"none":                             {before: []string{"aB"}, now: "aB"},
		"all, if it was empty":             {before: []string{""}, now: "aB", want: "aB"},
		"all, if it was cleared":           {before: []string{"aB"}, now: "cD", want: "cD"},
		"none, if it only seemed empty":    {before: []string{"aB", ""}, now: "aB"},
		"the last, if it wraps":            {before: []string{"abc"}, now: "bcD", want: "D", truncated: true},
		"not those that a deletion shows":  {before: []string{"cde"}, now: "abce", truncated: true},
		"some, if it ran on too far":       {before: []string{"abc"}, now: "xyz", want: "xyz", truncated: true, incomplete: true},
		"none for certain, without a base": {now: "abcdefG", want: "c?d?e?f?G?"},
	} {
		w := &watch{now: start}
		for _, letters := range test.before {
			Read{Logs: logOf(letters, test.truncated), At: w.now}.Baseline(&w.kept, "")
		}
		NoteFailure(&w.node.Learned, model.OpDeploy, model.ProblemTimeout)
		w.read(logOf(test.now, test.truncated), nil)
		assert.Equal(t, test.want, spell(w.kept.Entries...), name)
		assert.Equal(t, test.incomplete, w.kept.Incomplete, name)
		assert.Zero(t, w.node.Learned.LogRequest, name)
	}
}

func TestTheEntryThatExplainsTheHealth(t *testing.T) {
	t.Parallel()
	w := &watch{now: start}
	assert.Zero(t, Read{Logs: logOf("Ab", false), At: w.now}.Baseline(&w.kept, "OK"))
	w.poll("Critical")
	w.read(logOf("Abc", false), nil)
	assert.Zero(t, w.node.Learned.Health.Entry, "A was there while the machine was healthy")
	require.True(t, w.node.Learned.LogRequest.Due(), "the BMC may log it later")
	w.read(logOf("AbcDe", false), nil)
	assert.Equal(t, "D", spell(w.node.Learned.Health.Entry))
	assert.Equal(t, "cDe", spell(w.kept.Entries...))

	NoteFailure(&w.node.Learned, model.OpDeploy, model.ProblemTimeout)
	w.node.LastError = "timeout"
	w.read(logOf("AbcDeF", false), nil)
	assert.Equal(t, "D", spell(w.node.Learned.Health.Entry))
	w.poll("Warning")
	w.read(logOf("AbcDeF", false), nil)
	w.read(logOf("AbcDeF", false), nil)
	assert.Zero(t, w.node.Learned.LogRequest)
	assert.Equal(t, "F", spell(w.kept.Entries...), "the failure's entries stay in view")
	assert.Equal(t, "cDe", spell(w.kept.Earlier...))
}

func TestAnOlderEntryExplainsOnlyTheSameSpellOfBadHealth(t *testing.T) {
	t.Parallel()
	w := &watch{now: start}
	explains := func(level drivers.Health, letters string) string {
		w.poll(level)
		for w.node.Learned.LogRequest.Due() {
			w.read(logOf(letters, false), nil)
		}
		return spell(w.node.Learned.Health.Entry)
	}
	assert.Equal(t, "A?", explains("Warning", "Abcdefgh"), "unhealthy at the first read")
	assert.Equal(t, "I", explains("Critical", "AbcdefghI"))
	assert.Equal(t, "I?", explains("Warning", "AbcdefghI"))
	assert.Empty(t, explains("OK", "AbcdefghI"))
	assert.Empty(t, explains("Critical", "AbcdefghIj"))

	w = &watch{now: start}
	w.node.Learned.Health.Entry = Read{Logs: logOf("Ab", false), At: w.now}.Baseline(&w.kept, "Critical")
	assert.Equal(t, "A?", explains("Critical", "Ab"), "unhealthy at enrolment")
}

func TestWhatAPartialReadFindsStaysInView(t *testing.T) {
	t.Parallel()
	w := &watch{now: start}
	Read{Logs: logOf("a", false), At: w.now}.Baseline(&w.kept, "")
	NoteFailure(&w.node.Learned, model.OpDeploy, model.ProblemTimeout)
	w.read(logOf("aB", false), drivers.ErrUnreachable)
	require.True(t, w.node.Learned.LogRequest.Due())
	w.read(logOf("aBc", false), nil)
	assert.Equal(t, "Bc", spell(w.kept.Entries...))
	assert.Empty(t, w.kept.Error)
}

func TestAReadThatFails(t *testing.T) {
	t.Parallel()
	for err, want := range map[error]int{
		drivers.ErrUnreachable: maxTries, drivers.ErrCredentials: 1, drivers.ErrUnsupported: 1,
	} {
		w, tries := &watch{now: start}, 0
		NoteFailure(&w.node.Learned, model.OpClean, model.ProblemAgentFailed)
		for ; w.node.Learned.LogRequest.Due() && tries < 10; tries++ {
			w.read(nil, fmt.Errorf("read: %w", err))
		}
		assert.Equal(t, want, tries, err)
		assert.Contains(t, w.kept.Error, err.Error())
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	t.Parallel()
	w := &watch{now: start}
	for round := range 30 {
		logs := logOf("A"+strings.Repeat("b", drivers.MaxLogEntries-1), true)
		logs = append(logs, logOf(strings.Repeat("c", drivers.MaxLogEntries), true)[0], drivers.Log{Name: fmt.Sprint(round)})
		logs[1].Name = "other"
		for _, log := range logs {
			for i := range log.Entries {
				log.Entries[i].Key = uint64(100*round + i)
			}
		}
		NoteFailure(&w.node.Learned, model.OpDeploy, model.ProblemTimeout)
		w.read(logs, nil)
	}
	assert.Len(t, w.kept.Seen, keptLogs)
	assert.Len(t, w.kept.Earlier, keptEarlier)
	require.Len(t, w.kept.Entries, keptNew)
	assert.Equal(t, "A", spell(w.kept.Entries[0]), "a fault outlasts newer chatter")
}
