package redfish

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

const testEntries = "/redfish/v1/logs/sel/entries"

func linkTo(path string) object { return object{"@odata.id": path} }

func TestRecordedLogs(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		fullDell:      "Sel 5, to 1024 2024-06-11 05:13:00 OK An OEM diagnostic event occurred.",
		fullLenovo:    "PlatformLog 30, to 30 2023-02-09 21:35:34 OK Host Power has been turned on.",
		fullBlueField: "SEL 0",
		// These link to logs that were not recorded.
		"dell-r750": "", "hpe-dl385-gen10plus": "", "supermicro-sys-821ge": "", "lenovo-sr670-v2": "",
		"openbmc-nvidia-gb200": "", "ami-nvidia-dgx-h100": "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startRecorded(t, name)
			logs, err := b.machine(t, newTestPool(t), nil).HardwareLogs(t.Context())
			if want == "" {
				require.ErrorIs(t, err, drivers.ErrUnsupported)
				return
			}
			require.NoError(t, err)
			require.Len(t, logs, 1)
			got := fmt.Sprint(logs[0].Name, " ", len(logs[0].Entries))
			if entries := logs[0].Entries; len(entries) > 0 {
				last := entries[len(entries)-1]
				got += fmt.Sprintf(", to %s %s %s %s", last.ID, last.Time.Format(time.DateTime), last.Severity, last.Message)
			}
			assert.Equal(t, want, got)
			requests := b.seen()
			assert.NotRegexp(t, "audit|dump|journal|lclog", strings.Join(requests, " "))
			assert.LessOrEqual(t, len(requests), 14)
		})
	}
}

// startWithLog returns a BMC whose system has one log. Its habit answers for the entries.
func startWithLog(t *testing.T, entries func(*exchange) any) (*treeBMC, *Machine) {
	t.Helper()
	b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		if !strings.HasPrefix(e.path, testEntries) {
			return false
		}
		answer := entries(e)
		if status, isStatus := answer.(int); isStatus {
			return e.reply(status, "")
		}
		_ = json.NewEncoder(e.ResponseWriter).Encode(answer) // The client may hang up.
		return true
	})
	b.edit(testSystem, object{"LogServices": linkTo("/redfish/v1/logs")})
	b.edit("/redfish/v1/logs", object{"Members": []object{linkTo("/redfish/v1/logs/sel")}})
	b.edit("/redfish/v1/logs/sel", object{"Entries": linkTo(testEntries)})
	return b, machine
}

func TestTheNewestEntriesAreFound(t *testing.T) {
	t.Parallel()
	const length = 400
	type layout struct {
		pageSize                           int
		newestFirst, links, byText, noNext bool
		next                               string
		id                                 func(n int) string
		requests, kept                     int
	}
	for name, test := range map[string]layout{
		"in one answer":            {requests: 1},
		"newest first, in pages":   {newestFirst: true, pageSize: 20, next: "$skip", requests: 3},
		"oldest first, with $skip": {pageSize: 20, next: "$skip", requests: 4},
		"with a vendor's pages":    {pageSize: 40, next: "start", requests: 10},
		"with only a count":        {pageSize: 50, next: "$skip", noNext: true, requests: 2},
		"as links":                 {links: true, newestFirst: true, requests: 1 + maxLinkedEntries, kept: maxLinkedEntries},
		"sorted as text":           {byText: true, requests: 1},
		"with ids that wrap":       {id: func(n int) string { return strconv.Itoa((n + 7) % length) }, requests: 1},
		"with OpenBMC's ids": {
			newestFirst: true, id: func(n int) string { return fmt.Sprintf("%d_%d", 1700000000+n/20, n%20) }, requests: 1,
		},
		"with ids that tell nothing": {
			newestFirst: true, id: func(n int) string { return fmt.Sprint("x", n*7%length) }, requests: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var list []object
			byID := map[string]object{}
			for n := 1; n <= length; n++ {
				id, at := strconv.Itoa(n), time.Unix(1700000000+int64(n), 0)
				if test.id != nil {
					id = test.id(n)
				}
				if n > length-3 { // The BMC has lost its time.
					at = time.Unix(int64(n), 0)
				}
				byID[id] = object{"Id": id, "Created": at.Format(time.RFC3339), "Message": fmt.Sprint("event ", n)}
				if list = append(list, byID[id]); test.links {
					list[n-1] = linkTo(testEntries + "/" + id)
				}
			}
			if test.newestFirst {
				slices.Reverse(list)
			} else if test.byText {
				slices.SortFunc(list, func(a, b object) int { return strings.Compare(a["Id"].(string), b["Id"].(string)) })
			}
			requests := 0
			_, machine := startWithLog(t, func(e *exchange) any {
				if requests++; e.path != testEntries {
					return byID[path.Base(e.path)]
				}
				from, _ := strconv.Atoi(e.URL.Query().Get(test.next))
				page := object{"Members": list, "Members@odata.count": length}
				if to := from + test.pageSize; test.pageSize > 0 {
					if page["Members"] = list[from:min(to, length)]; to < length && !test.noNext {
						page["Members@odata.nextLink"] = fmt.Sprintf("%s?%s=%d", testEntries, test.next, to)
					}
				}
				return page
			})
			logs, err := machine.HardwareLogs(t.Context())
			require.NoError(t, err)
			if test.kept == 0 {
				test.kept = drivers.MaxLogEntries
			}
			require.Len(t, logs[0].Entries, test.kept)
			for i, entry := range logs[0].Entries {
				require.Equal(t, fmt.Sprint("event ", length-test.kept+1+i), entry.Message)
			}
			assert.True(t, logs[0].Truncated)
			assert.Equal(t, test.requests, requests)
		})
	}
}

func TestALogIsReadWithinLimits(t *testing.T) {
	t.Parallel()
	t.Run("pages without end", func(t *testing.T) {
		t.Parallel()
		n := 0
		b, machine := startWithLog(t, func(*exchange) any {
			n++
			return object{"Members": []object{{"Id": n, "Message": "more"}}, "Members@odata.nextLink": testEntries + "?more"}
		})
		_, err := machine.HardwareLogs(t.Context())
		require.ErrorIs(t, err, errLogTooLong)
		assert.False(t, drivers.Retryable(err))
		assert.Less(t, len(b.seen()), maxLogRequests+10)
	})
	t.Run("a page that names itself", func(t *testing.T) {
		t.Parallel()
		_, machine := startWithLog(t, func(*exchange) any {
			return object{"Members": []object{{"Id": 1, "Message": "once"}}, "Members@odata.nextLink": testEntries}
		})
		logs, err := machine.HardwareLogs(t.Context())
		require.NoError(t, err)
		assert.Len(t, logs[0].Entries, 1)
	})
	t.Run("an answer that is too large", func(t *testing.T) {
		t.Parallel()
		_, machine := startWithLog(t, func(e *exchange) any {
			if !e.URL.Query().Has("$top") {
				_, _ = e.ResponseWriter.Write(make([]byte, maxLogAnswer+1))
			}
			return object{"Members": []object{{"Id": 1, "Message": "small"}}}
		})
		logs, err := machine.HardwareLogs(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "small", logs[0].Entries[0].Message)
		assert.Empty(t, machine.pool.largeLogPages)
	})
	t.Run("a server error from one of two logs", func(t *testing.T) {
		t.Parallel()
		b, machine := startWithLog(t, func(e *exchange) any {
			if e.path == testEntries {
				return http.StatusInternalServerError
			}
			return object{"Members": []object{{"Id": 1, "Message": "kept"}}}
		})
		b.edit("/redfish/v1/logs", object{"Members": []object{linkTo("/redfish/v1/logs/sel"), linkTo("/redfish/v1/logs/iml")}})
		b.edit("/redfish/v1/logs/iml", object{"Entries": linkTo(testEntries + "2")})
		logs, err := machine.HardwareLogs(t.Context())
		require.ErrorIs(t, err, drivers.ErrUnreachable)
		require.Len(t, logs, 1)
		assert.Equal(t, "kept", logs[0].Entries[0].Message)
	})
}

func TestEntriesBecomeSentences(t *testing.T) {
	t.Parallel()
	b, machine := startWithLog(t, func(*exchange) any {
		return object{"Members": []any{
			object{"Id": 1, "MessageId": "Fans.1.0.Failed", "MessageArgs": []any{"Fan 3", 0}, "Created": "0000-00-00"},
			object{"Id": 2, "MessageId": "Other.1.0.Hot", "MessageArgs": []string{"CPU1"}, "Severity": "warning"},
			object{"Id": 3, "Message": "\x1b[2J<b>\x00" + testPassword + " mounted " + testImage, "Severity": 7},
			nil,
			object{"Id": 4, "Message": "Fan failure", "Severity": "Critical", "Oem": object{"Hpe": object{"Repaired": true}}},
		}}
	})
	b.edit(defaultRoot, object{"Registries": linkTo("/redfish/v1/registries")})
	b.edit("/redfish/v1/registries", object{"Members": []object{linkTo("/redfish/v1/registries/fans.1.0")}})
	b.edit("/redfish/v1/registries/fans.1.0", object{"Location": []object{{"Uri": "/redfish/v1/fans.json"}}})
	b.edit("/redfish/v1/fans.json", object{"Messages": object{
		"Failed": object{"Message": "%1 runs at %2 RPM.", "MessageSeverity": "Critical"},
	}})
	logs, err := machine.HardwareLogs(t.Context())
	require.NoError(t, err)
	var said []string
	for _, entry := range logs[0].Entries {
		said = append(said, fmt.Sprint(entry.Severity, ": ", entry.Message))
		assert.Zero(t, entry.Time)
	}
	assert.Equal(t, []string{
		"Critical: Fan 3 runs at 0 RPM.", "Warning: Other.1.0.Hot CPU1",
		": [2J<b> ****** mounted http://192.0.2.1/******", "OK: Fan failure (repaired)",
	}, said)
}

func TestOneJumpOfTheClockOrOfTheIDsLeavesTheOrder(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(16, 1))
	for range 200 {
		length := 4 + random.IntN(80)
		wrapAt, resetAt := 1+random.IntN(2*length), random.IntN(length)
		var entries []logEntry
		for n := range length {
			id, at := 65000+n, int64(1700000000+n)
			if n >= wrapAt {
				id = 1 + n - wrapAt
			}
			if n >= resetAt {
				at = int64(n)
			}
			entries = append(entries, logEntry{ID: scalar(strconv.Itoa(id)), Created: time.Unix(at, 0).Format(time.RFC3339)})
		}
		want := slices.Clone(lastOf(entries, drivers.MaxLogEntries))
		if random.IntN(2) == 0 {
			slices.Reverse(entries)
		}
		require.Equal(t, want, oldestFirst(entries))
	}
}

func TestHealthReport(t *testing.T) {
	t.Parallel()
	const ok, warning, critical = drivers.HealthOK, drivers.HealthWarning, drivers.HealthCritical
	for shown, want := range map[status]drivers.HealthReport{
		{}:                                       {},
		{Health: "OK"}:                           {System: ok, Overall: ok},
		{HealthRollup: "OK"}:                     {Overall: ok},
		{Health: "OK", HealthRollup: "critical"}: {System: ok, Overall: critical, Evidence: "the system's HealthRollup is Critical"},
		{Health: "Warning", HealthRollup: "OK"}:  {System: warning, Overall: warning, Evidence: "the system's Health is Warning"},
	} {
		assert.Equal(t, want, shown.report(), shown)
	}
}
