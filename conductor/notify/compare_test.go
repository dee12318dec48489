package notify

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/explain"
	"unironic/db/model"
)

// watcher keeps the findings of its looks, which are a second apart.
type watcher struct {
	now     time.Time
	watched map[string]model.WatchedNode
}

func newWatcher() *watcher { return &watcher{time.Unix(1e9, 0), map[string]model.WatchedNode{}} }

// see returns the problems that are told while one node has a problem for some seconds.
func (w *watcher) see(problem model.Problem, seconds, room int) (told []model.Problem) {
	node := explain.Case{Summary: explain.Summary{NodeName: model.NodeName{UUID: "a"}, Problem: problem}}
	for range seconds {
		w.now = w.now.Add(time.Second)
		found := compare(w.now, slices.Collect(maps.Values(w.watched)), []explain.Case{node}, room)
		for _, watched := range found.Watched {
			w.watched[watched.UUID] = watched
		}
		for _, uuid := range found.Forgotten {
			delete(w.watched, uuid)
		}
		for _, notice := range found.Notices {
			told = append(told, notice.Problem)
		}
	}
	return told
}

func TestAFlappingNodeIsLeftAsNeedingAttention(t *testing.T) {
	t.Parallel()
	w := newWatcher()
	var told []model.Problem
	for range 60 {
		told = slices.Concat(told, w.see("health_warning", 10, 1), w.see("", 10, 1))
	}
	assert.Equal(t, []model.Problem{"health_warning", "", "health_warning", "", "health_warning"}, told)
	assert.Equal(t, []model.Problem{""}, w.see("", 20, 1))

	assert.Empty(t, w.see("", int(repeatMemory.Seconds()), 1))
	assert.Equal(t, []model.Problem{"warning", ""}, append(w.see("warning", 1, 1), w.see("", 2, 1)...), "it is forgiven")
}

func TestAFullOutboxPutsANoticeOffAndLosesNone(t *testing.T) {
	t.Parallel()
	w := newWatcher()
	assert.Empty(t, w.see("warning", 5, 0))
	assert.Equal(t, []model.Problem{"warning"}, w.see("warning", 5, 1))
	assert.Empty(t, w.see("", 5, 0))
	assert.Equal(t, []model.Problem{""}, w.see("", 5, 1))
}
