package v1_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/db/model"
)

func TestPagesAddUpToTheListInEveryOrder(t *testing.T) {
	t.Parallel()
	s, random := apitest.New(t), rand.New(rand.NewPCG(1, 2))
	texts, flags := []*string{nil, nil, new(""), new("a"), new("B"), new("é")}, []*bool{nil, new(true), new(false)}
	s.StoreNodes(14, func(_ int, n *model.Node) {
		n.Owner, n.AutomatedClean = texts[random.IntN(len(texts))], flags[random.IntN(len(flags))]
	})
	all := s.Get("/v1/nodes").Column("nodes", "uuid")
	for _, i := range []int{9, 2, 5} {
		s.Expect(http.StatusOK, "PATCH", fmt.Sprint("/v1/nodes/", all[i]), apitest.Add("/instance_uuid", all[i]))
	}

	for _, field := range v1.NodeForm.Fields {
		if !field.Value.Sorts {
			s.Expect(http.StatusBadRequest, "GET", "/v1/nodes?sort_key="+field.Name, nil)
			continue
		}
		list := "/v1/nodes?fields=uuid&sort_key=" + field.Name
		ascending := s.Walk("nodes", list)
		assert.ElementsMatch(t, all, ascending, field.Name)
		assert.Equal(t, ascending, s.Walk("nodes", list+"&limit=4"), field.Name)
		slices.Reverse(ascending)
		assert.Equal(t, ascending, s.Walk("nodes", list+"&limit=4&sort_dir=desc"), field.Name)
	}
	assert.Equal(t, []any{nil, "", "B", "a", "é"},
		slices.Compact(s.Get("/v1/nodes?fields=owner&sort_key=owner").Column("nodes", "owner")))
}

func TestNextPageKeepsTheFilter(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.StoreNodes(rest.MaxPageSize+3, func(i int, n *model.Node) {
		if i != rest.MaxPageSize+1 {
			n.ResourceClass = new("gold")
		}
	})
	assert.Len(t, s.Walk("nodes", "/v1/nodes?resource_class=gold&fields=uuid"), rest.MaxPageSize+2)
	assert.Len(t, s.Get("/v1/nodes?fields=uuid&limit=99999999999999999999999").Body["nodes"], rest.MaxPageSize)
	assert.Contains(t, s.Get("/v1/nodes?resource_class=gold&limit=2").Header.Get("Link"), "resource_class=gold")
}

func TestFiltersByConductorAndFamily(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	parent := s.CreateNode("parent", obj{"shard": "s1"})
	child := s.CreateNode("child", obj{"parent_node": "parent"})
	s.Create("ports", obj{"node_uuid": parent, "address": "52:54:00:00:00:01"})
	s.Create("ports", obj{"node_uuid": child, "address": "52:54:00:00:00:02"})

	assert.Equal(t, []any{parent, child}, s.Walk("nodes", "/v1/nodes?conductor=conductor-a&include_children=1"))
	assert.Empty(t, s.Walk("nodes", "/v1/nodes?conductor=another"))
	assert.Equal(t, []any{child}, s.Get("/v1/nodes/parent/children").Body["children"])
	assert.Equal(t, []any{"52:54:00:00:00:01"}, s.Get("/v1/ports?shard=s1,s2").Column("ports", "address"))
	assert.Equal(t, []any{"52:54:00:00:00:02"}, s.Get("/v1/nodes/child/ports").Column("ports", "address"))
	assert.Equal(t, []any{"conductor-a"}, s.Get("/v1/conductors?limit=1").Column("conductors", "hostname"))
	assert.Empty(t, s.Get("/v1/conductors?marker=conductor-a&sort_key=hostname").Body["conductors"])
}

func TestLinksStartWithThePublicURL(t *testing.T) {
	t.Parallel()
	s := apitest.New(t, func(cfg *api.Config) { cfg.PublicURL = "https://metal.example/baremetal/v1/" })
	created := s.Expect(http.StatusCreated, "POST", "/nodes/", obj{"driver": "fake-hardware"})
	assert.Equal(t, "https://metal.example/baremetal/v1/nodes/"+model.Text(created.Body, "uuid"),
		created.Header.Get("Location"))

	_, err := api.New(api.Config{PublicURL: "metal.example:6385"})
	assert.ErrorContains(t, err, "https://host:port")
}

func TestTheChildrenOfADeletedParentStayInTheList(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("parent")
	child := s.CreateNode("child", obj{"parent_node": "parent"})
	s.CreateNode("grandchild", obj{"parent_node": "child"})
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/parent", nil)

	assert.Equal(t, []any{child}, s.Walk("nodes", "/v1/nodes"))
	assert.Nil(t, s.Get("/v1/nodes/child").Body["parent_node"])
	assert.Equal(t, child, s.Get("/v1/nodes/grandchild").Body["parent_node"])
	assert.Contains(t, s.Get("/unironic/history?node=child").Column("history", "code"), "parent_deleted")
}
