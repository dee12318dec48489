package ops

import (
	"context"
	"testing"
	"time"
)

const (
	FeedMemory = feedMemory
	FeedPage   = feedPage
)

// RefreshFeed has the feed read the database now.
func (h *Handlers) RefreshFeed(ctx context.Context) {
	h.feed.mu.Lock()
	defer h.feed.mu.Unlock()
	h.feed.refresh(ctx)
}

// FillFeed takes every free place for a stream, until the test ends.
func (h *Handlers) FillFeed(t testing.TB) {
	for h.feed.join() == nil {
		t.Cleanup(h.feed.leave)
	}
}

// LimitConsoles leaves room for that many consoles, one of them a screen.
func (h *Handlers) LimitConsoles(viewers int, tick time.Duration) {
	h.viewers, h.screens, h.consoleTick = make(chan struct{}, viewers), make(chan struct{}, 1), tick
}

// KeepAliveAtOnce has streams send a sign of life at each chance.
func (h *Handlers) KeepAliveAtOnce() { h.keepAlive = time.Millisecond }
