package pxe

import (
	"sync"
	"time"
)

// recent is a map that forgets: an entry lasts for a set time, and the size is bounded because
// strangers on the network choose the keys.
type recent[K comparable, V any] struct {
	limit int
	ttl   time.Duration

	mu sync.Mutex
	// When young fills up it becomes old, and what was old is dropped.
	young, old map[K]dated[V]
}

type dated[V any] struct {
	value V
	at    time.Time
}

func newRecent[K comparable, V any](limit int, ttl time.Duration) *recent[K, V] {
	return &recent[K, V]{limit: limit, ttl: ttl, young: map[K]dated[V]{}}
}

func (r *recent[K, V]) get(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, ok := r.young[key]
	if !ok {
		entry, ok = r.old[key]
	}
	if !ok || time.Since(entry.at) > r.ttl {
		var none V
		return none, false
	}
	return entry.value, true
}

func (r *recent[K, V]) put(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.young) >= r.limit/2 {
		r.old, r.young = r.young, map[K]dated[V]{}
	}
	r.young[key] = dated[V]{value: value, at: time.Now()}
}
