package api

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMetricsAreServedAndRequestsObserved(t *testing.T) {
	t.Parallel()
	observed := make(chan string, 1)
	s := newSite(t, func(cfg *Config) {
		cfg.Metrics = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "up 1\n") })
		cfg.Observe = func(method, route string, status int, _ time.Duration) {
			observed <- fmt.Sprintf("%s %s %d", method, route, status)
		}
	})
	assert.Equal(t, "up 1\n", s.get("/metrics", "Accept", "text/plain", versionHeader, "9.9").raw)
	assert.Equal(t, "GET /metrics 200", <-observed)
	s.send("GET", "/nodes/absent", nil)
	assert.Equal(t, "GET /v1/nodes/{node} 404", <-observed)
	s.send("BREW", "/coffee", nil)
	assert.Equal(t, "other  404", <-observed)
}
