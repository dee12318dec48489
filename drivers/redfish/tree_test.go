package redfish

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func readTree(t *testing.T, machine *Machine, options TreeOptions) (Tree, string) {
	t.Helper()
	options.Pause = time.Millisecond
	tree, err := machine.ReadTree(t.Context(), options)
	require.NoError(t, err)
	text, err := json.Marshal(tree.Bodies)
	require.NoError(t, err)
	return tree, string(text)
}

func TestTreeSurvivesWhatBMCsDo(t *testing.T) {
	t.Parallel()
	var strangerCalled atomic.Bool
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strangerCalled.Store(true) }))
	t.Cleanup(stranger.Close)
	var packed, archive bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(`{"Id": "packed"}`))
	require.NoError(t, packer.Close())
	archiver := zip.NewWriter(&archive)
	file, _ := archiver.Create("bios.json")
	_, _ = file.Write([]byte(`{"Id": "archived"}`))
	require.NoError(t, archiver.Close())

	asked := map[string]int{}
	b, machine := startPlain(t, nil, func(b *treeBMC, e *exchange) bool {
		asked[e.path]++
		skip, _ := strconv.Atoi(e.URL.Query().Get("$skip"))
		switch e.path {
		case "/busy":
			return asked[e.path] < 3 && e.reply(http.StatusServiceUnavailable, "")
		case "/dropped":
			if asked[e.path] == 1 {
				panic(http.ErrAbortHandler)
			}
		case "/expires":
			if asked[e.path] == 1 {
				b.replay.ForgetSessions()
			}
		case "/forbidden":
			return e.reply(http.StatusForbidden, `{"error": {"message": "No licence."}}`)
		case "/broken":
			return e.reply(http.StatusInternalServerError, "<html><b>Crashed</b></html>")
		case "/page":
			return e.reply(http.StatusOK, "<html>Log in</html>")
		case "/nested":
			return e.reply(http.StatusOK, `{"a":`+strings.Repeat("[", 5000)+strings.Repeat("]", 5000)+"}")
		case "/moved":
			http.Redirect(e.ResponseWriter, e.Request, stranger.URL, http.StatusFound)
			return true
		case "/paged": // Its last page leads back to the first.
			return e.reply(http.StatusOK, fmt.Sprintf(`{"Members": ["/m%d"], "Members@odata.nextLink": "/paged?$skip=%d"}`,
				skip, (skip+1)%3))
		case "/endless":
			return e.reply(http.StatusOK, fmt.Sprintf(`{"Members": [%d], "@odata.nextLink": "/endless?$skip=%d"}`, skip, skip+1))
		case "/sel/entries": // It has pages, and no link to them.
			return e.reply(http.StatusOK, fmt.Sprintf(`{"Members@odata.count": 2, "Members": [
				{"@odata.id": "/sel/entries/%d", "Id": "%[1]d", "Message": "Fan lost"}]}`, skip))
		case "/registry.gz":
			return e.reply(http.StatusOK, packed.String())
		case "/registry.zip":
			return e.reply(http.StatusOK, archive.String())
		}
		return false
	})
	var links []any
	for _, path := range []string{
		"/busy", "/dropped", "/expires", "/forbidden", "/broken", "/page", "/nested", "/moved", "/paged", "/endless",
		"/sel/entries", "/missing", "/BUSY/", "/busy#/Fans/0", defaultRoot + "/", b.URL + "/absolute", stranger.URL + "/x",
	} {
		links = append(links, linkTo(path))
	}
	b.edit(testSystem, object{"Others": links, "Location": []any{
		object{"Uri": "/registry.gz"}, object{"ArchiveUri": "/registry.zip", "ArchiveFile": "bios.json"},
	}})
	for _, path := range []string{"/busy", "/dropped", "/expires", "/absolute", "/m2"} {
		b.edit(path, object{"Back": linkTo(testSystem), "Big": json.Number("12345678901234567890")})
	}

	tree, text := readTree(t, machine, TreeOptions{})
	for _, path := range []string{"/busy", "/dropped", "/expires", "/absolute", "/m2"} {
		require.Equal(t, json.Number("12345678901234567890"), tree.Bodies[path]["Big"], path)
	}
	for path, status := range map[string]int{"/forbidden": 403, "/broken": 500, "/page": 502, "/nested": 502, "/moved": 502} {
		require.Equal(t, status, tree.Bodies[path][statusKey], path)
	}
	require.Equal(t, object{"Members": []any{"/m0", "/m1", "/m2"}}, tree.Bodies["/paged"])
	require.Len(t, tree.Bodies["/endless"]["Members"], maxTreePages)
	require.Len(t, tree.Bodies["/sel/entries"]["Members"], 2)
	require.Equal(t, []any{"packed", "archived"}, []any{tree.Bodies["/registry.gz"]["Id"], tree.Bodies["/registry.zip"]["Id"]})
	require.NotContains(t, tree.Bodies, "/missing")
	require.NotContains(t, tree.Bodies, "/BUSY")
	for _, kept := range []string{"No licence.", "Crashed", `{"@odata.id":"/absolute"}`, `"Uri":"/registry.zip"`} {
		require.Contains(t, text, kept)
	}
	require.NotContains(t, text, "127.0.0.1")
	require.Equal(t, []string{
		"Not saved, as accounts, sessions, certificates, keys, licences or alert destinations: " + testSessions,
		"Recorded as an error, since no usable answer came: /moved and 2 more",
		"With links to other hosts, which are not followed: " + testSystem,
		"Without their later pages: /endless",
	}, tree.LeftOut)

	require.False(t, strangerCalled.Load())
	require.Equal(t, []string{"POST " + testSessions, "POST " + testSessions},
		slices.DeleteFunc(b.seen(), func(request string) bool { return strings.HasPrefix(request, "GET ") }))
	require.Equal(t, []int{1, 1, 0}, []int{asked["/forbidden"], asked[testSystem], asked["/sel/entries/0"]})
}

func TestTreeLeavesPeopleOut(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, nil, nil)
	const accounts, logs = defaultRoot + "/accountservice/accounts", testSystem + "/logservices"
	b.edit(defaultRoot, object{
		"AccountService": linkTo(defaultRoot + "/accountservice"), "Certs": linkTo("/m/certificates"),
		"Sel": linkTo(logs + "/sel"), "Audit": linkTo(logs + "/auditlog"),
	})
	b.edit(defaultRoot+"/accountservice", object{"Accounts": linkTo(accounts), "LDAP": linkTo("/directory")})
	b.edit(accounts, object{"Members": []any{linkTo(accounts + "/marlene")}})
	b.edit(accounts+"/marlene", object{"UserName": "marlene"})
	b.edit("/directory", object{"Name": "marked"})
	b.edit("/m/certificates", object{"Name": "marked"})
	for log, message := range map[string]string{"sel": "Cleared by marlene with " + testPassword, "auditlog": "marked"} {
		b.edit(logs+"/"+log, object{"Entries": linkTo(logs + "/" + log + "/entries")})
		b.edit(logs+"/"+log+"/entries", object{"Members": []any{object{"Id": "1", "Severity": "OK", "Message": message}}})
	}
	tree, text := readTree(t, machine, TreeOptions{})
	require.Contains(t, text, "Cleared by user")
	for _, private := range []string{"marlene", "marked", "hunter2"} {
		require.NotContains(t, text, private)
	}
	require.NotContains(t, strings.Join(slices.Collect(maps.Keys(tree.Bodies)), " "), "account")
}

func TestTreeStopsAtItsLimits(t *testing.T) {
	t.Parallel()
	// Each resource below /oem/ links two new ones.
	endless := func(_ *treeBMC, e *exchange) bool {
		return strings.HasPrefix(e.path, "/oem/") &&
			e.reply(http.StatusOK, fmt.Sprintf(`{"Members": ["%s/a", "%[1]s/b"], "Text": "%200s"}`, e.path, ""))
	}
	from := func(depth int, odd func(*exchange) bool) func(*treeBMC, *exchange) bool {
		return func(b *treeBMC, e *exchange) bool {
			return strings.HasPrefix(e.path, "/oem/") && strings.Count(e.path, "/") >= depth && odd(e) || endless(b, e)
		}
	}
	tests := map[string]struct {
		options TreeOptions
		habit   func(*treeBMC, *exchange) bool
		says    string
	}{
		"requests": {TreeOptions{Requests: 20}, endless, "the limit of 20 requests"},
		"bytes":    {TreeOptions{Bytes: 5 << 10}, endless, "MiB was reached"},
		"depth":    {TreeOptions{Depth: 5}, endless, "more than 5 deep"},
		"a BMC that goes away": {
			TreeOptions{}, from(5, func(*exchange) bool { panic(http.ErrAbortHandler) }), "the BMC stopped answering",
		},
		"a changed password": {
			TreeOptions{}, from(5, func(e *exchange) bool { return e.reply(http.StatusUnauthorized, "") }), "refuse the login",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, machine := startPlain(t, nil, test.habit)
			b.edit(defaultRoot, object{"Aaa": linkTo("/oem/a")})
			tree, _ := readTree(t, machine, test.options)
			require.Contains(t, strings.Join(tree.LeftOut, "\n"), test.says)
			require.Contains(t, tree.Bodies, testSlot, "what a deploy needs comes first")
			require.Less(t, len(b.seen()), 50)
		})
	}
}

func TestTreeOfAHangingBMC(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	var interrupting atomic.Bool
	_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		if e.path == testSlot {
			if interrupting.Load() {
				interrupt()
			}
			<-e.Context().Done()
		}
		return false
	})
	// On a busy machine the time may be over before the root is read.
	for limit := 100 * time.Millisecond; ; limit *= 2 {
		if tree, err := machine.ReadTree(ctx, TreeOptions{Time: limit}); err == nil {
			require.Contains(t, strings.Join(tree.LeftOut, "\n"), "the limit of "+limit.String())
			break
		}
		require.Less(t, limit, time.Minute)
	}
	interrupting.Store(true)
	_, err := machine.ReadTree(ctx, TreeOptions{})
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, err, drivers.ErrUnreachable)
}
