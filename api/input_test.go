package api_test

import (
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

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/rest"
	"unironic/api/rest/resttest"
	"unironic/db/model"
)

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestBadBodiesNameTheirCause(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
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
		assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", "/v1/nodes", body).Fault(), cause)
	}
	s.Expect(http.StatusCreated, "POST", "/v1/nodes",
		`{"driver": "fake-hardware", "name": "deep", "extra": `+nested(24)+`}`)
	deeper := apitest.Add("/extra"+strings.Repeat("/a", 24), obj{"b": 1})
	assert.Contains(t, s.Expect(http.StatusBadRequest, "PATCH", "/v1/nodes/deep", deeper).Fault(), "25 levels")
}

func TestBodiesAreBounded(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("n")
	padded := func(body string, size int) io.Reader { // of unknown length
		return io.MultiReader(strings.NewReader(body), strings.NewReader(strings.Repeat(" ", size-len(body))))
	}
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", padded("[]", rest.MiB))
	assert.Equal(t, "Client",
		s.Expect(http.StatusRequestEntityTooLarge, "PATCH", "/v1/nodes/n", padded("[]", rest.MiB+1)).Body["faultcode"])
	for range 3 { // More than the budget holds at once, since each counts as 64 MiB.
		assert.Contains(t, s.Expect(http.StatusBadRequest, "PUT", "/v1/nodes/n/states/provision",
			padded(`{"target": "x"}`, 2*rest.MiB)).Fault(), `"x"`)
	}
	manyValues := `{"target": "clean", "clean_steps": [` + strings.Repeat("0,", rest.MaxValues) + `0]}`
	s.Expect(http.StatusRequestEntityTooLarge, "PUT", "/v1/nodes/n/states/provision", manyValues)
	manyObjects := `{"target": "clean", "clean_steps": [` + strings.Repeat(`{"":0},`, rest.MaxObjects) + `0]}`
	assert.Contains(t,
		s.Expect(http.StatusRequestEntityTooLarge, "PUT", "/v1/nodes/n/states/provision", manyObjects).Fault(), "objects")

	announced := httptest.NewRequest(http.MethodPut, "/v1/nodes/n/states/provision", strings.NewReader("{}"))
	announced.ContentLength = 64*rest.MiB + 1
	recorded := httptest.NewRecorder()
	s.Handler.ServeHTTP(recorded, announced)
	assert.Equal(t, http.StatusRequestEntityTooLarge, recorded.Code)
}

func TestInputAsPeopleGiveIt(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	const extra = `{"big":123456789012345678901234567890,"huge":1e999,"nul":"\u0000","price":1.10}`
	created := s.Expect(http.StatusCreated, "POST", "/v1/nodes",
		"\ufeff"+`{"driver": "fake-hardware", "name": "n",`+"\r\n"+`"extra": `+extra+"}\r\n")
	assert.Contains(t, s.Get("/v1/nodes/"+strings.ToUpper(model.Text(created.Body, "uuid"))).Raw, extra)

	for _, address := range []string{"52:54:00:AB:CD:EF", "52-54-00-ab-cd-ef", "5254.00AB.cdef",
		" 52:54:00:ab:cd:ef\n"} {
		id := s.Create("ports", obj{"node_ident": "n", "address": address})
		assert.Equal(t, []any{"52:54:00:ab:cd:ef"},
			s.Get("/v1/ports?address="+url.QueryEscape(address)).Column("ports", "address"))
		s.Expect(http.StatusNoContent, "DELETE", "/v1/ports/"+id, nil)
	}

	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/maintenance?reason=from+the+query", nil)
	assert.Equal(t, "from the query", s.Get("/v1/nodes/n").Body["maintenance_reason"])
	assert.Contains(t, s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/extra/a~1b~0", 1)).Body["extra"],
		"a/b~")
	s.Expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", apitest.Add("/extra/a~1b", 1), rest.VersionHeader, "1.97")
}

func requireSoundAnswer(t testing.TB, s *apitest.Site, recorded *httptest.ResponseRecorder, request ...any) {
	if recorded.Code >= http.StatusInternalServerError {
		log := s.Log.String()
		t.Fatalf("%.300q got %d\n%s", request, recorded.Code, log[max(0, len(log)-3000):])
	}
	require.True(t, recorded.Body.Len() == 0 || strings.HasPrefix(recorded.Header().Get("Content-Type"), "text/csv") ||
		json.Valid(recorded.Body.Bytes()), "%.300q got %q", request, recorded.Body)
}

func TestNoFieldValueGetsA500(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	schemas := apitest.Description(t)
	for path, good := range apitest.GoodRequests(s.CreateNode("n")) {
		item := "/v1/" + path + "/" + s.Create(path, good)
		shown := s.Get(item).Body
		creation := schemas.Paths.Value("/v1/" + path).Post.RequestBody.Value.Content["application/json"].Schema.Value
		for _, value := range resttest.AwkwardValues() {
			for name := range creation.Properties {
				if !strings.HasSuffix(name, "_interface") || name == "boot_interface" {
					body := model.CloneObject(good)
					body[name] = value
					requireSoundAnswer(t, s, s.Serve("POST", "/v1/"+path, "", rest.AppendJSON(nil, body), ""), path,
						name, value)
				}
			}
			for name := range shown {
				requireSoundAnswer(t, s, s.Serve("PATCH", item, "", rest.AppendJSON(nil, apitest.Add("/"+name, value)),
					""), item, name, value)
			}
		}
		for name := range shown {
			requireSoundAnswer(t, s, s.Serve("PATCH", item, "",
				rest.AppendJSON(nil, []any{obj{"op": "remove", "path": "/" + name}}), ""), item, name)
		}
		requireSoundAnswer(t, s, s.Serve("GET", item, "", nil, ""), item)
	}
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func TestNoPathArgumentOrHeaderGetsA500(t *testing.T) {
	t.Parallel()
	s, random := apitest.New(t), rand.New(rand.NewPCG(3, 4))
	s.CreateNode("n")
	values := resttest.AwkwardValues()
	for _, route := range answeringRoutes() {
		for _, text := range resttest.AwkwardTexts {
			path := pathParameter.ReplaceAllLiteralString(route.Pattern, text)
			requireSoundAnswer(t, s, s.Serve(route.Method, path, "", nil, text), route.Method, path)
		}
		path := strings.NewReplacer("{node}", "n", "{driver}", "fake-hardware").Replace(route.Pattern)
		for _, name := range slices.Sorted(maps.Keys(route.Args)) {
			for _, text := range resttest.AwkwardTexts {
				query := url.Values{name: {text}}
				requireSoundAnswer(t, s, s.Serve(route.Method, path, query.Encode(), nil, text), route.Method, path,
					query)
			}
			for _, value := range values {
				body := obj{name: value}
				for _, needed := range route.Required {
					if needed != name {
						body[needed] = []string{"manage", "clean", "active", "power on", "pxe",
							"http://192.0.2.1"}[random.IntN(6)]
					}
				}
				if route.Method == http.MethodPut || route.Method == http.MethodPost {
					requireSoundAnswer(t, s, s.Serve(route.Method, path, "", rest.AppendJSON(nil, body), ""),
						route.Method, path, body)
				}
			}
		}
	}
}

func FuzzRequest(f *testing.F) {
	s := apitest.New(f, func(cfg *api.Config) { cfg.Log = cfg.Log.Level(zerolog.ErrorLevel) })
	s.IdleConductor()
	for path, good := range apitest.GoodRequests(s.CreateNode("n")) {
		f.Add("POST", "/v1/"+path, "", rest.AppendJSON(nil, good), "")
		f.Add("GET", "/v1/"+path, "limit=1&sort_key=uuid&fields=uuid", []byte(nil), "baremetal 1.99")
	}
	f.Add("PATCH", "/v1/nodes/n", "reset_interfaces=0", []byte(`[{"op": "add", "path": "/extra/a", "value": [1]}]`), "")
	f.Add("PUT", "/nodes/n/states/raid", "", []byte(`{"logical_disks": [{"size_gb": 1, "raid_level": "1"}]}`), "")
	f.Fuzz(func(t *testing.T, method, path, query string, body []byte, header string) {
		if strings.Contains(path, "/management/") {
			t.Skip("it waits for the conductor")
		}
		own := *s
		own.T = t
		requireSoundAnswer(t, s, own.Serve(method, path, query, body, header), method, path, query, body, header)
	})
}
