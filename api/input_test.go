package api

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestBadBodiesNameTheirCause(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for body, cause := range map[string]string{
		`{"driver": "fake-hardware"`:                               "ends too soon",
		`{"driver": 'fake-hardware'}`:                              "at byte 12",
		`{"driver": "fake-hardware"} {}`:                           "more follows",
		"{\"driver\": \"fake-\xff\"}":                              "UTF-8",
		`{"driver": "fake-hardware", "owner": "a\u0000"}`:          "owner must be valid UTF-8 without a NUL",
		`{"driver": "fake-hardware", "label": "a"}`:                `"label" cannot be given`,
		`{"driver": "fake-hardware", "extra": ` + nested(25) + `}`: "25 levels",
		`{"driver": "fake-hardware", "network_data": {"links": [{"type": "vlan", "id": "v"}], "networks": [], "services": []}}`: "network_data.links[0].vlan_mac_address is required",
	} {
		assert.Contains(t, s.expect(http.StatusBadRequest, "POST", "/v1/nodes", body).fault(), cause)
	}
	s.expect(http.StatusCreated, "POST", "/v1/nodes", `{"driver": "fake-hardware", "name": "deep", "extra": `+nested(24)+`}`)
	deeper := add("/extra"+strings.Repeat("/a", 24), obj{"b": 1})
	assert.Contains(t, s.expect(http.StatusBadRequest, "PATCH", "/v1/nodes/deep", deeper).fault(), "25 levels")
}

func TestBodiesAreBounded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.createNode("n")
	padded := func(body string, size int) io.Reader { // of unknown length
		return io.MultiReader(strings.NewReader(body), strings.NewReader(strings.Repeat(" ", size-len(body))))
	}
	s.expect(http.StatusOK, "PATCH", "/v1/nodes/n", padded("[]", mebibyte))
	assert.Equal(t, "Client", s.expect(http.StatusRequestEntityTooLarge, "PATCH", "/v1/nodes/n", padded("[]", mebibyte+1)).body["faultcode"])
	for range largeBodiesAtOnce + 1 {
		assert.Contains(t, s.expect(http.StatusBadRequest, "PUT", "/v1/nodes/n/states/provision", padded(`{"target": "x"}`, 2*mebibyte)).fault(), `"x"`)
	}
	manyValues := `{"target": "clean", "clean_steps": [` + strings.Repeat("0,", maxValues) + `0]}`
	s.expect(http.StatusRequestEntityTooLarge, "PUT", "/v1/nodes/n/states/provision", manyValues)

	announced := httptest.NewRequest(http.MethodPut, "/v1/nodes/n/states/provision", strings.NewReader("{}"))
	announced.ContentLength = 64*mebibyte + 1
	recorded := httptest.NewRecorder()
	s.handler.ServeHTTP(recorded, announced)
	assert.Equal(t, http.StatusRequestEntityTooLarge, recorded.Code)
}

func TestInputAsPeopleGiveIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const extra = `{"big":123456789012345678901234567890,"huge":1e999,"nul":"\u0000","price":1.10}`
	created := s.expect(http.StatusCreated, "POST", "/v1/nodes", "\ufeff"+`{"driver": "fake-hardware", "name": "n",`+"\r\n"+`"extra": `+extra+"}\r\n")
	assert.Contains(t, s.get("/v1/nodes/"+strings.ToUpper(model.Text(created.body, "uuid"))).raw, extra)

	for _, address := range []string{"52:54:00:AB:CD:EF", "52-54-00-ab-cd-ef", "5254.00AB.cdef", " 52:54:00:ab:cd:ef\n"} {
		id := s.create("ports", obj{"node_ident": "n", "address": address})
		assert.Equal(t, []any{"52:54:00:ab:cd:ef"}, s.get("/v1/ports?address="+url.QueryEscape(address)).column("ports", "address"))
		s.expect(http.StatusNoContent, "DELETE", "/v1/ports/"+id, nil)
	}

	s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/maintenance?reason=from+the+query", nil)
	assert.Equal(t, "from the query", s.get("/v1/nodes/n").body["maintenance_reason"])
	assert.Contains(t, s.expect(http.StatusOK, "PATCH", "/v1/nodes/n", add("/extra/a~1b~0", 1)).body["extra"], "a/b~")
	s.expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", add("/extra/a~1b", 1), versionHeader, "1.97")
}

var awkwardTexts = []string{
	"", " ", "\x00", "a\x00b", "\xff\xfe", "%", `\`, "?", "'; DROP TABLE nodes; --", "-1", "0", "1e999", "true", "é", "a,b,,", "{}",
	"99999999999999999999999999", strings.Repeat("x", 5000), "00000000-0000-4000-8000-000000000000", "fake", "CUSTOM_A",
}

func awkwardValues() []any {
	return append(anyList(awkwardTexts), nil, true, false, json.Number("1e999999"), json.Number("-0.5"), json.Number("7"),
		json.Number("99999999999999999999"), obj{}, obj{"\x00": nil}, []any{}, []any{nil}, []any{obj{}}, []any{[]any{"x"}})
}

// goodRequests holds a body that each collection accepts.
func goodRequests(node string) map[string]obj {
	step := obj{"interface": "deploy", "step": "s", "args": obj{}}
	with := func(key string) []any { return []any{obj{"interface": "deploy", "step": "s", "args": step, key: 1}} }
	return map[string]obj{
		"nodes":             {"driver": "fake-hardware", "properties": obj{"local_gb": 1}},
		"ports":             {"node_uuid": node, "address": "52:54:00:00:00:01", "local_link_connection": obj{"port_id": "1", "hostname": "h"}},
		"portgroups":        {"node_uuid": node},
		"chassis":           {},
		"volume/connectors": {"node_uuid": node, "type": "iqn", "connector_id": "c"},
		"volume/targets":    {"node_uuid": node, "volume_type": "iscsi", "volume_id": "v", "boot_index": 0},
		"allocations":       {"resource_class": "gold"},
		"deploy_templates":  {"name": "CUSTOM_T", "steps": with("priority")},
		"runbooks":          {"name": "CUSTOM_R", "steps": with("order")},
		"inspection_rules":  {"actions": []any{obj{"op": "fail", "args": []any{"no"}}}},
	}
}

// serve skips the socket, which would not carry every one of these requests.
func (s *site) serve(method, path, query string, body []byte, header string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "/", bytes.NewReader(body))
	request.Method, request.URL.Path, request.URL.RawQuery = method, path, query
	request.Header.Set(versionHeader, "latest")
	for _, name := range []string{"User-Agent", "Authorization", "OpenStack-API-Version", "Content-Type"} {
		request.Header.Set(name, header)
	}
	recorded := httptest.NewRecorder()
	s.handler.ServeHTTP(recorded, request)
	return recorded
}

func requireSoundAnswer(t testing.TB, s *site, recorded *httptest.ResponseRecorder, request ...any) {
	if recorded.Code >= http.StatusInternalServerError {
		log := s.log.String()
		t.Fatalf("%.300q got %d\n%s", request, recorded.Code, log[max(0, len(log)-3000):])
	}
	require.True(t, recorded.Body.Len() == 0 || json.Valid(recorded.Body.Bytes()), "%.300q got %q", request, recorded.Body)
}

func TestNoFieldValueGetsA500(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	schemas := description(t)
	for path, good := range goodRequests(s.createNode("n")) {
		item := "/v1/" + path + "/" + s.create(path, good)
		shown := s.get(item).body
		creation := schemas.Paths.Value("/v1/" + path).Post.RequestBody.Value.Content["application/json"].Schema.Value
		for _, value := range awkwardValues() {
			for name := range creation.Properties {
				if !strings.HasSuffix(name, "_interface") || name == "boot_interface" {
					body := model.CloneObject(good)
					body[name] = value
					requireSoundAnswer(t, s, s.serve("POST", "/v1/"+path, "", appendJSON(nil, body), ""), path, name, value)
				}
			}
			for name := range shown {
				requireSoundAnswer(t, s, s.serve("PATCH", item, "", appendJSON(nil, add("/"+name, value)), ""), item, name, value)
			}
		}
		for name := range shown {
			requireSoundAnswer(t, s, s.serve("PATCH", item, "", appendJSON(nil, []any{obj{"op": "remove", "path": "/" + name}}), ""), item, name)
		}
		requireSoundAnswer(t, s, s.serve("GET", item, "", nil, ""), item)
	}
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func TestNoPathArgumentOrHeaderGetsA500(t *testing.T) {
	t.Parallel()
	s, random := newSite(t), rand.New(rand.NewPCG(3, 4))
	s.createNode("n")
	values := awkwardValues()
	for _, route := range allRoutes() {
		for _, text := range awkwardTexts {
			path := pathParameter.ReplaceAllLiteralString(route.pattern, text)
			requireSoundAnswer(t, s, s.serve(route.method, path, "", nil, text), route.method, path)
		}
		path := strings.NewReplacer("{node}", "n", "{driver}", "fake-hardware").Replace(route.pattern)
		for _, name := range slices.Sorted(maps.Keys(route.takes)) {
			for _, text := range awkwardTexts {
				query := url.Values{name: {text}}
				requireSoundAnswer(t, s, s.serve(route.method, path, query.Encode(), nil, text), route.method, path, query)
			}
			for _, value := range values {
				body := obj{name: value}
				for _, needed := range route.needs {
					if needed != name {
						body[needed] = []string{"manage", "clean", "active", "power on", "pxe", "http://192.0.2.1"}[random.IntN(6)]
					}
				}
				if route.method == http.MethodPut || route.method == http.MethodPost {
					requireSoundAnswer(t, s, s.serve(route.method, path, "", appendJSON(nil, body), ""), route.method, path, body)
				}
			}
		}
	}
}

func FuzzRequest(f *testing.F) {
	s := newSite(f, func(cfg *Config) { cfg.Log = cfg.Log.Level(zerolog.ErrorLevel) })
	s.idleConductor()
	for path, good := range goodRequests(s.createNode("n")) {
		f.Add("POST", "/v1/"+path, "", appendJSON(nil, good), "")
		f.Add("GET", "/v1/"+path, "limit=1&sort_key=uuid&fields=uuid", []byte(nil), "baremetal 1.99")
	}
	f.Add("PATCH", "/v1/nodes/n", "reset_interfaces=0", []byte(`[{"op": "add", "path": "/extra/a", "value": [1]}]`), "")
	f.Add("PUT", "/nodes/n/states/raid", "", []byte(`{"logical_disks": [{"size_gb": 1, "raid_level": "1"}]}`), "")
	f.Fuzz(func(t *testing.T, method, path, query string, body []byte, header string) {
		if strings.Contains(path, "/management/") {
			t.Skip("it waits for the conductor")
		}
		own := *s
		own.t = t
		requireSoundAnswer(t, s, own.serve(method, path, query, body, header), method, path, query, body, header)
	})
}
