package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"unironic/drivers/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testPassword = "hunter2 & more"
	testSystem   = "/redfish/v1/systems/1"
	testSlot     = "/redfish/v1/media/cd"
	testSessions = "/redfish/v1/sessions"
	testImage    = "http://192.0.2.1/boot/0123456789abcdefSECRET/boot.iso"

	plainTree = `{
	"/redfish/v1": {"Systems": {"@odata.id": "/redfish/v1/systems"}, "Links": {"Sessions": {"@odata.id": "/redfish/v1/sessions"}}},
	"/redfish/v1/systems": {"@odata.type": "#ComputerSystemCollection.ComputerSystemCollection", "Members": [{"@odata.id": "/redfish/v1/systems/1"}]},
	"/redfish/v1/systems/1": {"PowerState": "Off",
		"Boot": {"BootSourceOverrideTarget": "None", "BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideMode": "UEFI"},
		"Links": {"Managers": [{"@odata.id": "/redfish/v1/managers/1"}]},
		"Actions": {"#ComputerSystem.Reset": {"target": "/redfish/v1/systems/1/reset"}}},
	"/redfish/v1/managers/1": {"ManagerType": "BMC", "PowerState": "On", "VirtualMedia": {"@odata.id": "/redfish/v1/media"}},
	"/redfish/v1/media": {"Members": [{"@odata.id": "/redfish/v1/media/cd"}]},
	"/redfish/v1/media/cd": {"MediaTypes": ["CD"], "Inserted": false, "Actions": {
		"#VirtualMedia.InsertMedia": {"target": "/redfish/v1/media/cd/insert"}, "#VirtualMedia.EjectMedia": {"target": "/redfish/v1/media/cd/eject"}}}}`
)

type object = map[string]any

// exchange is one request to a treeBMC.
type exchange struct {
	http.ResponseWriter
	*http.Request
	path string
	body object
}

func (e *exchange) is(method, path string) bool { return e.Method == method && e.path == path }

func (e *exchange) reply(status int, body string) bool {
	e.WriteHeader(status)
	_, _ = io.WriteString(e.ResponseWriter, body)
	return true
}

// treeBMC is the simulator's replay of a tree of resources, with what only these tests need: it applies writes to the
// tree, and plays habits that are a single odd answer.
type treeBMC struct {
	*httptest.Server

	mu       sync.Mutex
	tree     sim.Recording
	replay   *sim.Replay
	requests []string
	// habit runs under the lock before anything else, and reports whether it has answered.
	habit func(*exchange) bool
}

func newTreeBMC(t *testing.T, tree string) *treeBMC {
	t.Helper()
	var recorded sim.Recording
	require.NoError(t, json.Unmarshal([]byte(tree), &recorded))
	b := &treeBMC{tree: sim.Recording{}}
	b.replay = &sim.Replay{Recording: b.tree, Username: "admin", Password: testPassword, Write: b.write}
	for path, resource := range recorded {
		b.tree[strings.ToLower(path)] = resource
	}
	b.Server = httptest.NewUnstartedServer(b)
	b.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(b.Close)
	return b
}

// startPlain returns a BMC with the habit, and its machine.
func startPlain(t *testing.T, info object, habit func(*treeBMC, *exchange) bool) (*treeBMC, *Machine) {
	t.Helper()
	b := newTreeBMC(t, plainTree)
	if habit != nil {
		b.habit = func(e *exchange) bool { return habit(b, e) }
	}
	b.Start()
	return b, b.machine(t, newTestPool(t), info)
}

func newTestPool(t *testing.T) *Pool {
	t.Helper()
	pool := NewPool()
	t.Cleanup(func() { pool.Close(context.Background()) })
	return pool
}

func (b *treeBMC) machine(t *testing.T, pool *Pool, more object) *Machine {
	t.Helper()
	info := object{keyAddress: b.URL, keyUsername: "admin", keyPassword: testPassword}
	maps.Copy(info, more)
	config, err := ParseConfig(info)
	require.NoError(t, err)
	return pool.Machine(config)
}

// seen returns the requests since it was last called.
func (b *treeBMC) seen() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests := b.requests
	b.requests = nil
	return requests
}

func (b *treeBMC) openSessions() int { return b.replay.OpenSessions() }

func (b *treeBMC) edit(path string, fields object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tree[path] = merge(b.tree[path], fields)
}

func merge(into, fields object) object {
	if into == nil {
		into = object{}
	}
	for key, value := range fields {
		if inner, ok := value.(object); ok {
			old, _ := into[key].(object)
			value = merge(old, inner)
		}
		into[key] = value
	}
	return into
}

func newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	e := &exchange{ResponseWriter: w, Request: r, path: strings.ToLower(strings.TrimSuffix(r.URL.Path, "/"))}
	raw, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(raw, &e.body)
	r.Body = io.NopCloser(bytes.NewReader(raw))
	return e
}

func (b *treeBMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := newExchange(w, r)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests = append(b.requests, r.Method+" "+e.path)
	if b.habit == nil || !b.habit(e) {
		b.replay.ServeHTTP(behindNAT{w}, r)
	}
}

// behindNAT makes a BMC name its sessions by an address that the client cannot reach.
type behindNAT struct{ http.ResponseWriter }

func (w behindNAT) WriteHeader(status int) {
	if location := w.Header().Get("Location"); location != "" {
		w.Header().Set("Location", "https://bmc.invalid"+location)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (b *treeBMC) write(w http.ResponseWriter, r *http.Request) {
	switch e := newExchange(w, r); {
	case r.Method == http.MethodPost:
		b.act(e)
	case b.tree[e.path] == nil:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodPatch:
		merge(b.tree[e.path], e.body)
	}
}

func (b *treeBMC) act(e *exchange) {
	for _, resource := range b.tree {
		actions, _ := resource["Actions"].(object)
		for name, value := range actions {
			if action, _ := value.(object); !strings.EqualFold(strings.TrimSuffix(fmt.Sprint(action["target"]), "/"),
				e.path) {
				continue
			}
			switch name {
			case "#ComputerSystem.Reset":
				resource["PowerState"] = map[any]string{"On": "On", "ForceOn": "On",
					"ForceOff": "Off"}[e.body["ResetType"]]
			case "#VirtualMedia.InsertMedia":
				merge(resource, object{"Image": e.body["Image"], "Inserted": true, "ConnectedVia": "URI"})
			case "#VirtualMedia.EjectMedia":
				merge(resource, object{"Image": nil, "Inserted": false, "ConnectedVia": "NotConnected"})
			}
			return
		}
	}
	e.WriteHeader(http.StatusNotFound)
}
