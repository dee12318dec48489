// Package cache keeps local copies of the kernels, ramdisks, loaders and images that machines boot.
//
// A file is stored under its SHA-256 and appears only once it is whole, so whoever holds a Pin gets exactly the pinned
// bytes or an error. Contents are streamed to disk and never interpreted.
//
// An origin is where a file comes from: a web server, or a local folder for a file:// URL. A pin is a file's URL, size
// and SHA-256, which together let any process fetch the same bytes again.
package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"unironic/internal/budget"
	"unironic/internal/openfiles"
	"unironic/internal/redact"
)

const (
	// DefaultMaxBytes is the disk space a cache takes when Config names none.
	DefaultMaxBytes = 20 << 30

	defaultStallTimeout = time.Minute
	// downloadTimeout ends a download that is very slow, but never silent for long enough to count as stalled.
	downloadTimeout = 2 * time.Hour
)

var (
	// ErrUnavailable matches retryable failures: no connection, a timeout, a 5xx answer.
	ErrUnavailable = errors.New("unavailable for now")
	// ErrChanged means that the pinned bytes are not in the cache and their source now holds others.
	ErrChanged = errors.New("the file has changed since the boot was prepared")
	// ErrNoRoom matches the failures of a file that does not fit on this host's disk, or in the cache's size.
	ErrNoRoom = errors.New("no room in the cache")
)

// Config says where a cache lives and what it may read.
type Config struct {
	Dir string
	// MaxBytes bounds the stored files and running downloads together.
	MaxBytes int64
	// FileRoots are the only folders that file:// URLs may reach.
	FileRoots []string
	// CAFile holds certificate authorities to trust beside the system's.
	CAFile string
	// StallTimeout is how long an origin may stay silent; one minute by default.
	StallTimeout time.Duration
	// Sockets, which may be nil, has each request to an origin wait for a socket.
	Sockets *openfiles.Gate
	// Peers, which may be nil, lists the other processes' caches.
	Peers func(context.Context) ([]Peer, error)
	Log   zerolog.Logger
}

// Pin names exact bytes, and where to get them again. The URL may hold credentials.
type Pin struct {
	URL    string `json:"url"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Cache is safe for concurrent use, and several processes may share its folder.
type Cache struct {
	origins *origins
	disk    *disk
	sources *sources
	loans   loans
	log     zerolog.Logger

	peers     *origins
	listPeers func(context.Context) ([]Peer, error)

	flights   singleflight.Group
	lifetime  context.Context
	stop      context.CancelFunc
	closing   sync.Mutex
	downloads sync.WaitGroup
}

// Open makes the cache's folder if need be, and keeps the files already in it.
func Open(cfg Config) (*Cache, error) {
	if cfg.MaxBytes <= 0 {
		cfg.MaxBytes = DefaultMaxBytes
	}
	if cfg.StallTimeout <= 0 {
		cfg.StallTimeout = defaultStallTimeout
	}
	origins, err := newOrigins(cfg)
	if err != nil {
		return nil, err
	}
	disk, err := openDisk(cfg.Dir, cfg.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("open the download cache: %w", err)
	}
	lifetime, stop := context.WithCancel(context.Background())
	c := &Cache{
		origins: origins, disk: disk, sources: newSources(), log: cfg.Log, lifetime: lifetime, stop: stop,
		peers: newPeerOrigins(cfg), listPeers: cfg.Peers, loans: loans{bySum: map[string]*Loan{}},
	}
	c.downloads.Go(c.watchFreeSpace)
	return c, nil
}

// Close cancels running downloads and waits for them. Files already opened stay readable.
func (c *Cache) Close() {
	c.closing.Lock()
	c.stop()
	c.closing.Unlock()
	c.downloads.Wait()
	c.loans.end()
	c.origins.client.CloseIdleConnections()
}

// CheckURL says, without any I/O, whether the cache would try to fetch url.
func (c *Cache) CheckURL(url string) error {
	_, err := c.origins.parse(url)
	return err
}

// Pin downloads url unless the cached copy is current, and returns its pin. Callers share one download, which goes on
// if they give up, so a retry finds it further along.
func (c *Cache) Pin(ctx context.Context, url string) (Pin, error) {
	return c.share(ctx, url, "")
}

// Open returns the pinned bytes. If this cache lacks them, it fetches them from their origin or else from a peer. The
// caller closes the file, which stays readable even if it is evicted meanwhile.
func (c *Cache) Open(ctx context.Context, pin Pin) (*os.File, error) {
	file, err := c.openWithoutPeers(ctx, pin)
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrNoRoom) {
		return file, err
	}
	_, peersErr := c.once(ctx, "peers "+pin.SHA256, pin.URL, func() (Pin, error) { return pin, c.copyFromPeers(pin) })
	switch {
	case peersErr == nil:
		return c.disk.open(pin)
	case errors.Is(peersErr, errNoPeers):
		return nil, err
	case errors.Is(peersErr, ErrUnavailable) || errors.Is(peersErr, ErrNoRoom):
		return nil, peersErr
	default:
		return nil, fmt.Errorf("%w, and %w", err, peersErr)
	}
}

func (c *Cache) openWithoutPeers(ctx context.Context, pin Pin) (*os.File, error) {
	file, err := c.disk.open(pin)
	if !errors.Is(err, fs.ErrNotExist) || pin.URL == "" {
		return file, err
	}
	current, err := c.share(ctx, pin.URL, "")
	if err == nil && current.SHA256 != pin.SHA256 {
		// The process that made the pin may have seen a newer file than the one remembered here.
		current, err = c.share(ctx, pin.URL, pin.SHA256)
	}
	if err != nil {
		return nil, err
	}
	if current.SHA256 != pin.SHA256 {
		return nil, fmt.Errorf("fetch %s: %w: its SHA-256 was %s and is %s",
			redact.URL(pin.URL), ErrChanged, pin.SHA256, current.SHA256)
	}
	file, err = c.disk.open(pin)
	if errors.Is(err, fs.ErrNotExist) {
		err = retryable{fmt.Errorf("%s was evicted as soon as it arrived: %w", redact.URL(pin.URL), errTooSmall)}
	}
	return file, err
}

// Store adds content that has no URL. Opening its pin gives fs.ErrNotExist where it is not stored.
func (c *Cache) Store(content []byte) (Pin, error) {
	pin := pinOf(content)
	if c.disk.holds(pin) {
		return pin, nil
	}
	return c.disk.store(bytes.NewReader(content), pin.Size, 0)
}

// Probe says whether url can be fetched. It starts a GET and hangs up, since origins need not offer HEAD.
func (c *Cache) Probe(ctx context.Context, url string) error {
	_, err := c.Version(ctx, url)
	return err
}

// Version is Probe, and returns a text that changes when the file does, or "" if the origin offers none.
func (c *Cache) Version(ctx context.Context, url string) (string, error) {
	answer, err := c.origins.get(ctx, url, request{firstByteOnly: true})
	if err != nil {
		return "", err
	}
	return answer.version.tag + answer.version.modified, answer.body.Close()
}

// Read returns a small file, such as a checksum list, without caching it.
func (c *Cache) Read(ctx context.Context, url string, limit int64) ([]byte, error) {
	answer, err := c.origins.get(ctx, url, request{})
	if err != nil {
		return nil, err
	}
	defer answer.body.Close()
	content, err := io.ReadAll(io.LimitReader(answer.body, min(limit+1, budget.Free)))
	if err == nil && len(content) == budget.Free {
		if err := budget.Reserve(ctx, 2*limit); err != nil {
			return nil, err
		}
		content, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(content), answer.body), limit+1))
	}
	if err != nil {
		return nil, fmt.Errorf("fetch %s: %w", redact.URL(url), err)
	}
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("fetch %s: the file is larger than %d bytes", redact.URL(url), limit)
	}
	return content, nil
}

// share joins or starts the one refresh of url. wanted is a SHA-256 that the caller hopes for, if any.
func (c *Cache) share(ctx context.Context, url, wanted string) (Pin, error) {
	return c.once(ctx, wanted+" "+url, url, func() (Pin, error) { return c.refreshInTurn(url, wanted) })
}

// once joins or starts the download of url that has the key.
func (c *Cache) once(ctx context.Context, key, url string, download func() (Pin, error)) (Pin, error) {
	flight := c.flights.DoChan(key, func() (any, error) {
		if !c.beginDownload() {
			return Pin{}, retryable{errors.New("the download cache is closed")}
		}
		defer c.downloads.Done()
		return download()
	})
	select {
	case result := <-flight:
		pin, _ := result.Val.(Pin)
		return pin, result.Err
	case <-ctx.Done():
		return Pin{}, retryable{fmt.Errorf("still downloading %s: %w", redact.URL(url), ctx.Err())}
	}
}

func (c *Cache) beginDownload() bool {
	c.closing.Lock()
	defer c.closing.Unlock()
	if c.lifetime.Err() != nil {
		return false
	}
	c.downloads.Add(1)
	return true
}

// refreshInTurn is refresh, begun again whenever other downloads have held the room that it needs.
func (c *Cache) refreshInTurn(url, wanted string) (Pin, error) {
	var atLeast int64
	for {
		pin, err := c.refresh(url, wanted, atLeast)
		crowd, isCrowded := errors.AsType[crowded](err)
		if !isCrowded || !crowd.wait(c.lifetime) {
			return pin, err
		}
		atLeast = crowd.size
	}
}

func (c *Cache) refresh(url, wanted string, atLeast int64) (Pin, error) {
	var ask request
	known, recent := c.sources.recall(url)
	if c.disk.holds(known.pin) && (wanted == "" || wanted == known.wanted || wanted == known.pin.SHA256) {
		if recent && !known.version.usable() {
			return known.pin, nil
		}
		if recent || known.version.exact {
			ask.unless = known.version
		}
	}

	ctx, cancel := context.WithTimeout(c.lifetime, downloadTimeout)
	defer cancel()
	started := time.Now()
	answer, err := c.origins.get(ctx, url, ask)
	if err != nil {
		return Pin{}, err
	}
	defer answer.body.Close()
	if answer.unchanged {
		return known.pin, nil
	}
	if ask.unless.usable() && ask.unless.tag == answer.version.tag && ask.unless.modified == answer.version.modified &&
		(answer.size < 0 || answer.size == known.pin.Size) {
		// The origin sends ETag or Last-Modified but ignores conditional requests, so stop making them.
		known.version = version{}
		c.sources.remember(url, known)
		return known.pin, nil
	}

	pin, err := c.disk.store(answer.body, answer.size, atLeast)
	if err != nil {
		return Pin{}, fmt.Errorf("fetch %s: %w", redact.URL(url), err)
	}
	pin.URL = url
	c.sources.remember(url, source{pin: pin, version: answer.version, wanted: wanted})
	c.log.Info().Str("url", redact.URL(url)).Int64("bytes", pin.Size).Str("sha256", pin.SHA256).
		Dur("took", time.Since(started)).Msg("downloaded a file into the cache")
	return pin, nil
}

// retryable marks an error as ErrUnavailable without changing its text.
type retryable struct{ error }

func (p retryable) Unwrap() []error { return []error{p.error, ErrUnavailable} }
