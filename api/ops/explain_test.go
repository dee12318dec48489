package ops_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/ui"
	"unironic/db"
	"unironic/db/model"
)

func TestExplanationsFollowANodeBeyondItsDeletion(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	assert.Empty(t, s.Get("/unironic/attention").Body["groups"])
	first, other := s.CreateNode("n"), s.CreateNode("other")
	s.Run("n", "manage", "provide", "active")
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/maintenance", obj{"reason": "a new fan"})
	shown := s.Get("/unironic/nodes/n")
	assert.Equal(t, "maintenance", shown.Body["problem"])
	assert.Contains(t, shown.Column("timeline", "name"), "verify_bmc")
	assert.Equal(t, []any{"maintenance"}, s.Get("/unironic/attention").Column("groups", "problem"))
	assert.Equal(t, []any{"maintenance", "enrolled"}, s.Get("/unironic/nodes").Column("nodes", "category"))
	assert.Equal(t, []any{"other"}, s.Get("/unironic/nodes?uuids="+strings.ToUpper(other)).Column("nodes", "name"))

	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/n", nil)
	assert.Equal(t, true, s.Get("/unironic/nodes/n").Body["deleted"])
	second := s.CreateNode("n")
	assert.Equal(t, second, s.Get("/unironic/nodes/n").Body["uuid"])
	assert.Contains(t, s.Get("/unironic/nodes/n").Raw, first, "the earlier node is named")
	assert.Equal(t, true, s.Get("/unironic/nodes/" + first).Body["deleted"])
	s.Expect(http.StatusNotFound, "GET", "/unironic/nodes/never", nil)

	s.IdleConductor()
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/provision", obj{"target": "manage"})
	assert.Equal(t, "verify", s.Get("/unironic/nodes/n").Body["work"].(obj)["operation"])
	assert.Contains(t, s.Get("/unironic/conductors").Raw, `"nodes":2,"running":0,"due":1,"waiting":0`)
	holder, err := s.Store.RegisterConductor(t.Context(), "conductor-b", "", time.Hour)
	require.NoError(t, err)
	_, err = s.Store.ClaimWork(t.Context(), holder, 1)
	require.NoError(t, err)
	assert.Contains(t, s.Get("/unironic/conductors").Raw,
		`"plans":1,"polls":0,"nodes":[{"uuid":"`+second+`","name":"n"}]`)
}

func TestTheDashboardAndLogsAreBehindThePassword(t *testing.T) {
	t.Parallel()
	s, _ := apitest.NewGuarded(t)
	s.Expect(http.StatusUnauthorized, "GET", "/unironic/events", nil)
	for _, route := range ui.Routes(nil) {
		status := http.StatusUnauthorized
		if strings.HasPrefix(route.Pattern, "/unironic/login") { // There is no Keystone.
			status = http.StatusNotFound
		}
		s.Expect(status, route.Method, route.Pattern, nil)
	}
	for path, mediaType := range map[string]string{"/unironic/": "text/html", "/unironic": "text/html",
		"/unironic/ui/main.js": "text/javascript"} {
		header := s.Get(path, apitest.As("viewer", "look")...).Header
		assert.Contains(t, header.Get("Content-Type"), mediaType)
		assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
	}
	for _, name := range []string{"ui.go", "..", ".", "%00", "..%2Fui%2Fmain.js"} {
		s.Expect(http.StatusNotFound, "GET", "/unironic/ui/"+name, nil, apitest.As("viewer", "look")...)
	}

	s.StoreNodes(2, func(i int, n *model.Node) { n.Name = new(fmt.Sprint("n", i)) })
	require.NoError(t, s.Store.InTx(t.Context(), func(tx *db.Tx) error {
		return tx.KeepAgentLog(t.Context(), 1, model.OpDeploy, []byte("archive"))
	}))
	assert.Equal(t, []any{nil}, s.Get("/unironic/nodes/n0", apitest.As("viewer", "look")...).Column("agent_logs", "path"))
	path := s.Get("/unironic/nodes/n0", apitest.As("admin", "open:sesame")...).Column("agent_logs", "path")[0].(string)
	s.Expect(http.StatusForbidden, "GET", path, nil, apitest.As("viewer", "look")...)
	assert.Equal(t, "archive", s.Get(path, apitest.As("admin", "open:sesame")...).Raw)
	s.Expect(http.StatusNotFound, "GET", "/unironic/nodes/n1/agent-logs/1", nil, apitest.As("admin", "open:sesame")...)
}
