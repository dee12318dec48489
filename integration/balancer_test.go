package integration

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// balance stands for a load balancer. It repeats reads that a backend fails, as a BMC's own
// retries would; a write that fails is the client's to repeat.
func balance(t *testing.T, backends []string) string {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	var turn atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for r.Context().Err() == nil {
			request := r.Clone(r.Context())
			request.RequestURI, request.URL.Scheme = "", "http"
			request.URL.Host = backends[int(turn.Add(1))%len(backends)]
			request.Body = io.NopCloser(bytes.NewReader(body))
			response, err := transport.RoundTrip(request)
			var content []byte
			if err == nil {
				content, err = io.ReadAll(response.Body)
				_ = response.Body.Close()
			}
			read := r.Method == "GET" || r.Method == "HEAD"
			switch {
			case err == nil && (response.StatusCode != 503 || !read):
				assert.NotEqual(t, 500, response.StatusCode, "%s %s: %s", r.Method, r.URL.Path, content)
				assert.False(t, response.StatusCode == 409 && strings.Contains(r.URL.Path, "heartbeat"),
					"a heartbeat got 409")
				maps.Copy(w.Header(), response.Header)
				w.WriteHeader(response.StatusCode)
				_, _ = w.Write(content)
				return
			case !read:
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			<-time.After(50 * time.Millisecond)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
