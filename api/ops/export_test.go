package ops

import (
	"context"
	"testing"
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
	for h.feed.join() {
		t.Cleanup(h.feed.leave)
	}
}
