package steps

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

func callsOrigin(r *rig) {
	r.store.calls = []model.APICall{{URL: r.origin + "/kernel", Timeout: time.Minute}}
}

func TestAPICall(t *testing.T) {
	t.Parallel()
	// answering has the rule call a server that gives the statuses in turn, and checks the pauses between the calls.
	answering := func(sensitive bool, pauses []time.Duration, statuses ...int) func(*rig) {
		return func(r *rig) {
			inspectsByBMC(r)
			var mu sync.Mutex
			var asked []time.Time
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				status := statuses[min(len(asked), len(statuses)-1)]
				if asked = append(asked, r.store.Now()); status == http.StatusTooManyRequests {
					w.Header().Set("Retry-After", "100")
				}
				w.WriteHeader(status)
			}))
			r.t.Cleanup(func() {
				server.Close()
				if assert.Len(r.t, asked, len(pauses)+1) {
					for i, pause := range pauses {
						assert.WithinRange(r.t, asked[i+1], asked[i].Add(pause), asked[i].Add(2*pause+5*time.Second))
					}
				}
			})
			r.store.calls = []model.APICall{{
				Rule: "r1", Sensitive: sensitive, URL: server.URL, Timeout: time.Minute, Retries: 3, Backoff: 10 * time.Second,
			}}
		}
	}
	applied := func(times int) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) { assert.Len(t, r.store.applied, times) }
	}
	runCases(t, verb("inspect"), map[string]stepCase{
		"it succeeds": {given: answering(false, nil, 204), then: applied(1)},
		"the server names the pause": {
			given: answering(false, []time.Duration{100 * time.Second}, 429, 200), then: applied(1),
		},
		"the retries run out": {
			given: answering(false, []time.Duration{0, 20 * time.Second, 40 * time.Second}, 503),
			fails: "inspection rule r1: api-call failed at attempt 4: HTTP 503 from 127.0.0.1", then: applied(0),
		},
		"a refusal is final": {
			given: answering(true, nil, 404), fails: "attempt 1: HTTP 404; the rest is hidden", then: applied(0),
		},
	})
}
