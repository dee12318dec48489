package ops_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/auth"
	"unironic/api/ops"
	"unironic/api/rest"
	"unironic/db/catalog"
	"unironic/db/dbtest"
	"unironic/db/model"
)

// newStreamSite serves only this package's routes, by handlers whose feed the test can reach.
func newStreamSite(t *testing.T, databaseURL string) (*apitest.Site, *ops.Handlers) {
	s := &apitest.Site{T: t, Store: dbtest.Store(t, databaseURL)}
	guard, err := auth.New(auth.Config{}, zerolog.Nop())
	require.NoError(t, err)
	handlers := ops.New(catalog.New(s.Store), nil, guard)
	s.Handler, err = rest.NewServer(rest.Config{Log: zerolog.Nop(), Authorize: guard.Authorize}, handlers.Routes())
	require.NoError(t, err)
	server := httptest.NewServer(s.Handler)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s, handlers
}

// listener is a client of the event stream.
type listener struct {
	t     *testing.T
	lines *bufio.Scanner
	// id is that of the last event.
	id string
}

func listen(t *testing.T, url, lastID, greeting string) *listener {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/unironic/events", nil)
	require.NoError(t, err)
	request.Header.Set("Last-Event-ID", lastID)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, rest.EventStreamType, response.Header.Get("Content-Type"))
	l := &listener{t: t, lines: bufio.NewScanner(response.Body)}
	name, _ := l.next()
	require.Equal(t, greeting, name)
	return l
}

func (l *listener) next() (name, data string) {
	l.t.Helper()
	for l.lines.Scan() {
		switch field, value, _ := strings.Cut(l.lines.Text(), ": "); field {
		case "event":
			name = value
		case "id":
			l.id = value
		case "data":
			return name, value
		}
	}
	l.t.Fatalf("the stream ended: %v", l.lines.Err())
	return "", ""
}

// reasons reads some events, each of which must be as described.
func (l *listener) reasons(count int) (reasons []string) {
	l.t.Helper()
	for range count {
		name, data := l.next()
		require.Equal(l.t, "history", name)
		var event obj
		require.NoError(l.t, json.Unmarshal([]byte(data), &event))
		require.NoError(l.t, apitest.Description(l.t).Components.Schemas["FullEvent"].Value.VisitJSON(event))
		reasons = append(reasons, model.Text(event, "reason"))
	}
	return reasons
}

// writer adds events from a connection of its own, so that a test decides when each commits.
type writer struct {
	t    *testing.T
	conn *pgx.Conn
}

func newWriter(t *testing.T, databaseURL string) writer {
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return writer{t, conn}
}

func (w writer) do(sql string, args ...any) writer {
	_, err := w.conn.Exec(w.t.Context(), sql, args...)
	require.NoError(w.t, err)
	return w
}

func (w writer) add(texts ...string) writer {
	return w.do(`
		INSERT INTO node_history (node_id, node_uuid, node_name, event_type, summary, reason, state, target_state)
		SELECT 1, gen_random_uuid(), 'n', 'power', text,
			jsonb_build_object('code', 'c', 'text', text, 'severity', 'INFO'), 'enroll', ''
		FROM unnest($1::text[]) AS text`, texts)
}

func TestTheStreamLosesNothingThatCommitsOutOfOrder(t *testing.T) {
	t.Parallel()
	database := dbtest.URL(t)
	s, handlers := newStreamSite(t, database)
	slow, quick := newWriter(t, database), newWriter(t, database)
	quick.add("before")
	l := listen(t, s.URL, "", "ready")
	// look lets the feed see the database as it is now, often enough to step over a gap.
	look := func() {
		for range 3 {
			handlers.RefreshFeed(t.Context())
		}
	}

	slow.do("BEGIN").add("first")
	quick.add("second\n\nevent: forged")
	look()
	slow.do("COMMIT")
	assert.Equal(t, []string{"first", "second\n\nevent: forged"}, l.reasons(2))

	slow.do("BEGIN").add("undone")
	quick.add("third")
	look()
	slow.do("ROLLBACK")
	assert.Equal(t, []string{"third"}, l.reasons(1))

	// Another process, whose first stream comes while an event is uncommitted.
	slow.do("BEGIN").add("fourth")
	quick.add("fifth")
	other, _ := newStreamSite(t, database)
	resumed := listen(t, other.URL, l.id, "ready")
	slow.do("COMMIT")
	assert.Equal(t, []string{"fourth", "fifth"}, resumed.reasons(2))
	assert.Equal(t, []string{"fourth", "fifth"}, l.reasons(2))
}

func TestTheStreamResumesFromFarBackAndSaysWhenItCannot(t *testing.T) {
	t.Parallel()
	database := dbtest.URL(t)
	s, handlers := newStreamSite(t, database)
	live := listen(t, s.URL, "", "ready")
	texts := make([]string, ops.FeedMemory+ops.FeedPage+10)
	for i := range texts {
		texts[i] = fmt.Sprint(i)
	}
	w := newWriter(t, database).add(texts...)
	assert.Equal(t, texts, live.reasons(len(texts)))
	assert.Equal(t, texts[3:], listen(t, s.URL, "3", "ready").reasons(len(texts)-3))

	foreign := listen(t, s.URL, "999999", "reset")
	w.add("next")
	assert.Equal(t, []string{"next"}, foreign.reasons(1))
	s.Expect(http.StatusBadRequest, "GET", "/unironic/events", nil, "Last-Event-ID", "yesterday")
	s.Expect(http.StatusBadRequest, "GET", "/unironic/events?after=-1", nil)

	handlers.FillFeed(t)
	assert.Contains(t, s.Expect(http.StatusServiceUnavailable, "GET", "/unironic/events", nil).Fault(),
		"256 event streams")
}

func TestTheStreamOutlivesTheServersTimeoutsAndEndsAtShutdown(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	server := httptest.NewUnstartedServer(s.Handler)
	// The write deadline has passed before the first byte.
	server.Config.WriteTimeout = time.Nanosecond
	server.Start()
	defer server.Close()
	l := listen(t, server.URL, "", "ready")
	s.CreateNode("n")
	assert.Contains(t, l.reasons(1)[0], "The node was created")

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	assert.NoError(t, server.Config.Shutdown(ctx))
}

func TestOnlyAClientThatAsksGetsTheSignOfLifeAsAnEvent(t *testing.T) {
	t.Parallel()
	s, handlers := newStreamSite(t, dbtest.URL(t))
	handlers.KeepAliveAtOnce()
	for query, want := range map[string]string{"": ":", "?alive=true": "event: alive"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/unironic/events"+query, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		lines := bufio.NewScanner(response.Body)
		for lines.Text() != ":" && lines.Text() != "event: alive" {
			require.True(t, lines.Scan(), "the stream ended")
		}
		assert.Equal(t, want, lines.Text())
		require.NoError(t, response.Body.Close())
	}
}
