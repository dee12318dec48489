package api

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
)

func TestExplanationsFollowANodeBeyondItsDeletion(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	assert.Empty(t, s.get("/unironic/attention").body["groups"])
	first, other := s.createNode("n"), s.createNode("other")
	s.run("n", "manage", "provide", "active")
	s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/maintenance", obj{"reason": "a new fan"})
	shown := s.get("/unironic/nodes/n")
	assert.Equal(t, "maintenance", shown.body["problem"])
	assert.Contains(t, shown.column("timeline", "name"), "verify_bmc")
	assert.Equal(t, []any{"maintenance"}, s.get("/unironic/attention").column("groups", "problem"))
	assert.Equal(t, []any{"maintenance", "enrolled"}, s.get("/unironic/nodes").column("nodes", "category"))
	assert.Equal(t, []any{"other"}, s.get("/unironic/nodes?uuids="+strings.ToUpper(other)).column("nodes", "name"))

	s.expect(http.StatusNoContent, "DELETE", "/v1/nodes/n", nil)
	assert.Equal(t, true, s.get("/unironic/nodes/n").body["deleted"])
	second := s.createNode("n")
	assert.Equal(t, second, s.get("/unironic/nodes/n").body["uuid"])
	assert.Contains(t, s.get("/unironic/nodes/n").raw, first, "the earlier node is named")
	assert.Equal(t, true, s.get("/unironic/nodes/" + first).body["deleted"])
	s.expect(http.StatusNotFound, "GET", "/unironic/nodes/never", nil)

	s.idleConductor()
	s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/provision", obj{"target": "manage"})
	assert.Equal(t, "verify", s.get("/unironic/nodes/n").body["work"].(obj)["operation"])
	assert.Contains(t, s.get("/unironic/conductors").raw, `"nodes":2,"running":0,"due":1,"waiting":0`)
	holder, err := s.store.RegisterConductor(t.Context(), "conductor-b", "", time.Hour)
	require.NoError(t, err)
	_, err = s.store.ClaimWork(t.Context(), holder, 1)
	require.NoError(t, err)
	assert.Contains(t, s.get("/unironic/conductors").raw, `"plans":1,"polls":0,"nodes":[{"uuid":"`+second+`","name":"n"}]`)
}

func TestTheDashboardAndLogsAreBehindThePassword(t *testing.T) {
	t.Parallel()
	s, _ := newGuardedSite(t)
	for _, route := range liveRoutes() {
		s.expect(http.StatusUnauthorized, route.method, route.pattern, nil)
	}
	for path, mediaType := range map[string]string{"/unironic/": "text/html", "/unironic": "text/html", "/unironic/ui/main.js": "text/javascript"} {
		header := s.get(path, as("viewer", "look")...).header
		assert.Contains(t, header.Get("Content-Type"), mediaType)
		assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
	}
	for _, name := range []string{"ui.go", "..", ".", "%00", "..%2Fui%2Fmain.js"} {
		s.expect(http.StatusNotFound, "GET", "/unironic/ui/"+name, nil, as("viewer", "look")...)
	}

	s.storeNodes(2, func(i int, n *model.Node) { n.Name = new(fmt.Sprint("n", i)) })
	require.NoError(t, s.store.InTx(t.Context(), func(tx *db.Tx) error { return tx.KeepAgentLog(t.Context(), 1, model.OpDeploy, []byte("archive")) }))
	path := s.get("/unironic/nodes/n0", as("viewer", "look")...).column("agent_logs", "path")[0].(string)
	s.expect(http.StatusForbidden, "GET", path, nil, as("viewer", "look")...)
	assert.Equal(t, "archive", s.get(path, as("admin", "open:sesame")...).raw)
	s.expect(http.StatusNotFound, "GET", "/unironic/nodes/n1/agent-logs/1", nil, as("admin", "open:sesame")...)
}

func TestALargeFleetIsCompressedForWhoeverTakesThat(t *testing.T) {
	content := compressed(slices.Repeat([]byte("1"), compressFrom))
	for accepted, zipped := range map[string]bool{"": false, "gzip;q=0": false, "br, gzip": true} {
		request, recorded := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Accept-Encoding", accepted)
		content.ServeHTTP(recorded, request)
		require.Equal(t, zipped, recorded.Header().Get("Content-Encoding") == "gzip", accepted)
		var body io.Reader = recorded.Body
		if zipped {
			var err error
			body, err = gzip.NewReader(body)
			require.NoError(t, err)
		}
		got, err := io.ReadAll(body)
		require.NoError(t, err)
		assert.Equal(t, content, compressed(got))
	}
}
