package serve

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"golang.org/x/sys/unix"

	"unironic/internal/budget"
)

const (
	// ballastBytes counts as live heap, so the garbage collector does not run dozens of times a second while the real
	// heap is small. The ballast takes no memory.
	ballastBytes = 32 << 20
	// releaseInterval is how often free memory goes back to the system. With so few collections, the garbage of a
	// burst would otherwise stay for minutes.
	releaseInterval = 30 * time.Second
	// leastMemoryLimit has the garbage collector work harder near 512 MiB, where it would otherwise let the heap grow to
	// twice what the memory budget admits. The rest is for the program's own pages, and for one large allocation.
	leastMemoryLimit = 400 << 20
)

// manageMemory holds a heap ballast, releases free memory and sets the memory limit, until ctx ends.
// The first two against the plain ways:
//
//	                 CPU per read   CPU per list   idle heap and stacks
//	manageMemory     198 µs         19 ms          10 MiB
//	nothing          249 µs         44 ms          19 MiB
//	only GOGC=400    226 µs         20 ms          70 MiB
//
// A higher GOGC also multiplies a large heap, where the ballast adds a fixed amount.
//
// Method: the built binary with 1,000 fake-hardware nodes. CPU is the process's own time, as the median of three
// rounds of 8,000 reads of one node and 60 detailed lists of all. Memory is Pss_Anon after 90 s of idling.
func manageMemory(ctx context.Context, admitted *budget.Budget) {
	ballast := newBallast()
	defer runtime.KeepAlive(ballast)
	_, operatorsLimit := os.LookupEnv("GOMEMLIMIT")
	var keptBefore int64
	for {
		// The limit grows with what is kept for long outside the budget, so that the collector does not run without
		// pause in the conductor of a very large fleet.
		kept := liveBytes() - admitted.Held()
		if !operatorsLimit {
			debug.SetMemoryLimit(max(leastMemoryLimit, 2*min(kept, keptBefore)))
		}
		keptBefore = kept
		select {
		case <-ctx.Done():
			return
		case <-time.After(releaseInterval):
			debug.FreeOSMemory()
		}
	}
}

// newBallast hands its pages back, since Go writes zeros to all of them if any has been used before.
func newBallast() []byte {
	ballast := make([]byte, ballastBytes)
	_ = unix.Madvise(ballast, unix.MADV_DONTNEED) // A failure costs only memory.
	return ballast
}

func liveBytes() int64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() + samples[1].Value.Uint64())
}
