package screen

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/explain"
	"unironic/db/model"
)

func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{
		"\x1b[2J\x1b]0;title\a", "\u009b31m\x7f", "a\r\nState  active", "\u202egnp.exe", "\xff\x00", "\U000e0001",
		strings.Repeat("é ", 5000),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		event := explain.Event{Text: text, By: text, RequestID: text, Change: text}
		summary := explain.Summary{
			NodeName: model.NodeName{UUID: text, Name: text}, State: model.State(text), Power: model.Power(text),
		}
		step := explain.Step{Name: text, Requested: text}
		e := explain.Explanation{
			Summary: summary, Cause: event, Request: &event, MaintenanceCause: &event, LastError: text,
			Notes: []string{text}, Title: text, Advice: text,
			Work: &explain.Work{
				Purpose: text, Steps: []explain.Step{step, step, step}, Done: 1, Conductor: text, WaitingFor: text,
				Failure: text,
			},
			Boot:      &explain.Boot{Milestones: []model.Milestone{{Name: text}}},
			AgentLogs: []explain.AgentLog{{Operation: text}},
			WaysOut:   []explain.Way{{Text: text, Commands: []string{text}}},
		}
		var words, encoded strings.Builder
		require.NoError(t, On(&words).Explanation(e))
		require.NoError(t, On(&words).Attention(explain.Attention{Groups: []explain.Group{{
			Title: text, Count: 1, Nodes: []explain.Case{{Summary: summary, Text: text}},
		}}}))
		asJSON := On(&encoded)
		asJSON.JSON = true
		require.NoError(t, asJSON.Explanation(e))

		require.Equal(t, -1, strings.IndexFunc(words.String()+encoded.String(),
			func(char rune) bool { return char != '\n' && !unicode.IsPrint(char) }))
		require.Equal(t, 1, strings.Count(words.String(), "\nState  "), "text starts no row of its own")
		var decoded explain.Explanation
		require.NoError(t, json.Unmarshal([]byte(encoded.String()), &decoded))
		require.Equal(t, string([]rune(text)), decoded.LastError)
	})
}

func TestFollowingPrintsOneLineOfJSONForEachChange(t *testing.T) {
	var out strings.Builder
	s := On(&out)
	s.JSON, s.Follows = true, true
	for i, state := range []model.State{model.Enroll, model.Enroll, model.Verifying} {
		require.NoError(t,
			s.Explanation(explain.Explanation{Now: time.Unix(int64(i), 0), Summary: explain.Summary{State: state}}))
	}
	assert.Regexp(t, `^\{.*"enroll".*\}\n\{.*"verifying".*\}\n$`, out.String())
}

func TestEveryListedNodeIsNamedAndExplained(t *testing.T) {
	group := explain.Group{Problem: "no_answer", Title: "No answer", Count: 30}
	for i, text := range []string{"HTTP 500 from https://bmc-a/x", "HTTP 503 from 10.0.0.2:623", "HTTP 500 from https://bmc-c/x"} {
		summary := explain.Summary{NodeName: model.NodeName{Name: string(rune('a' + i))}, State: model.Enroll}
		group.Nodes = append(group.Nodes, explain.Case{Summary: summary, Text: text})
	}
	var out strings.Builder
	require.NoError(t, On(&out).Attention(explain.Attention{Groups: []explain.Group{group}}))
	assert.Contains(t, strings.Join(strings.Fields(out.String()), " "),
		"a (enroll), c (enroll) Each like a: HTTP 500 from https://bmc-a/x b (enroll) HTTP 503 from 10.0.0.2:623 "+
			"and 27 more: unironic nodes problem=no_answer")
}
