package notify

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/rs/zerolog"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/openapi"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

const secretPath = "/services/T024BE7LD/B0C9QX1ZP/k3Jd8sPq0WvXyZ"

var messageSchema = sync.OnceValues(func() (*openapi3.Schema, error) {
	encoded, err := openapi.JSON()
	if err != nil {
		return nil, err
	}
	described, err := openapi3.NewLoader().LoadFromData(encoded)
	if err != nil {
		return nil, err
	}
	return described.Components.Schemas["WebhookMessage"].Value, nil
})

// site is a database with a conductor's row, a receiver, and a Notifier that works only when the test says so.
type site struct {
	*Notifier
	t         *testing.T
	clock     *dbtest.Clock
	conductor string
	verifier  *standard.Webhook
	log       strings.Builder
	backlog   int
	age       time.Duration

	mutex sync.Mutex
	// answer is nil while the receiver accepts.
	answer   http.HandlerFunc
	attempts []string
	accepted []body
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{t: t}
	config, secret := Config{Observer: s, DashboardURL: "https://bm.example.com/unironic", Log: zerolog.New(&s.log)}, NewSecret()
	config.Store, s.clock = dbtest.New(t)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	var err error
	s.conductor, err = config.Store.RegisterConductor(t.Context(), "conductor", "", 1000*time.Hour)
	require.NoError(t, err)
	s.verifier, err = standard.NewWebhook(secret)
	require.NoError(t, err)
	config.Secrets, err = ParseSecrets(secret)
	require.NoError(t, err)
	config.Receiver, err = NewReceiver(server.URL+secretPath, "unironic/test")
	require.NoError(t, err)
	s.Notifier, err = Open(t.Context(), config)
	require.NoError(t, err)
	return s
}

func (s *site) WebhookPosted(bool)                            {}
func (s *site) WebhookBacklog(notices int, age time.Duration) { s.backlog, s.age = notices, age }

// ServeHTTP holds every request against the reference library of Standard Webhooks, and against the API's description.
func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	raw, err := io.ReadAll(r.Body)
	assert.NoError(s.t, err)
	assert.Equal(s.t, "POST "+secretPath+" application/json", r.Method+" "+r.URL.Path+" "+r.Header.Get("Content-Type"))
	assert.NoError(s.t, s.verifier.Verify(raw, r.Header))
	var message body
	var untyped map[string]any
	assert.NoError(s.t, json.Unmarshal(raw, &message))
	assert.NoError(s.t, json.Unmarshal(raw, &untyped))
	assert.Equal(s.t, message.ID, r.Header.Get("webhook-id"))
	if schema, err := messageSchema(); assert.NoError(s.t, err) {
		assert.NoError(s.t, schema.VisitJSON(untyped))
	}
	if s.attempts = append(s.attempts, string(raw)); s.answer != nil {
		s.answer(w, r)
	} else {
		s.accepted = append(s.accepted, message)
	}
}

func (s *site) answerWith(answer http.HandlerFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.answer = answer
}

func (s *site) attempted() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.attempts
}

// work has the Notifier look and deliver once after each step of the clock, and returns the messages that were accepted.
func (s *site) work(steps int, step time.Duration) (accepted []body) {
	for range steps {
		s.clock.Advance(step)
		require.NoError(s.t, s.Store.OpenWebhook(s.t.Context())) // On a busy machine the next look would be due later.
		require.NoError(s.t, s.look(s.t.Context()))
		require.NoError(s.t, s.deliver(s.t.Context()))
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	accepted, s.accepted = s.accepted, nil
	return accepted
}

// toldWithin returns the only message of the next seconds.
func (s *site) toldWithin(seconds int) body {
	s.t.Helper()
	accepted := s.work(seconds, time.Second)
	require.Len(s.t, accepted, 1)
	return accepted[0]
}

func (s *site) node(name string) *model.Node {
	node := &model.Node{Name: &name, State: model.Active, Driver: "fake-hardware"}
	require.NoError(s.t, s.Store.InTx(s.t.Context(), func(tx *db.Tx) error {
		return tx.CreateNode(s.t.Context(), node, dbtest.Tester.Because("created", "A test needs it."))
	}))
	return node
}

// maintain lifts the maintenance if the reason is empty.
func (s *site) maintain(node *model.Node, fault model.Fault, reason string) {
	require.NoError(s.t, dbtest.Change(s.t, s.Store, node.ID, func(tx *db.Tx, n *model.Node) error {
		if n.Maintenance, n.Fault, n.MaintenanceReason = reason != "", fault, nil; n.Maintenance {
			n.MaintenanceReason = &reason
		}
		return tx.SaveNode(s.t.Context(), n, dbtest.Tester.Because("maintenance", "A test wants it."))
	}))
}

func (s *site) queue(rollout model.RolloutNotice) {
	require.NoError(s.t, s.Store.InTx(s.t.Context(), func(tx *db.Tx) error {
		return tx.QueueRolloutNotice(s.t.Context(), rollout)
	}))
}

// summaries returns the event of each message, and the names of its nodes.
func summaries(messages []body) (lines []string) {
	for _, message := range messages {
		line := string(message.Event)
		for _, node := range message.Data.Nodes {
			line += " " + node.Name
		}
		lines = append(lines, line)
	}
	return lines
}
