package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"unironic/db"
	"unironic/db/model"
)

const (
	feedInterval = 250 * time.Millisecond
	feedPatience = 5 * time.Second
	// feedPage is how many events are read at once, and feedMemory how many a process keeps.
	feedPage   = 1000
	feedMemory = 2 * feedPage
	maxStreams = 256
)

// feed shares one tail of the history between a process's streams. Whichever finds it stale reads on
// for all, so it needs no goroutine, and a slow stream holds nothing but its own position.
type feed struct {
	store *db.Store

	mu      sync.Mutex
	streams int
	tail    *db.HistoryTail
	readAt  time.Time
	failure error
	// recent is every event after the id from, up to the tail's head.
	recent []*model.Event
	from   int64
}

// join counts a stream in, unless there are too many.
func (f *feed) join() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.streams == maxStreams {
		return false
	}
	if f.streams++; f.streams == 1 {
		f.tail, f.readAt = f.store.TailHistory(), time.Time{}
	}
	return true
}

func (f *feed) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.streams--; f.streams == 0 {
		f.recent = nil
	}
}

// view is what the feed knew at one moment. Its events are shared.
type view struct {
	started    bool
	from, head int64
	recent     []*model.Event
}

func (f *feed) look(ctx context.Context) (view, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= feedInterval {
		f.readOn(ctx)
	}
	head, started := f.tail.Head()
	return view{started, f.from, head, f.recent}, f.failure
}

func (f *feed) readOn(ctx context.Context) {
	// The read is for every stream, so the end of this one must not cut it short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), feedPatience)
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
	seen, err := f.look(ctx)
	switch {
	case err != nil || !seen.started || position >= seen.head:
		return nil, position, err
	case position >= seen.from:
		first := slices.IndexFunc(seen.recent, func(e *model.Event) bool { return e.ID > position })
		return seen.recent[first:], seen.head, nil
	}
	events, err := f.store.EventsBetween(ctx, position, seen.from, feedPage)
	if len(events) == feedPage {
		return events, events[feedPage-1].ID, err
	}
	return events, seen.from, err
}
