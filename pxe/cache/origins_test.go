package cache

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withSecrets(url string) string {
	return strings.Replace(url, "://", "://user:hunter2@", 1) + "/file?signature=hunter2"
}

func TestFailuresAreSortedAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	redirect := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		}
	}
	tests := map[string]struct {
		handler   http.HandlerFunc
		stall     time.Duration
		says      string
		retryable bool
	}{
		"missing":            {handler: status(404), says: "404 Not Found"},
		"forbidden":          {handler: status(403), says: "403 Forbidden"},
		"overloaded":         {handler: status(503), says: "503", retryable: true},
		"throttled":          {handler: status(429), says: "429", retryable: true},
		"redirect loop":      {handler: redirect("/again?signature=hunter2"), says: "bad redirect"},
		"redirect to a file": {handler: redirect("file:///images/kernel"), says: "to a file URL"},
		"malformed redirect": {handler: redirect("/%zz?signature=hunter2"), says: "malformed", retryable: true},
		"hangs up":           {handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, says: "EOF", retryable: true},
		"cut short": {says: "broke off", retryable: true, handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "half")
		}},
		"never answers": {
			stall: 50 * time.Millisecond, says: "sent nothing for 50ms", retryable: true,
			handler: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		},
		"stalls midway": {
			stall: 50 * time.Millisecond, says: "sent nothing for 50ms", retryable: true,
			handler: func(w http.ResponseWriter, r *http.Request) {
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, url := newCache(t, Config{StallTimeout: test.stall}), serve(t, test.handler)
			_, err := c.Pin(t.Context(), withSecrets(url))
			require.ErrorContains(t, err, test.says)
			assert.ErrorContains(t, err, url+"/file")
			assert.NotContains(t, err.Error(), "hunter2")
			if test.retryable {
				assert.ErrorIs(t, err, ErrUnavailable)
			} else {
				assert.NotErrorIs(t, err, ErrUnavailable)
			}
			assert.Empty(t, c.files(t))
		})
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	t.Parallel()
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		_, _ = io.WriteString(w, "saw:"+password+r.Referer())
	}
	elsewhere := serve(t, echo)
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away/file":
			http.Redirect(w, r, elsewhere, http.StatusFound)
		case "/here/file":
			http.Redirect(w, r, "http://"+r.Host+"/echo", http.StatusFound)
		default:
			echo(w, r)
		}
	})
	c := newCache(t, Config{})
	assert.Equal(t, "saw:hunter2", c.content(t, c.pin(t, withSecrets(home+"/here"))))
	assert.Equal(t, "saw:", c.content(t, c.pin(t, withSecrets(home+"/away"))))
}

func TestContentEncodingIsLeftAlone(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, "opaque")
	})
	c := newCache(t, Config{})
	assert.Equal(t, "opaque", c.content(t, c.pin(t, url)))
}

func TestAPrivateAuthority(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	err := newCache(t, Config{}).Probe(t.Context(), server.URL)
	require.ErrorContains(t, err, "certificate")
	assert.NotErrorIs(t, err, ErrUnavailable)

	caFile := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(caFile,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	assert.NoError(t, newCache(t, Config{CAFile: caFile}).Probe(t.Context(), server.URL))
}

func TestProbeAndReadStoreNothing(t *testing.T) {
	t.Parallel()
	endless := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, 4096))
		}
	})
	c := newCache(t, Config{})
	require.NoError(t, c.Probe(t.Context(), endless))
	require.ErrorContains(t, c.Probe(t.Context(), serve(t, http.NotFound)), "404")
	_, err := c.Read(t.Context(), endless, 1000)
	require.ErrorContains(t, err, "larger than 1000 bytes")
	content, err := c.Read(t.Context(), newOrigin(t, bareOrigin, "sums").url, 4)
	require.NoError(t, err)
	assert.Equal(t, "sums", string(content))
	assert.Empty(t, c.files(t))
}

func TestFileURLsAreConfined(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	root := filepath.Join(top, "images")
	for _, path := range []string{"images/my kernel", "images-private/key", "key"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(top, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(top, path), []byte(path), 0o600))
	}
	require.NoError(t, os.Symlink(filepath.Join(root, "my kernel"), filepath.Join(root, "latest")))
	require.NoError(t, os.Symlink("../key", filepath.Join(root, "escape")))
	require.NoError(t, os.Symlink(top, filepath.Join(root, "up")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600))
	c := newCache(t, Config{FileRoots: []string{root + "/"}})

	for _, name := range []string{"/my%20kernel", "/my kernel", "/latest"} {
		assert.Equal(t, "images/my kernel", c.content(t, c.pin(t, "file://"+root+name)))
	}
	for name, says := range map[string]string{
		"/../key": "outside", "/%2e%2e/key": "outside", "-private/key": "outside", "/escape": "outside", "/up/key": "outside",
		"/pipe": "not a file", "": "not a file", "/missing": "no such file",
	} {
		_, err := c.Pin(t.Context(), "file://"+root+name)
		assert.ErrorContains(t, err, says, name)
		assert.NotErrorIs(t, err, ErrUnavailable, name)
	}
	assert.ErrorContains(t, newCache(t, Config{}).CheckURL("file://"+root+"/latest"), "--file-root")

	require.NoError(t, os.WriteFile(filepath.Join(root, "my kernel"), []byte("newer"), 0o600))
	assert.Equal(t, "newer", c.content(t, c.pin(t, "file://"+root+"/latest")))
}

func TestCheckURL(t *testing.T) {
	t.Parallel()
	c := newCache(t, Config{FileRoots: []string{"/srv/images"}})
	for _, url := range []string{" HTTP://images.example/a\n", "https://[fd00::1]:8443/a?b", "file:///srv/images/a",
		"file:/srv/images/a"} {
		assert.NoError(t, c.CheckURL(url))
	}
	for url, says := range map[string]string{
		"": "not an http", "/srv/images/a": "not an http", "ftp://images.example/a": "not an http", "http:///a": "no host",
		"file://srv/images/a": "three slashes", "http://images.example:port/": "not a valid URL", "file:///srv/a": "outside",
	} {
		assert.ErrorContains(t, c.CheckURL(url), says, url)
	}
}
