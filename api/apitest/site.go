// Package apitest runs the whole API for the tests of its packages. A site is the API on a loopback socket, with a
// database and a conductor of its own.
package apitest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/rest"
	"unironic/conductor"
	"unironic/conductor/intake"
	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/pxe"
	"unironic/pxe/cache"
)

type obj = model.Object

// Site checks every answer that it gives against the OpenAPI description.
type Site struct {
	T         testing.TB
	URL       string
	Store     *db.Store
	Handler   http.Handler
	Log       *Log
	Conductor *conductor.Conductor
	// Headers go with every request, in pairs.
	Headers []string
}

func New(t testing.TB, configure ...func(*api.Config)) *Site {
	return NewOn(t, dbtest.URL(t), configure...)
}

func NewOn(t testing.TB, databaseURL string, configure ...func(*api.Config)) *Site {
	store, err := db.Open(t.Context(), db.Config{URL: databaseURL})
	require.NoError(t, err)
	t.Cleanup(store.Close)
	downloads, err := cache.Open(cache.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(nil)
	address := "http://" + server.Listener.Addr().String()
	settings := plan.Settings{APIURL: address, BootURL: address}.WithDefaults()
	running, err := conductor.Start(t.Context(), conductor.Config{
		Store: store, Log: zerolog.Nop(), Name: "conductor-a",
		Tools: steps.Tools{
			Settings: settings, BMCs: registry.Open(registry.Options{}), Cache: downloads,
			Preparer: pxe.NewPreparer(downloads, pxe.PreparerConfig{}),
		},
	})
	require.NoError(t, err)
	t.Cleanup(running.Stop)

	s := &Site{T: t, Store: store, Log: &Log{}, Conductor: running}
	cfg := api.Config{Store: store, Log: zerolog.New(s.Log)}
	for _, change := range configure {
		change(&cfg)
	}
	if cfg.Intake == nil {
		cfg.Intake = intake.New(intake.Config{Store: store, Settings: settings, HasProjects: cfg.Auth.HasProjects()})
	}
	s.Handler, err = api.New(cfg)
	require.NoError(t, err)
	server.Config.Handler = checkedAgainstDescription(t, s.Handler)
	server.Start()
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// IdleConductor swaps the conductor for one that is alive and does no work, so that requests leave
// nodes busy and no machine is ever called.
func (s *Site) IdleConductor() {
	_, err := s.Store.RegisterConductor(s.T.Context(), "conductor-a", "", 24*time.Hour)
	require.NoError(s.T, err)
	s.Conductor.Stop()
}

// Log holds what the API has logged.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Log) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *Log) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type Answer struct {
	Status int
	Header http.Header
	Raw    string
	Body   obj
}

// Fault is the sentence of an error.
func (a Answer) Fault() string {
	var fault struct{ Faultstring string }
	_ = json.Unmarshal([]byte(model.Text(a.Body, "error_message")), &fault)
	return fault.Faultstring
}

// Column lists one field of each item of a list.
func (a Answer) Column(list, field string) []any {
	var column []any
	for _, item := range rest.ListOfType[obj](a.Body[list]) {
		column = append(column, item[field])
	}
	return column
}

// Send asks at the latest version, unless the headers, given in pairs, say otherwise. A string or
// a reader is sent as it is, and any other body as JSON.
func (s *Site) Send(method, path string, body any, headers ...string) Answer {
	s.T.Helper()
	var content io.Reader
	switch body := body.(type) {
	case nil:
	case string:
		content = strings.NewReader(body)
	case io.Reader:
		content = body
	default:
		content = bytes.NewReader(rest.AppendJSON(nil, body))
	}
	url := s.URL + strings.TrimPrefix(path, s.URL)
	request, err := http.NewRequestWithContext(s.T.Context(), method, url, content)
	require.NoError(s.T, err)
	request.Header.Set(rest.VersionHeader, "latest")
	headers = slices.Concat(s.Headers, headers)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.T, err)
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	require.NoError(s.T, err)
	got := Answer{Status: response.StatusCode, Header: response.Header, Raw: string(raw)}
	if bytes.HasPrefix(raw, []byte("{")) {
		require.NoError(s.T, model.Decode(raw, &got.Body), "%s %s answered %s", method, path, raw)
	}
	return got
}

// Expect is Send for a request that must get the status.
func (s *Site) Expect(status int, method, path string, body any, headers ...string) Answer {
	s.T.Helper()
	got := s.Send(method, path, body, headers...)
	require.Equal(s.T, status, got.Status, "%s %s answered %s", method, model.Brief(path), model.Brief(got.Raw))
	return got
}

func (s *Site) Get(path string, headers ...string) Answer {
	s.T.Helper()
	return s.Expect(http.StatusOK, "GET", path, nil, headers...)
}

// Create returns the new item's UUID.
func (s *Site) Create(collection string, fields obj) string {
	s.T.Helper()
	return model.Text(s.Expect(http.StatusCreated, "POST", "/v1/"+collection, fields).Body, "uuid")
}

func (s *Site) CreateNode(name string, fields ...obj) string {
	s.T.Helper()
	all := obj{"driver": "fake-hardware", "name": name}
	for _, more := range fields {
		maps.Copy(all, more)
	}
	return s.Create("nodes", all)
}

func Add(path string, value any) []any { return []any{obj{"op": "add", "path": path, "value": value}} }

// Run asks for each verb in turn, and waits until the node is idle.
func (s *Site) Run(node string, verbs ...string) {
	s.T.Helper()
	for _, verb := range verbs {
		s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/"+node+"/states/provision", obj{"target": verb})
		s.Settle(node)
	}
}

func (s *Site) Settle(node string) (shown model.Object) {
	s.T.Helper()
	require.Eventually(s.T, func() bool {
		shown = s.Get("/v1/nodes/" + node).Body
		return shown["reservation"] == nil && (shown["target_provision_state"] == nil || shown["last_error"] != nil)
	}, 30*time.Second, 5*time.Millisecond)
	return shown
}

// StoreNodes puts nodes straight into the database, for states and numbers that take long to reach.
func (s *Site) StoreNodes(count int, fill func(int, *model.Node)) {
	s.T.Helper()
	require.NoError(s.T, s.Store.InTx(s.T.Context(), func(tx *db.Tx) error {
		for i := range count {
			n := &model.Node{Driver: "fake-hardware", State: model.Enroll, Interfaces: map[string]string{}}
			for kind, choices := range registry.HardwareTypes()[0].Interfaces {
				n.Interfaces[kind] = choices[0]
			}
			fill(i, n)
			if err := tx.CreateNode(s.T.Context(), n, dbtest.Tester.Because("created", "For a test.")); err != nil {
				return err
			}
		}
		return nil
	}))
}

// Walk follows a list's next links, and returns the UUIDs on all its pages.
func (s *Site) Walk(list, path string) (uuids []any) {
	for path != "" {
		page := s.Get(path)
		uuids, path = append(uuids, page.Column(list, "uuid")...), model.Text(page.Body, "next")
		require.Less(s.T, len(uuids), 5000, "the list does not end")
	}
	return uuids
}

// Serve skips the socket, which would not carry every one of these requests.
func (s *Site) Serve(method, path, query string, body []byte, header string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.T.Context(), http.MethodGet, "/", bytes.NewReader(body))
	request.Method, request.URL.Path, request.URL.RawQuery = method, path, query
	request.Header.Set(rest.VersionHeader, "latest")
	for _, name := range []string{"User-Agent", "Authorization", "OpenStack-API-Version", "Content-Type"} {
		request.Header.Set(name, header)
	}
	recorded := httptest.NewRecorder()
	s.Handler.ServeHTTP(recorded, request)
	return recorded
}

// GoodRequests holds a body that each collection accepts.
func GoodRequests(node string) map[string]model.Object {
	step := obj{"interface": "deploy", "step": "s", "args": obj{}}
	with := func(key string) []any {
		return []any{obj{"interface": "deploy", "step": "s", "args": step, key: 1}}
	}
	return map[string]obj{
		"nodes": {"driver": "fake-hardware", "properties": obj{"local_gb": 1}},
		"ports": {
			"node_uuid": node, "address": "52:54:00:00:00:01",
			"local_link_connection": obj{"port_id": "1", "hostname": "h"},
		},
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
