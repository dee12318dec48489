package serve

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// heapFloor is never touched, so it takes no memory. The collector counts it, and so does not run
	// dozens of times a second while the heap is small.
	heapFloor     = 32 << 20
	releasePeriod = 30 * time.Second
)

// manageMemory lets a busy process collect rarely. The collector would then keep a burst's garbage for
// minutes, so free memory is given back at intervals.
func manageMemory(ctx context.Context) {
	floor := make([]byte, heapFloor)
	defer runtime.KeepAlive(floor)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(releasePeriod):
			debug.FreeOSMemory()
		}
	}
}
