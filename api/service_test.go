package api_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/rest"
)

func TestMetricsAreServedAndRequestsObserved(t *testing.T) {
	t.Parallel()
	observed := make(chan string, 1)
	s := apitest.New(t, func(cfg *api.Config) {
		cfg.Metrics = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "up 1\n") })
		cfg.Observe = func(method, route string, status int, _ time.Duration) {
			observed <- fmt.Sprintf("%s %s %d", method, route, status)
		}
	})
	assert.Equal(t, "up 1\n", s.Get("/metrics", "Accept", "text/plain", rest.VersionHeader, "9.9").Raw)
	assert.Equal(t, "GET /metrics 200", <-observed)
	s.Send("GET", "/nodes/absent", nil)
	assert.Equal(t, "GET /v1/nodes/{node} 404", <-observed)
	s.Send("BREW", "/coffee", nil)
	assert.Equal(t, "other  404", <-observed)
}
