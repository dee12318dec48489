package budget

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrExhausted means that the work's turn did not come in time. It is nobody's fault but the process's own.
var ErrExhausted = errors.New("this process's memory budget is taken up by other large requests")

const (
	waitsWhileMoving = 3
	futileRecheck    = 250 * time.Millisecond
)

// Lane is the part of a pool for holds of up to Largest bytes. The last lane takes all that are left.
type Lane struct {
	Largest, Capacity int64
}

// Pool hands out bytes to the oldest work first. Unlike a semaphore it lets a hold grow without deadlock, and admits
// a hold that is larger than its lane, alone.
type Pool struct {
	longestWait time.Duration

	mutex    sync.Mutex
	lanes    []*lane
	lastRank int64
}

type lane struct {
	Lane
	used     int64
	queue    []*waiter
	admitted atomic.Int64
}

type waiter struct {
	hold *Hold
	// size is what the hold will have in all.
	size    int64
	granted chan struct{}
}

// NewPool takes its lanes from the smallest to the largest.
func NewPool(longestWait time.Duration, lanes ...Lane) *Pool {
	p := &Pool{longestWait: longestWait}
	for _, bounds := range lanes {
		p.lanes = append(p.lanes, &lane{Lane: bounds})
	}
	return p
}

// Held is the total of the pool's holds.
func (p *Pool) Held() (total int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, l := range p.lanes {
		total += l.used
	}
	return total
}

// Hold belongs to one goroutine, except for Contended. A nil Hold admits everything.
type Hold struct {
	// Copies is set for work that makes copies of what it reads, to change it or to hide its secrets.
	Copies bool
	// Futile, if set, is asked now and then during a wait. Its error ends the wait.
	Futile func() error

	pool *Pool
	// rank is the order in which holds stopped being empty. A list thus takes a new turn for each batch.
	rank int64
	lane *lane
	size int64
}

// Open returns an empty hold. Release it when the work is done.
func (p *Pool) Open() *Hold { return &Hold{pool: p} }

// Size is what the hold has now.
func (h *Hold) Size() int64 {
	if h == nil {
		return 0
	}
	return h.size
}

// Grow waits until the hold has that many more bytes. After an error it has what it had before.
func (h *Hold) Grow(ctx context.Context, bytes int64) error {
	if h == nil || bytes <= 0 {
		return nil
	}
	p := h.pool
	w := &waiter{hold: h, size: h.size + bytes, granted: make(chan struct{})}
	p.mutex.Lock()
	if h.size == 0 {
		p.lastRank++
		h.rank = p.lastRank
	}
	l := p.laneFor(w)
	l.enqueue(w)
	p.admit()
	p.mutex.Unlock()

	err := p.await(ctx, l, w)
	if err == nil {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	place := slices.Index(l.queue, w)
	if place < 0 {
		return nil // granted at the last moment
	}
	l.queue = slices.Delete(l.queue, place, place+1)
	p.admit()
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return err
}

// TryGrow is Grow for work that must not wait.
func (h *Hold) TryGrow(bytes int64) bool {
	ended, end := context.WithCancel(context.Background())
	end()
	return h.Grow(ended, bytes) == nil
}

// await returns nil once the waiter is admitted. It goes on waiting while the queue moves, a few times over.
func (p *Pool) await(ctx context.Context, l *lane, w *waiter) error {
	var recheck <-chan time.Time
	if w.hold.Futile != nil {
		recheck = time.Tick(futileRecheck)
	}
	waited := time.NewTimer(p.longestWait)
	defer waited.Stop()
	for waits, before := 1, l.admitted.Load(); ; {
		select {
		case <-w.granted:
			return nil
		case <-ctx.Done():
			return ErrExhausted
		case <-recheck:
			if err := w.hold.Futile(); err != nil {
				return err
			}
		case <-waited.C:
			if waits == waitsWhileMoving || l.admitted.Load() == before {
				return ErrExhausted
			}
			waits, before = waits+1, l.admitted.Load()
			waited.Reset(p.longestWait)
		}
	}
}

// ShrinkTo gives back all but that many bytes.
func (h *Hold) ShrinkTo(bytes int64) {
	if h == nil || bytes >= h.size {
		return
	}
	h.pool.mutex.Lock()
	defer h.pool.mutex.Unlock()
	h.lane.used -= h.size - bytes
	if h.size = bytes; bytes == 0 {
		h.lane = nil
	}
	h.pool.admit()
}

// Release gives everything back. The hold may grow again.
func (h *Hold) Release() { h.ShrinkTo(0) }

// Contended reports whether other work waits for what the hold has.
func (h *Hold) Contended() bool {
	h.pool.mutex.Lock()
	defer h.pool.mutex.Unlock()
	return h.lane != nil && len(h.lane.queue) > 0
}

// laneFor never moves a hold to a smaller lane, so that no two lanes wait for each other.
func (p *Pool) laneFor(w *waiter) *lane {
	last := len(p.lanes) - 1
	for _, l := range p.lanes[max(slices.Index(p.lanes, w.hold.lane), 0):last] {
		if w.size <= l.Largest {
			return l
		}
	}
	return p.lanes[last]
}

// enqueue puts those that already hold part of the lane first, since only they can free it.
func (l *lane) enqueue(w *waiter) {
	place, _ := slices.BinarySearchFunc(l.queue, w, func(a, b *waiter) int {
		if inside := a.hold.lane == l; inside != (b.hold.lane == l) {
			if inside {
				return -1
			}
			return 1
		}
		return cmp.Compare(a.hold.rank, b.hold.rank)
	})
	l.queue = slices.Insert(l.queue, place, w)
}

// admit begins with the largest lane, because a hold that moves there frees a smaller one.
func (p *Pool) admit() {
	for _, l := range slices.Backward(p.lanes) {
		for len(l.queue) > 0 && l.admitsFirst() {
			w := l.queue[0]
			l.queue = slices.Delete(l.queue, 0, 1)
			if w.hold.lane != nil {
				w.hold.lane.used -= w.hold.size
			}
			w.hold.lane, w.hold.size = l, w.size
			l.used += w.size
			l.admitted.Add(1)
			close(w.granted)
		}
	}
}

// admitsFirst goes beyond the capacity if every holder is waiting, since nothing would ever be given back.
func (l *lane) admitsFirst() bool {
	var heldByWaiters int64
	for _, w := range l.queue {
		if w.hold.lane != l {
			break
		}
		heldByWaiters += w.hold.size
	}
	needed := l.queue[0].size
	if first := l.queue[0].hold; first.lane == l {
		needed -= first.size
	}
	return l.used+needed <= l.Capacity || l.used == heldByWaiters
}
