package ops

import (
	"context"
	"slices"
	"sync"
	"time"

	"unironic/db/catalog"
	"unironic/db/model"
)

const (
	feedInterval = 250 * time.Millisecond
	feedTimeout  = 5 * time.Second
	// feedPage is how many events are read at once, and feedMemory how many a process keeps.
	feedPage   = 1000
	feedMemory = 2 * feedPage
	maxStreams = 256
	// streamPage is how many a stream sends at once, which is what a client that does not read holds.
	streamPage = 32
)

// feedReader is the caller in whose name the feed reads for all streams.
var feedReader = model.Actor{Client: "the event feed"}.Unlimited()

// feed shares one tail of the history between a process's streams. The stream that finds it stale refreshes it for
// all, so it needs no goroutine, and a slow stream holds nothing but its own position.
type feed struct {
	scope catalog.Scope

	mu      sync.Mutex
	streams int
	tail    *catalog.HistoryTail
	readAt  time.Time
	failure error
	// recent is every event after the id from, up to the tail's head.
	recent []*model.Event
	from   int64
}

// join adds a stream, unless there are too many.
func (f *feed) join() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.streams == maxStreams {
		return model.Refuse(model.Unavailable, "This process already serves %d event streams. Try again later.", maxStreams)
	}
	if f.streams == 0 {
		if f.tail, err = f.scope.TailHistory(); err != nil {
			return err
		}
		f.readAt = time.Time{}
	}
	f.streams++
	return nil
}

func (f *feed) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.streams--; f.streams == 0 {
		f.recent = nil
	}
}

// feedSnapshot is what the feed knew at one moment. Its events are shared.
type feedSnapshot struct {
	started    bool
	from, head int64
	recent     []*model.Event
}

func (f *feed) snapshot(ctx context.Context) (feedSnapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= feedInterval {
		f.refresh(ctx)
	}
	head, started := f.tail.Head()
	return feedSnapshot{started, f.from, head, f.recent}, f.failure
}

func (f *feed) refresh(ctx context.Context) {
	// The read is for every stream, so the end of this one must not cut it short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), feedTimeout)
	defer cancel()
	var events []*model.Event
	if events, f.failure = f.tail.Next(ctx, feedPage); len(events) < feedPage {
		f.readAt = time.Now()
	}
	if f.recent = append(f.recent, events...); len(f.recent) == 0 {
		f.from, _ = f.tail.Head()
	} else if surplus := len(f.recent) - feedMemory; surplus > 0 {
		f.from, f.recent = f.recent[surplus-1].ID, f.recent[surplus:]
	}
}

// after returns some of the events after a position, and the position after them.
func (f *feed) after(ctx context.Context, position int64) ([]*model.Event, int64, error) {
	seen, err := f.snapshot(ctx)
	switch {
	case err != nil || !seen.started || position >= seen.head:
		return nil, position, err
	case position >= seen.from:
		first := slices.IndexFunc(seen.recent, func(e *model.Event) bool { return e.ID > position })
		if events := seen.recent[first:]; len(events) > streamPage {
			return events[:streamPage], events[streamPage-1].ID, nil
		}
		return seen.recent[first:], seen.head, nil
	}
	events, err := f.scope.EventsBetween(ctx, position, seen.from, streamPage)
	if len(events) == streamPage {
		return events, events[streamPage-1].ID, err
	}
	return events, seen.from, err
}
