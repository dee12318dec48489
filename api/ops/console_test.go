package ops_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/auth"
	"unironic/api/ops"
	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
)

const consolePath = "/unironic/nodes/n0/console"

// addConsoleNode stops the site's conductor, so the console is never connected.
func addConsoleNode(s *apitest.Site) {
	s.IdleConductor()
	s.StoreNodes(1, func(_ int, n *model.Node) {
		n.Name, n.Driver, n.Interfaces["power"] = new("n0"), "redfish", "redfish"
		n.DriverInfo = obj{"redfish_address": s.URL}
	})
}

// handshake returns the socket, if there is one, and the HTTP status.
func handshake(t *testing.T, url string, headers ...string) (*websocket.Conn, int) {
	t.Helper()
	header := http.Header{}
	for i := 0; i < len(headers); i += 2 {
		header.Set(headers[i], headers[i+1])
	}
	conn, response, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial does
	require.NotNil(t, response, "%v", err)
	if conn != nil {
		t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, response.StatusCode
}

// readToEnd returns the last message, and the status of the close. Each message must be as described.
func readToEnd(t *testing.T, conn *websocket.Conn) (last obj, status websocket.StatusCode) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for {
		var message obj
		if err := wsjson.Read(ctx, conn, &message); err != nil {
			return last, websocket.CloseStatus(err)
		}
		require.NoError(t, apitest.Description(t).Components.Schemas["ConsoleMessage"].Value.VisitJSON(message))
		last = message
	}
}

func TestOnlyOurOwnPageOpensAConsole(t *testing.T) {
	t.Parallel()
	s := apitest.New(t, func(cfg *api.Config) { cfg.PublicURL = "https://metal.example:443/ironic" })
	addConsoleNode(s)
	opened := 0
	for _, test := range []struct {
		allowed bool
		headers []string
	}{
		{true, nil},
		{true, []string{"Origin", s.URL}},
		{true, []string{"Origin", "https://metal.example"}},
		{true, []string{"Origin", "https://proxy.example", "X-Forwarded-Host", "proxy.example, inner.example"}},
		{true, []string{"Origin", "https://proxy.example", "Sec-Fetch-Site", "same-origin"}},
		{false, []string{"Origin", "https://other.example"}},
		{false, []string{"Origin", "http://metal.example"}},
		{false, []string{"Origin", "https://metal.example:8443"}},
		{false, []string{"Origin", "http://127.0.0.1"}},
		{false, []string{"Origin", "null"}},
		{false, []string{"Origin", s.URL, "Sec-Fetch-Site", "same-site"}},
	} {
		want := http.StatusForbidden
		if test.allowed {
			want, opened = http.StatusSwitchingProtocols, opened+1
		}
		_, status := handshake(t, s.URL+consolePath, test.headers...)
		assert.Equal(t, want, status, "%q", test.headers)
	}
	assert.Contains(t, s.Expect(http.StatusUpgradeRequired, "GET", consolePath, nil).Fault(), "unironic console")
	events := 0
	for _, code := range s.Get("/unironic/history?node=n0").Column("history", "code") {
		if code == "console_opened" {
			events++
		}
	}
	assert.Equal(t, opened, events, "a refused request opens nothing")
}

func TestAConsoleSaysWhyItIsRefusedOrEnds(t *testing.T) {
	t.Parallel()
	s, file := apitest.NewGuarded(t)
	addConsoleNode(s)
	admin, viewer := apitest.As("admin", "open:sesame"), apitest.As("viewer", "look")
	s.Expect(http.StatusCreated, "POST", "/v1/nodes", obj{"driver": "fake-hardware", "name": "fake"}, admin...)
	assert.Contains(t, s.Get("/unironic/nodes/n0", admin...).Body, "live_console")
	assert.NotContains(t, s.Get("/unironic/nodes/n0", viewer...).Body, "live_console")
	assert.NotContains(t, s.Get("/unironic/nodes/fake", admin...).Body, "live_console")
	_, status := handshake(t, s.URL+consolePath+"?screen=true", viewer...)
	assert.Equal(t, http.StatusForbidden, status)
	_, status = handshake(t, s.URL+"/unironic/nodes/fake/console", admin...)
	assert.Equal(t, http.StatusBadRequest, status)

	ends := func(conn *websocket.Conn, status websocket.StatusCode, reason string) {
		t.Helper()
		last, got := readToEnd(t, conn)
		assert.Equal(t, status, got)
		assert.Equal(t, "closed", last["state"])
		assert.Contains(t, last["reason"], reason)
	}
	page, _ := handshake(t, s.URL+"/unironic/nodes/fake/console?screen=true", admin...)
	ends(page, websocket.StatusPolicyViolation, "Node fake has no console")

	flooding, _ := handshake(t, s.URL+consolePath, admin...)
	require.NoError(t, flooding.Write(t.Context(), websocket.MessageText, []byte("early")))
	for message := (obj{}); message["dropped"] == nil; {
		require.NoError(t, wsjson.Read(t.Context(), flooding, &message))
	}
	require.NoError(t, flooding.Write(t.Context(), websocket.MessageBinary, make([]byte, 64<<10+1)))
	_, closedWith := readToEnd(t, flooding)
	assert.Equal(t, websocket.StatusMessageTooBig, closedWith)

	dismissed, _ := handshake(t, s.URL+consolePath+"?screen=true", admin...)
	require.NoError(t, os.WriteFile(file, []byte(apitest.HtpasswdLine(t, "successor", "new")), 0o600))
	ends(dismissed, websocket.StatusPolicyViolation, "login is no longer valid")

	successor := apitest.As("successor", "new")
	orphaned, _ := handshake(t, s.URL+consolePath, successor...)
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/n0", nil, successor...)
	ends(orphaned, websocket.StatusNormalClosure, "deleted")
}

func TestViewersAreLimitedAndSilentOnesGiveWay(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	addConsoleNode(s)
	serve := func(viewers int, tick time.Duration) string {
		guard, err := auth.New(auth.Config{}, zerolog.Nop())
		require.NoError(t, err)
		handlers := ops.New(catalog.New(s.Store), intake.New(intake.Config{Store: s.Store}), guard)
		handlers.LimitConsoles(viewers, tick)
		routes, err := rest.NewServer(rest.Config{Log: zerolog.Nop(), Authorize: guard.Authorize}, handlers.Routes())
		require.NoError(t, err)
		server := httptest.NewServer(routes)
		t.Cleanup(server.Close)
		return server.URL + consolePath
	}

	url := serve(2, time.Hour)
	handshake(t, url+"?screen=true")
	second, _ := handshake(t, url+"?screen=true")
	last, _ := readToEnd(t, second)
	assert.Contains(t, last["reason"], "consoles to browsers")
	_, status := handshake(t, url)
	assert.Equal(t, http.StatusSwitchingProtocols, status)
	_, status = handshake(t, url)
	assert.Equal(t, http.StatusServiceUnavailable, status)

	// A client answers pings only while it reads.
	url = serve(1, time.Millisecond)
	for range 2 {
		require.Eventually(t, func() bool {
			_, status := handshake(t, url)
			return status == http.StatusSwitchingProtocols
		}, 2*time.Minute, 50*time.Millisecond)
	}
}
