// Package pauses notices when the process has stood still, as under SIGSTOP, a frozen cgroup or a VM's migration.
// The timeouts that expire in such a pause say nothing of the peers that they were set for.
package pauses

import (
	"context"
	"sync"
	"time"
)

const (
	tick = 250 * time.Millisecond
	// shortest is well above what a busy host does to a timer.
	shortest = 1500 * time.Millisecond
)

// Watch knows of no pause until it runs.
type Watch struct {
	mu                  sync.Mutex
	lastSeen, lastPause time.Time
}

// Run watches until ctx ends.
func (w *Watch) Run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	w.mu.Lock()
	w.lastSeen = time.Now()
	w.mu.Unlock()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.look()
		}
	}
}

// PausedSince reports whether a pause has ended after a moment. It looks itself, since the caller may have woken first.
func (w *Watch) PausedSince(moment time.Time) bool { return w.look().After(moment) }

// look returns the end of the last pause.
func (w *Watch) look() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); !w.lastSeen.IsZero() {
		if now.Sub(w.lastSeen) > shortest {
			w.lastPause = now
		}
		w.lastSeen = now
	}
	return w.lastPause
}
