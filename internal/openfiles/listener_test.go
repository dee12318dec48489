package openfiles

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func limitedServer(t *testing.T, connections int, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Listener = Limit(server.Config, server.Listener, connections)
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func TestAQuietClientGivesWayAndABusyOneDoesNot(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server := limitedServer(t, 2, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		if r.URL.Path == "/slow" {
			<-release
		}
		_, _ = io.WriteString(w, "done")
	})
	slow, err := server.Client().Get(server.URL + "/slow")
	require.NoError(t, err)
	defer slow.Body.Close()
	quiet, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer quiet.Close()

	next, err := server.Client().Get(server.URL)
	require.NoError(t, err)
	defer next.Body.Close()
	_, err = quiet.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	close(release)
	body, err := io.ReadAll(slow.Body)
	assert.NoError(t, err)
	assert.Equal(t, "done", string(body))
}

func TestMoreBusyClientsThanConnectionsTakeTurns(t *testing.T) {
	t.Parallel()
	server := limitedServer(t, 2, func(http.ResponseWriter, *http.Request) {})
	var clients sync.WaitGroup
	for range 10 {
		clients.Go(func() {
			transport := &http.Transport{}
			defer transport.CloseIdleConnections()
			for range 20 {
				if answer, err := (&http.Client{Transport: transport}).Get(server.URL); assert.NoError(t, err) {
					_ = answer.Body.Close()
				}
			}
		})
	}
	clients.Wait()
}

func TestLingeringRequestsLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	server := limitedServer(t, 4, func(w http.ResponseWriter, r *http.Request) {
		if !MayLinger(r.Context()) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	for _, want := range []int{200, 200, 200, 503} {
		answer, err := server.Client().Get(server.URL)
		require.NoError(t, err)
		defer answer.Body.Close()
		assert.Equal(t, want, answer.StatusCode)
	}
}

func TestAnUpgradedConnectionCountsUntilItsHandlerEnds(t *testing.T) {
	t.Parallel()
	upgraded, release := make(chan struct{}), make(chan struct{})
	server := limitedServer(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		close(upgraded)
		<-release
	})
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	require.NoError(t, err)
	<-upgraded
	listener := server.Listener.(*Listener)
	assert.False(t, listener.makeRoom())
	close(release)
	listener.AwaitUpgraded(t.Context())
	assert.True(t, listener.makeRoom())
}
