package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/budget"
)

func TestAListInBatchesIsTheSameList(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	const count = 20
	s.StoreNodes(count, func(i int, n *model.Node) {
		n.Name = new(fmt.Sprintf("n%02d", i*7%count))
		n.Extra = obj{"a": []any{obj{"<b>": "\n"}, i}, "text": strings.Repeat("x", i%2*500<<10)}
	})
	page := s.Get("/v1/nodes/detail?sort_key=name&sort_dir=desc&limit=19")
	var shown []string
	for i := count - 1; i > 0; i-- {
		shown = append(shown, s.Get(fmt.Sprintf("/v1/nodes/n%02d", i)).Raw)
	}
	last, next := page.Column("nodes", "uuid")[18], model.Text(page.Body, "next")
	assert.Empty(t, s.Serve("GET", "/v1/nodes", "", nil, "").Header().Get("Content-Length"), "it is streamed")
	assert.Equal(t, 0, strings.Index(page.Raw, `{"nodes":[`+strings.Join(shown, ",")+`],"next":`))
	assert.Contains(t, page.Header.Get("Link"), fmt.Sprint("marker=", last))
	assert.Equal(t, []any{"n00"}, s.Get(next).Column("nodes", "name"))
}

func TestOnlyLargeItemsWaitForMemory(t *testing.T) {
	t.Parallel()
	admitted := budget.New(10 * time.Millisecond)
	s := apitest.New(t, func(cfg *api.Config) { cfg.Budget = admitted })
	large := obj{"text": strings.Repeat("x", 200<<10)}
	small := s.CreateNode("small")
	fat := s.CreateNode("fat", obj{"extra": large})
	port := s.Create("ports", obj{"node_uuid": fat, "address": "52:54:00:00:00:01", "extra": large})
	s.Create("deploy_templates", obj{"name": "CUSTOM_T", "steps": []any{
		obj{"interface": "deploy", "step": "s", "args": large, "priority": 1},
	}})
	other := admitted.Work.Open()
	require.NoError(t, other.Grow(t.Context(), 1<<30))

	waiting := []string{
		"/v1/nodes/fat", "/v1/nodes/detail", "/unironic/nodes/fat", "/v1/ports/" + port, "/v1/ports/detail",
		"/v1/deploy_templates/CUSTOM_T", "/v1/deploy_templates?detail=true",
	}
	for _, path := range waiting {
		assert.Contains(t, s.Expect(http.StatusServiceUnavailable, "GET", path, nil).Fault(), "memory", path)
	}
	s.Expect(http.StatusServiceUnavailable, "DELETE", "/v1/nodes/fat", nil)

	for _, path := range []string{"/v1/nodes/small", "/v1/nodes?limit=1", "/unironic/nodes", "/unironic/ready"} {
		s.Get(path)
	}
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/small", apitest.Add("/extra/a", 1))
	s.Expect(http.StatusNotFound, "GET", "/v1/nodes/none", nil)
	s.Expect(http.StatusNotFound, "GET", "/v1/lookup?node_uuid="+small, nil)
	assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", "/v1/heartbeat/"+fat,
		obj{"callback_url": "http://127.0.0.1:9"}).Fault(), "token", "a fat node's agent does not wait")

	other.Release()
	for _, path := range waiting {
		s.Get(path)
	}
}

func TestStepsDoNotGetAConfigDrivesRoom(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("n")
	s.Run("n", "manage")
	steps := []any{obj{"interface": "deploy", "step": "s", "args": obj{"a": strings.Repeat("x", rest.MiB)}}}
	assert.Equal(t, "clean_steps is larger than 1 MiB.", s.Expect(http.StatusRequestEntityTooLarge, "PUT",
		"/v1/nodes/n/states/provision", obj{"target": "clean", "clean_steps": steps}).Fault())
}

func TestALargeListHidesSecretsFromAReadOnlyUser(t *testing.T) {
	t.Parallel()
	s, _ := apitest.NewGuarded(t)
	s.StoreNodes(1, func(_ int, n *model.Node) {
		n.Extra = obj{"a": obj{"password": "planted-secret"}, "text": strings.Repeat("x", 200<<10)}
	})
	assert.Contains(t, s.Get("/v1/nodes/detail", apitest.As("admin", "open:sesame")...).Raw, "planted-secret")
	assert.NotContains(t, s.Get("/v1/nodes/detail", apitest.As("viewer", "look")...).Raw, "planted-secret")
}
