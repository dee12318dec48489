package api

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
)

// walk follows a list's next links, and returns the UUIDs on all its pages.
func (s *site) walk(list, path string) (uuids []any) {
	for path != "" {
		page := s.get(path)
		uuids, path = append(uuids, page.column(list, "uuid")...), model.Text(page.body, "next")
		require.Less(s.t, len(uuids), 5000, "the list does not end")
	}
	return uuids
}

func TestPagesAddUpToTheListInEveryOrder(t *testing.T) {
	t.Parallel()
	s, random := newSite(t), rand.New(rand.NewPCG(1, 2))
	texts, flags := []*string{nil, nil, new(""), new("a"), new("B"), new("é")}, []*bool{nil, new(true), new(false)}
	s.storeNodes(14, func(_ int, n *model.Node) {
		n.Owner, n.AutomatedClean = texts[random.IntN(len(texts))], flags[random.IntN(len(flags))]
	})
	all := s.get("/v1/nodes").column("nodes", "uuid")
	for _, i := range []int{9, 2, 5} {
		s.expect(http.StatusOK, "PATCH", fmt.Sprint("/v1/nodes/", all[i]), add("/instance_uuid", all[i]))
	}

	for _, field := range nodeForm.fields {
		if !field.is.sorts {
			s.expect(http.StatusBadRequest, "GET", "/v1/nodes?sort_key="+field.name, nil)
			continue
		}
		list := "/v1/nodes?fields=uuid&sort_key=" + field.name
		ascending := s.walk("nodes", list)
		assert.ElementsMatch(t, all, ascending, field.name)
		assert.Equal(t, ascending, s.walk("nodes", list+"&limit=4"), field.name)
		slices.Reverse(ascending)
		assert.Equal(t, ascending, s.walk("nodes", list+"&limit=4&sort_dir=desc"), field.name)
	}
	assert.Equal(t, []any{nil, "", "B", "a", "é"}, slices.Compact(s.get("/v1/nodes?fields=owner&sort_key=owner").column("nodes", "owner")))
}

func TestNextPageKeepsTheFilter(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.storeNodes(maxPageSize+3, func(i int, n *model.Node) {
		if i != maxPageSize+1 {
			n.ResourceClass = new("gold")
		}
	})
	assert.Len(t, s.walk("nodes", "/v1/nodes?resource_class=gold&fields=uuid"), maxPageSize+2)
	assert.Len(t, s.get("/v1/nodes?fields=uuid&limit=99999999999999999999999").body["nodes"], maxPageSize)
	assert.Contains(t, s.get("/v1/nodes?resource_class=gold&limit=2").header.Get("Link"), "resource_class=gold")
}

func TestFiltersByConductorAndFamily(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	parent := s.createNode("parent", obj{"shard": "s1"})
	child := s.createNode("child", obj{"parent_node": "parent"})
	s.create("ports", obj{"node_uuid": parent, "address": "52:54:00:00:00:01"})
	s.create("ports", obj{"node_uuid": child, "address": "52:54:00:00:00:02"})

	assert.Equal(t, []any{parent, child}, s.walk("nodes", "/v1/nodes?conductor=conductor-a&include_children=1"))
	assert.Empty(t, s.walk("nodes", "/v1/nodes?conductor=another"))
	assert.Equal(t, []any{child}, s.get("/v1/nodes/parent/children").body["children"])
	assert.Equal(t, []any{"52:54:00:00:00:01"}, s.get("/v1/ports?shard=s1,s2").column("ports", "address"))
	assert.Equal(t, []any{"52:54:00:00:00:02"}, s.get("/v1/nodes/child/ports").column("ports", "address"))
	assert.Equal(t, []any{"conductor-a"}, s.get("/v1/conductors?limit=1").column("conductors", "hostname"))
	assert.Empty(t, s.get("/v1/conductors?marker=conductor-a&sort_key=hostname").body["conductors"])
}

func TestLinksStartWithThePublicURL(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(cfg *Config) { cfg.PublicURL = "https://metal.example/baremetal/v1/" })
	created := s.expect(http.StatusCreated, "POST", "/nodes/", obj{"driver": "fake-hardware"})
	assert.Equal(t, "https://metal.example/baremetal/v1/nodes/"+model.Text(created.body, "uuid"), created.header.Get("Location"))

	_, err := New(Config{PublicURL: "metal.example:6385"})
	assert.ErrorContains(t, err, "https://host:port")
}

func BenchmarkDetailedNodes(b *testing.B) {
	s := newSite(b)
	s.storeNodes(maxPageSize, func(i int, n *model.Node) {
		n.Name = new(fmt.Sprint("worker-", i))
		n.DriverInfo = obj{"redfish_address": "https://192.0.2.1", "redfish_username": "admin", "redfish_password": "x"}
		n.Properties = obj{"cpu_arch": "x86_64", "capabilities": "boot_mode:uefi"}
	})
	request := httptest.NewRequest(http.MethodGet, "/v1/nodes/detail", strings.NewReader(""))
	request.Header.Set(versionHeader, "latest")
	b.Run("whole request", func(b *testing.B) {
		for b.Loop() {
			recorded := httptest.NewRecorder()
			s.handler.ServeHTTP(recorded, request)
			require.Equal(b, http.StatusOK, recorded.Code)
		}
	})
	b.Run("rendering", func(b *testing.B) {
		stored, err := db.Nodes.List(b.Context(), s.store, db.Page{})
		require.NoError(b, err)
		c := &call{server: s.handler.(*server), ctx: b.Context(), request: request, version: maxVersion}
		var out []byte
		for fields := nodeForm.visible(c, nil); b.Loop(); out = out[:0] {
			for _, n := range stored {
				out = nodeForm.appendItem(out, c, n, fields)
			}
		}
	})
}
