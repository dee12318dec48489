package api

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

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

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

type obj = model.Object

// site is the API on a real socket, with a database and a conductor of its own. Every answer that
// it gives is held against the OpenAPI description.
type site struct {
	t       testing.TB
	url     string
	store   *db.Store
	handler http.Handler
	log     *lockedBuffer
	worker  *conductor.Conductor
}

func newSite(t testing.TB, configure ...func(*Config)) *site {
	return newSiteOn(t, dbtest.URL(t), configure...)
}

func newSiteOn(t testing.TB, databaseURL string, configure ...func(*Config)) *site {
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
		Tools: steps.Tools{Settings: settings, BMCs: registry.Open(registry.Options{}), Cache: downloads, Preparer: pxe.NewPreparer(downloads, pxe.PreparerConfig{})},
	})
	require.NoError(t, err)
	t.Cleanup(running.Stop)

	s := &site{t: t, store: store, log: &lockedBuffer{}, worker: running}
	cfg := Config{Store: store, Intake: intake.New(intake.Config{Store: store, Settings: settings}), Log: zerolog.New(s.log)}
	for _, change := range configure {
		change(&cfg)
	}
	s.handler, err = New(cfg)
	require.NoError(t, err)
	server.Config.Handler = heldToDescription(t, s.handler)
	server.Start()
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// idleConductor swaps the conductor for one that is alive and does no work, so that requests leave
// nodes busy and no machine is ever called.
func (s *site) idleConductor() {
	_, err := s.store.RegisterConductor(s.t.Context(), "conductor-a", "", 24*time.Hour)
	require.NoError(s.t, err)
	s.worker.Stop()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type answer struct {
	status int
	header http.Header
	raw    string
	body   obj
}

// fault is the sentence of an error.
func (a answer) fault() string {
	var fault struct{ Faultstring string }
	_ = json.Unmarshal([]byte(model.Text(a.body, "error_message")), &fault)
	return fault.Faultstring
}

// column lists one field of each item of a list.
func (a answer) column(list, field string) []any {
	var column []any
	for _, item := range listOfType[obj](a.body[list]) {
		column = append(column, item[field])
	}
	return column
}

// send asks at the latest version, unless the headers, given in pairs, say otherwise. A string or
// a reader is sent as it is, and any other body as JSON.
func (s *site) send(method, path string, body any, headers ...string) answer {
	s.t.Helper()
	var content io.Reader
	switch body := body.(type) {
	case nil:
	case string:
		content = strings.NewReader(body)
	case io.Reader:
		content = body
	default:
		content = bytes.NewReader(appendJSON(nil, body))
	}
	request, err := http.NewRequest(method, s.url+strings.TrimPrefix(path, s.url), content)
	require.NoError(s.t, err)
	request.Header.Set(versionHeader, "latest")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	got := answer{status: response.StatusCode, header: response.Header, raw: string(raw)}
	if bytes.HasPrefix(raw, []byte("{")) {
		require.NoError(s.t, model.Decode(raw, &got.body), "%s %s answered %s", method, path, raw)
	}
	return got
}

// expect is send for a request that must get the status.
func (s *site) expect(status int, method, path string, body any, headers ...string) answer {
	s.t.Helper()
	got := s.send(method, path, body, headers...)
	require.Equal(s.t, status, got.status, "%s %s answered %s", method, brief(path), brief(got.raw))
	return got
}

func (s *site) get(path string, headers ...string) answer {
	s.t.Helper()
	return s.expect(http.StatusOK, "GET", path, nil, headers...)
}

// create returns the new item's UUID.
func (s *site) create(collection string, fields obj) string {
	s.t.Helper()
	return model.Text(s.expect(http.StatusCreated, "POST", "/v1/"+collection, fields).body, "uuid")
}

func (s *site) createNode(name string, fields ...obj) string {
	s.t.Helper()
	all := obj{"driver": "fake-hardware", "name": name}
	for _, more := range fields {
		maps.Copy(all, more)
	}
	return s.create("nodes", all)
}

func add(path string, value any) []any { return []any{obj{"op": "add", "path": path, "value": value}} }

// run asks for each verb in turn, and waits until the node has come to rest.
func (s *site) run(node string, verbs ...string) {
	s.t.Helper()
	for _, verb := range verbs {
		s.expect(http.StatusAccepted, "PUT", "/v1/nodes/"+node+"/states/provision", obj{"target": verb})
		s.settle(node)
	}
}

func (s *site) settle(node string) (shown obj) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		shown = s.get("/v1/nodes/" + node).body
		return shown["reservation"] == nil && (shown["target_provision_state"] == nil || shown["last_error"] != nil)
	}, 30*time.Second, 5*time.Millisecond)
	return shown
}

// storeNodes puts nodes straight into the database, for states and numbers that take long to reach.
func (s *site) storeNodes(count int, fill func(int, *model.Node)) {
	s.t.Helper()
	require.NoError(s.t, s.store.InTx(s.t.Context(), func(tx *db.Tx) error {
		for i := range count {
			n := &model.Node{Driver: "fake-hardware", State: model.Enroll, Interfaces: map[string]string{}}
			for kind, choices := range new(intake.Intake).HardwareTypes()[0].Interfaces {
				n.Interfaces[kind] = choices[0]
			}
			fill(i, n)
			if err := tx.CreateNode(s.t.Context(), n, model.Actor{Client: "test"}.Because("created", "For a test.")); err != nil {
				return err
			}
		}
		return nil
	}))
}
