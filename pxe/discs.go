package pxe

import (
	"context"
	"io"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"unironic/pxe/cache"
	"unironic/pxe/iso"
)

const (
	// trustTime is how long a disc is served after its boot was last known to be current.
	trustTime = time.Second
	// discIdleTime is the least time for which a disc that nobody reads is remembered. The most is twice that.
	discIdleTime = time.Minute
	checkTimeout = 15 * time.Second
)

// Revisions tells whether stored boots have changed.
type Revisions interface {
	// Unchanged takes the Revision of some records by their Secret, and returns the secrets of those that still have it.
	Unchanged(ctx context.Context, revisions map[string]int64) (secrets []string, err error)
}

// disc is what an ISO is made of. Without a layout, it is its one file.
type disc struct {
	layout *iso.Image
	// files are by their paths in the layout.
	files map[string]cache.Pin
}

// mountedDiscs remembers the ISOs that are being read in ranges, as BMCs and iPXE read them, so that a read needs no
// lookup and no layout. One query checks all their boots, at most once in trustTime.
type mountedDiscs struct {
	revisions Revisions
	cache     *cache.Cache
	now       func() time.Time
	checks    singleflight.Group

	mu     sync.Mutex
	byPath map[string]*mountedDisc
	// sweep is set while a look for idle discs is pending.
	sweep *time.Timer
}

type mountedDisc struct {
	// closed has no content and no files.
	closed download
	// The mutex guards these.
	currentAt, readAt time.Time
}

// open serves a range from memory if it can. Any other request begins a reading, and so has lookUp find what is stored.
func (m *mountedDiscs) open(
	ctx context.Context, path string, ranged bool, lookUp func() (*download, error),
) (*download, error) {
	if ranged {
		if d, err := m.reopen(ctx, path); d != nil || err != nil {
			return d, err
		}
	}
	asked := m.now()
	d, err := lookUp()
	m.mu.Lock()
	defer m.mu.Unlock()
	if delete(m.byPath, path); err != nil || !ranged {
		return d, err
	}
	mounted := &mountedDisc{closed: *d, currentAt: asked, readAt: asked}
	mounted.closed.content, mounted.closed.files = nil, nil
	// Reports need no more of the record. Its refusal, if any, is taken back by this request.
	mounted.closed.record = Record{
		Secret: d.record.Secret, Node: d.record.Node, Method: d.record.Method, Revision: d.record.Revision,
		Reached: d.record.Reached,
	}
	if m.byPath[path] = mounted; m.sweep == nil {
		m.sweep = time.AfterFunc(discIdleTime, m.forgetIdle)
	}
	return d, nil
}

func (m *mountedDiscs) forgetIdle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.byPath, func(_ string, d *mountedDisc) bool { return m.now().Sub(d.readAt) > discIdleTime })
	if m.sweep = nil; len(m.byPath) > 0 {
		m.sweep = time.AfterFunc(discIdleTime, m.forgetIdle)
	}
}

// reopen returns nil if the disc has to be looked up.
func (m *mountedDiscs) reopen(ctx context.Context, path string) (*download, error) {
	mounted, trusted := m.find(path)
	if mounted != nil && !trusted {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-m.checks.DoChan("", func() (any, error) { return nil, m.checkAll(context.WithoutCancel(ctx)) }):
			if result.Err != nil {
				return nil, result.Err
			}
		}
		mounted, _ = m.find(path)
	}
	if mounted == nil {
		return nil, nil
	}
	d, contents := mounted.closed, map[string]io.ReaderAt{}
	for name, pin := range d.disc.files {
		file, found := m.cache.Borrow(pin)
		if !found {
			d.close()
			return nil, nil
		}
		d.files, d.content, contents[name] = append(d.files, file), file, file
	}
	if d.disc.layout != nil {
		d.content = d.disc.layout.With(contents)
	}
	return &d, nil
}

func (m *mountedDiscs) find(path string) (mounted *mountedDisc, trusted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if mounted = m.byPath[path]; mounted == nil {
		return nil, false
	}
	mounted.readAt = m.now()
	return mounted, mounted.readAt.Sub(mounted.currentAt) < trustTime
}

// checkAll forgets the discs whose boots have changed or ended.
func (m *mountedDiscs) checkAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	asked, revisions := m.now(), map[string]int64{}
	m.mu.Lock()
	checked := maps.Clone(m.byPath)
	m.mu.Unlock()
	for _, d := range checked {
		revisions[d.closed.record.Secret] = d.closed.record.Revision
	}
	secrets, err := m.revisions.Unchanged(ctx, revisions)
	if err != nil {
		return err
	}
	current := make(map[string]int64, len(secrets))
	for _, secret := range secrets {
		current[secret] = revisions[secret]
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for path, d := range checked {
		if revision, found := current[d.closed.record.Secret]; found && revision == d.closed.record.Revision {
			d.currentAt = asked
		} else if m.byPath[path] == d {
			delete(m.byPath, path)
		}
	}
	return nil
}
