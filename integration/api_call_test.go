package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestAnInspectionRuleCallsAnAPI(t *testing.T) {
	t.Parallel()
	const secret = "T0123-the-hooks-own"
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--discovery")
	server := s.serve().start()
	called, statuses := make(chan string, 10), make(chan int, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, secret, r.Header.Get("X-Site"))
		called <- r.URL.Query().Get("node")
		http.Error(w, r.RequestURI, <-statuses)
	}))
	t.Cleanup(hook.Close)
	s.expect(201, "POST", "/v1/inspection_rules", object{"actions": []object{
		{"op": "api-call", "args": object{
			"url": hook.URL + "/" + secret + "?node={node.uuid}", "headers": object{"X-Site": secret}, "timeout": 120,
		}},
		{"op": "extend-attribute", "args": []any{"/extra/seen", "yes"}},
	}})

	h := s.manageableHost(sim.MachineConfig{})
	statuses <- http.StatusForbidden
	failed := h.run("inspect", "inspect failed")
	assert.Contains(t, failed.LastError, "HTTP 403")
	assert.Nil(t, failed.Extra["seen"])

	statuses <- http.StatusServiceUnavailable
	statuses <- http.StatusOK
	h.run("manage", "manageable")
	inspectedByAgent(h)
	assert.Equal(t, []any{"yes"}, h.node().Extra["seen"])
	assert.Len(t, called, 3)
	assert.Equal(t, []string{h.uuid, h.uuid, h.uuid}, []string{<-called, <-called, <-called})

	statuses <- http.StatusOK
	var answer struct{ Node struct{ UUID string } }
	s.expect(202, "POST", "/v1/continue_inspection", object{
		"inventory": object{"interfaces": []object{{"name": "eth0", "mac_address": "0a:00:00:00:00:01"}}},
	}).into(&answer)
	discovered := &host{site: s, uuid: answer.Node.UUID}
	assert.Empty(t, discovered.settle("enroll").LastError)
	assert.Equal(t, discovered.uuid, <-called)

	explained := h.expect(200, "GET", "/unironic/nodes/"+h.uuid, nil).body
	assert.NotContains(t, fmt.Sprint(failed.LastError, h.history(), string(explained), server.output.String()), secret)
}
