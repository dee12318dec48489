package redfish

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// BenchmarkPoll polls a rack of simulated BMCs in turn, and reports what the pool keeps for each.
func BenchmarkPoll(b *testing.B) {
	const bmcs = 10000
	rack, err := sim.Start(sim.Config{Machines: bmcs})
	require.NoError(b, err)
	defer rack.Close()
	pool := NewPool()
	var machines []*Machine
	for _, hardware := range rack.Machines() {
		config, err := ParseConfig(hardware.DriverInfo())
		require.NoError(b, err)
		machines = append(machines, pool.Machine(config))
	}
	poll := func(i int) {
		_, err := machines[i%bmcs].PowerState(b.Context())
		require.NoError(b, err)
	}
	for i := range bmcs {
		poll(i)
	}
	for i := 0; b.Loop(); i++ {
		poll(i)
	}

	heap := func() float64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	full := heap()
	pool.systems, pool.services = nil, nil
	b.ReportMetric((full-heap())/bmcs, "B/BMC")
	pool.Close(b.Context())
	runtime.KeepAlive(machines)
}
