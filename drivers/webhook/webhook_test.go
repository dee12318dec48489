package webhook_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/webhook"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestACallGoesThroughItsProxyAndFollowsRedirects(t *testing.T) {
	t.Parallel()
	seen := make(chan *http.Request, 2)
	origin := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the proxy was passed by") })
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if seen <- r; r.URL.Path != "/next" {
			http.Redirect(w, r, origin+"/next", http.StatusFound)
		}
	})
	require.NoError(t, webhook.Get(t.Context(), webhook.Request{
		URL: origin + "/a b?vendor=Dell Inc.&é=100%&x=%41", Headers: map[string]string{"X-Key": "k"},
		Proxies: map[string]string{"http": proxy}, Timeout: time.Minute,
	}))
	first, second := <-seen, <-seen
	assert.Equal(t, origin+"/a%20b?vendor=Dell%20Inc.&%C3%A9=100%25&x=%41", first.RequestURI)
	assert.Equal(t, "k", first.Header.Get("X-Key"))
	assert.Empty(t, second.Referer())
}

func TestAFailureRepeatsNoSecret(t *testing.T) {
	t.Parallel()
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, http.StatusBadGateway) })
	garbled := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
			fmt.Fprintf(conn, "%s\r\n\r\n", r.RequestURI)
			assert.NoError(t, conn.Close())
		}
	})
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	endless := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.RequestURI, http.StatusFound) })
	for says, test := range map[string]struct {
		call      webhook.Request
		retryable bool
	}{
		"HTTP 502":         {webhook.Request{URL: echo}, true},
		"was not valid":    {webhook.Request{URL: garbled}, true},
		"timeout passed":   {webhook.Request{URL: silent, Timeout: 50 * time.Millisecond}, true},
		"redirected more":  {webhook.Request{URL: endless}, false},
		"not an http":      {webhook.Request{URL: "file://"}, false},
		"HTTP forbids":     {webhook.Request{URL: echo, Headers: map[string]string{"A": "hunter2\n"}}, false},
		"proxy is not a U": {webhook.Request{URL: echo, Proxies: map[string]string{"all": "me:hunter2@:x"}}, false},
	} {
		test.call.URL += "/hunter2?hunter2"
		var failure *webhook.Failure
		require.ErrorAs(t, webhook.Get(t.Context(), test.call), &failure, says)
		assert.Contains(t, failure.Error(), says)
		assert.NotContains(t, failure.Error(), "hunter2")
		assert.NotContains(t, failure.Summary, "127.0.0.1")
		assert.Equal(t, test.retryable, failure.Retryable, says)
	}
}
