package redfish

import (
	"context"
	"fmt"
	"sync"

	"unironic/drivers"
)

// turns lets one operation at a time run on each system. It holds nothing for an idle system.
type turns struct {
	mu sync.Mutex
	// taken has a channel per system in use, closed when the turn ends.
	taken map[string]chan struct{}
}

// take waits for the system's turn, and returns the function that ends it.
func (t *turns) take(ctx context.Context, system string) (func(), error) {
	for {
		t.mu.Lock()
		ended, busy := t.taken[system]
		if !busy {
			if t.taken == nil {
				t.taken = map[string]chan struct{}{}
			}
			ended = make(chan struct{})
			t.taken[system] = ended
		}
		t.mu.Unlock()

		if !busy {
			return func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				delete(t.taken, system)
				close(ended)
			}, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: an earlier call to this system is still waiting: %w",
				drivers.ErrUnreachable, context.Cause(ctx))
		}
	}
}
