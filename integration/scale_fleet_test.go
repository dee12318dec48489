//go:build bench

package integration

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// BenchmarkRestingNodes has the first release, and then today's code, poll and serve the same fleet.
func BenchmarkRestingNodes(b *testing.B) {
	var costs []time.Duration
	now, then := besideFirstRelease(b)
	for i, of := range []build{then, now} {
		b.Run([]string{"release", "today"}[i], func(b *testing.B) {
			f := newFleet(b, of, operatorsPace)
			f.grow(b, 10000)
			f.startReading(b)
			<-time.After(operatorsPace)
			costs = append(costs, f.observe(b, time.After(lengthFrom(b, "UNIRONIC_SCALE_TIME", 2*operatorsPace))))
			say("  database: %s", f.tableSizes(b))
		})
	}
	if len(costs) == 2 {
		say("\nA resting node takes %.2f of the CPU time that it took in the release", float64(costs[1])/float64(costs[0]))
	}
}

// BenchmarkSoak has a quarter of a fleet keep an idle agent running, as fast track does. Its BMCs
// speak plain HTTP, which leaves the machine usable for the hour.
func BenchmarkSoak(b *testing.B) {
	const size, agents, reports = 2000, 500, 6
	p := startPlant(b, sim.Config{Latency: slowBMCs.Latency})
	f := &fleet{plant: p, interval: operatorsPace, pids: []int{p.pid}, lastPoll: make([]atomic.Int64, size)}
	f.hosts = f.addHosts(b, f.privateURL(), size)
	across(agents, func(i int) {
		f.hosts[i].set(object{"/driver_info/fast_track": true, "/inspect_interface": "agent"})
		f.hosts[i].ask("inspect")
	})
	awaitAll(b, f.privateURL(), "manageable", f.hosts[:agents])
	require.Equal(b, []int{agents}, ask[int](b, f.privateURL(), `SELECT count(*) FROM boots WHERE runs_agent`))
	for i := range f.hosts {
		f.notePolls(i)
	}
	f.startReading(b)
	<-time.After(operatorsPace)

	length := lengthFrom(b, "UNIRONIC_SOAK_TIME", time.Hour)
	say("\n%d nodes, %d with an agent; at the start: %s", size, agents, f.tableSizes(b))
	for report := 1; report <= reports; report++ {
		say("Up to %s:", length*time.Duration(report)/reports)
		f.observe(b, time.After(length/reports))
		heartbeats := 0
		for _, h := range f.hosts[:agents] {
			heartbeats += h.Snapshot().Heartbeats
		}
		say("  %d heartbeats so far; %s", heartbeats, f.tableSizes(b))
	}
}
