package integration

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// webhookPost is a request that waits for the test to send its status.
type webhookPost struct {
	header http.Header
	body   []byte
	status chan<- int
}

// startWebhookReceiver returns its URL, whose path ends in webhookToken.
func startWebhookReceiver(t testing.TB) (url string, posts <-chan webhookPost) {
	arrived := make(chan webhookPost)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := make(chan int, 1)
		select {
		case arrived <- webhookPost{r.Header, body, status}:
		case <-r.Context().Done():
		}
		select {
		case code := <-status:
			http.Error(w, r.URL.Path, code)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/hooks/" + webhookToken, arrived
}

const webhookToken = "k3Jd8sPq0WvXyZ"

func TestTheWebhookIsToldThroughAKillByAProcessWithoutAConductor(t *testing.T) {
	t.Parallel()
	url, posts := startWebhookReceiver(t)
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--lease-ttl", "1h")
	assert.NotContains(t, s.serve("--webhook-url", strings.TrimPrefix(url, "http://")).refusal(), webhookToken)
	folder := t.TempDir()
	front := s.serve("--roles", "api", "--data-dir", folder, "--webhook-url", url, "--public-url", "https://bm.example.com/")
	front.start()
	conductor := s.conductor("untold").start()
	verifier, err := standard.NewWebhook(strings.TrimSpace(readFile(t, filepath.Join(folder, "webhook.secret"))))
	require.NoError(t, err)
	expect := func(words string) (post webhookPost) {
		t.Helper()
		post = await.Receive(t, posts)
		require.NoError(t, verifier.Verify(post.body, post.header))
		var message struct{ Text string }
		require.NoError(t, json.Unmarshal(post.body, &message))
		require.Contains(t, message.Text, words)
		return post
	}

	h := s.addHost(sim.MachineConfig{})
	h.expect(202, "PUT", h.path("/maintenance"), object{"reason": "a new fan"})
	first := expect("https://bm.example.com/unironic#/nodes/" + h.uuid)
	h.expect(202, "DELETE", h.path("/maintenance"), nil)
	h.run("manage", "manageable") // while the receiver hangs
	front.kill()
	front.start()
	s.sql(`UPDATE webhook SET next_post_at = now()`)
	again := expect("`a new fan`")
	assert.Equal(t, first.body, again.body)
	again.status <- http.StatusBadGateway
	s.awaitSample(`webhook_posts_total{outcome="failed"}`, 1)
	s.awaitSample(`webhook_undelivered_notices`, 1)
	expect("`a new fan`").status <- http.StatusOK
	expect("no longer needs attention").status <- http.StatusOK

	s.killConductor(conductor)
	database := openSQLSession(t, s.databaseURL)
	await.Until(t, func() error {
		return await.Check(database.holds(`EXISTS (SELECT FROM watched_nodes WHERE seen <> '')`), "no look has noticed")
	})
	s.sql(`UPDATE watched_nodes SET seen_at = seen_at - interval '1 min'`)
	expect("No conductor serves the node").status <- http.StatusOK
	assert.NotContains(t, front.output.String(), webhookToken)
}
