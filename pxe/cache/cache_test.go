package cache

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testCache has a clock that moves only when told to.
type testCache struct {
	*Cache

	elapsed atomic.Int64
}

func newCache(t *testing.T, cfg Config) *testCache {
	t.Helper()
	if cfg.Dir == "" {
		cfg.Dir = t.TempDir()
	}
	opened, err := Open(cfg)
	require.NoError(t, err)
	t.Cleanup(opened.Close)
	c := &testCache{Cache: opened}
	c.sources.now = func() time.Time { return time.Unix(0, c.elapsed.Load()) }
	return c
}

func (c *testCache) advance(d time.Duration) { c.elapsed.Add(int64(d)) }

func (c *testCache) pin(t *testing.T, url string) Pin {
	t.Helper()
	pin, err := c.Pin(t.Context(), url)
	require.NoError(t, err)
	return pin
}

func (c *testCache) content(t *testing.T, pin Pin) string {
	t.Helper()
	file, err := c.Open(t.Context(), pin)
	require.NoError(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	return string(content)
}

func (c *testCache) files(t *testing.T) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(c.disk.dir), "*")
	require.NoError(t, err)
	return names
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type originKind string

const (
	bareOrigin     originKind = "no validator and no length"
	etagOrigin     originKind = "ETag"
	modifiedOrigin originKind = "Last-Modified"
	deafOrigin     originKind = "an ETag, but conditions ignored"
)

type origin struct {
	url       string
	downloads atomic.Int64

	mu       sync.Mutex
	content  string
	modified time.Time
}

func newOrigin(t *testing.T, kind originKind, content string) *origin {
	t.Helper()
	o := &origin{content: content, modified: time.Now().Add(-time.Hour)}
	o.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		content, modified := o.content, o.modified.UTC().Format(http.TimeFormat)
		o.mu.Unlock()
		tag := `"` + pinOf([]byte(content)).SHA256 + `"`
		switch kind {
		case etagOrigin, deafOrigin:
			w.Header().Set("ETag", tag)
		case modifiedOrigin:
			w.Header().Set("Last-Modified", modified)
		}
		if (kind == etagOrigin && r.Header.Get("If-None-Match") == tag) ||
			r.Header.Get("If-Modified-Since") == modified {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		o.downloads.Add(1)
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, content)
	}) + "/file"
	return o
}

func (o *origin) set(content string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.content, o.modified = content, o.modified.Add(time.Minute)
}

func TestManyAskersCauseOneDownload(t *testing.T) {
	t.Parallel()
	for kind, want := range map[originKind]int64{bareOrigin: 1, etagOrigin: 1, modifiedOrigin: 1, deafOrigin: 2} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			c, o := newCache(t, Config{}), newOrigin(t, kind, "kernel")
			for range 10 {
				var askers sync.WaitGroup
				for range 20 {
					askers.Go(func() {
						pin, err := c.Pin(t.Context(), o.url)
						assert.NoError(t, err)
						assert.Equal(t, pinOf([]byte("kernel")).SHA256, pin.SHA256)
					})
				}
				askers.Wait()
				c.advance(burstGap - time.Second)
			}
			assert.Equal(t, want, o.downloads.Load())
		})
	}
}

func TestAChangedSourceIsNoticed(t *testing.T) {
	t.Parallel()
	for kind, delay := range map[originKind]time.Duration{bareOrigin: burstGap + 1, etagOrigin: 0, modifiedOrigin: 0,
		deafOrigin: 0} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			c, o := newCache(t, Config{}), newOrigin(t, kind, "old")
			old := c.pin(t, o.url)
			o.set("new")
			c.advance(delay)
			assert.Equal(t, "new", c.content(t, c.pin(t, o.url)))
			assert.Equal(t, "old", c.content(t, old), "a boot under way keeps its bytes")
		})
	}
}

func TestAnEndlessBurstStillNoticesAChange(t *testing.T) {
	t.Parallel()
	c, o := newCache(t, Config{}), newOrigin(t, bareOrigin, "old")
	pin := c.pin(t, o.url)
	o.set("new")
	for range burstLength/time.Second + 1 {
		c.advance(time.Second)
		pin = c.pin(t, o.url)
	}
	assert.Equal(t, "new", c.content(t, pin))
}

func TestAnotherProcessFetchesAndChecksAPin(t *testing.T) {
	t.Parallel()
	o := newOrigin(t, bareOrigin, "one")
	conductor, boot := newCache(t, Config{}), newCache(t, Config{})
	first := conductor.pin(t, o.url)
	assert.Equal(t, "one", boot.content(t, first))

	o.set("two")
	conductor.advance(time.Hour)
	assert.Equal(t, "two", boot.content(t, conductor.pin(t, o.url)),
		"what it remembers of the URL does not hide a newer pin")

	late := newCache(t, Config{})
	before := o.downloads.Load()
	for range 20 {
		_, err := late.Open(t.Context(), first)
		require.ErrorIs(t, err, ErrChanged)
	}
	assert.LessOrEqual(t, o.downloads.Load()-before, int64(2), "a lost pin does not cost a download per request")
}

func TestGivingUpLeavesTheDownloadToTheOthers(t *testing.T) {
	t.Parallel()
	impatient, giveUp := context.WithCancel(t.Context())
	release := make(chan struct{})
	var downloads atomic.Int64
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		giveUp()
		<-release
		_, _ = io.WriteString(w, "kernel")
	})
	c := newCache(t, Config{})
	_, err := c.Pin(impatient, url)
	close(release)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "kernel", c.content(t, c.pin(t, url)))
	assert.EqualValues(t, 1, downloads.Load())
}

func TestCloseEndsDownloadsAndLeavesNothingPartial(t *testing.T) {
	t.Parallel()
	started := make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "half")
		w.(http.Flusher).Flush()
		close(started)
		<-r.Context().Done()
	})
	c := newCache(t, Config{})
	go func() { <-started; c.Close() }()
	_, err := c.Pin(t.Context(), url)
	require.ErrorIs(t, err, ErrUnavailable)
	assert.Empty(t, c.files(t))
}

func TestTheLeastRecentlyUsedFileMakesRoom(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, strings.Repeat(r.URL.Path[1:], 100))
	})
	c := newCache(t, Config{MaxBytes: 250})
	a, b := c.pin(t, url+"/a"), c.pin(t, url+"/b")
	reader, err := c.Open(t.Context(), b)
	require.NoError(t, err)
	defer reader.Close()
	c.content(t, a)
	third := c.pin(t, url+"/c")
	assert.ElementsMatch(t, []string{a.SHA256, third.SHA256}, c.files(t))

	evicted, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("b", 100), string(evicted), "an open reader is not broken")
	assert.Equal(t, string(evicted), c.content(t, b), "and the file is fetched again")

	_, err = c.Pin(t.Context(), url+"/big")
	require.ErrorContains(t, err, "larger than the whole cache")
	assert.NotErrorIs(t, err, ErrUnavailable)
	assert.Len(t, c.files(t), 2)
}

func TestARestartKeepsWholeFilesOnly(t *testing.T) {
	t.Parallel()
	dir, o := t.TempDir(), newOrigin(t, bareOrigin, "kernel")
	first := newCache(t, Config{Dir: dir})
	pin := first.pin(t, o.url)
	running, err := first.disk.createPartial()
	require.NoError(t, err)
	defer running.Close()
	_, err = running.WriteString("half")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, partialPrefix+"crashed"), []byte("half"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("mine"), 0o600))

	second := newCache(t, Config{Dir: dir})
	assert.ElementsMatch(t, []string{pin.SHA256, filepath.Base(running.Name()), "notes.txt"}, second.files(t))
	assert.Equal(t, "kernel", second.content(t, pin))
	assert.EqualValues(t, 1, o.downloads.Load())

	require.NoError(t, os.Truncate(filepath.Join(dir, pin.SHA256), 2))
	assert.Equal(t, "kernel", second.content(t, pin), "a damaged file is fetched again")
	require.NoError(t, os.RemoveAll(dir))
	assert.Equal(t, "kernel", second.content(t, pin), "and so is a deleted folder")
}
