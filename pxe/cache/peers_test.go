package cache

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPinnedBytesComeFromAPeerWhenTheOriginHasOthers(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	path := filepath.Join(folder, "kernel")
	require.NoError(t, os.WriteFile(path, []byte("first"), 0o600))
	holder := newCache(t, Config{FileRoots: []string{folder}})
	pin := holder.pin(t, "file://"+path)
	server := httptest.NewTLSServer(holder.ServePeers("key", http.NotFoundHandler()))
	defer server.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	liar := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("wrong")) })
	asking := func(roots []string, peers ...Peer) *testCache {
		return newCache(t, Config{FileRoots: roots, Peers: func(context.Context) ([]Peer, error) { return peers, nil }})
	}

	require.NoError(t, os.RemoveAll(holder.disk.dir))
	assert.Equal(t, "first", asking(nil, Peer{server.URL, "key"}).content(t, pin), "the peer reads its own file again")

	require.NoError(t, os.WriteFile(path, []byte("second"), 0o600))
	roots := []string{folder}
	asker := asking(roots, Peer{URL: gone.URL}, Peer{URL: liar}, Peer{server.URL, "key"})
	assert.Equal(t, "first", asker.content(t, pin))

	_, err := asking(roots, Peer{URL: gone.URL}, Peer{server.URL, "another key"}).Open(t.Context(), pin)
	require.ErrorIs(t, err, ErrChanged)
	require.NotErrorIs(t, err, ErrUnavailable)
	assert.Regexp(t, gone.URL+": .*refused; "+server.URL+": the server answered 403", err.Error())
	assert.NotContains(t, err.Error(), "signature")
}
