package serve

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// ballastBytes counts as live heap, so the garbage collector does not run dozens of times a second while the real
	// heap is small. The ballast is never written to, so it takes no memory.
	ballastBytes = 32 << 20
	// releaseInterval is how often free memory goes back to the system. With so few collections, the garbage of a
	// burst would otherwise stay for minutes.
	releaseInterval = 30 * time.Second
)

// manageMemory holds a heap ballast and releases free memory until ctx ends. Against the plain ways:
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
func manageMemory(ctx context.Context) {
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(releaseInterval):
			debug.FreeOSMemory()
		}
	}
}
