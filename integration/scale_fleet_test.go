//go:build bench

package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// pollInterval is the default of --power-sync-interval, and the operator's pace.
const pollInterval = time.Minute

// slowBMCs speak TLS, as real ones do.
var slowBMCs = sim.Config{Latency: time.Second, TLS: true}

// fleet is a plant whose nodes are polled, and read as the operator reads them.
type fleet struct {
	*plant
	hosts []*host

	// lastPoll holds each host's last poll as its BMC saw it, in Unix nanoseconds.
	lastPoll        []atomic.Int64
	lateness, reads samples[time.Duration]
	failedReads     atomic.Int64
}

// watch notes the polls and sends the reads, until the benchmark ends.
func (f *fleet) watch(b *testing.B) {
	f.lastPoll = make([]atomic.Int64, len(f.hosts))
	for i, h := range f.hosts {
		h.Intercept(func(call sim.Call) sim.Verdict {
			if anyBMCCall(call) && call.Method == http.MethodGet {
				now := time.Now().UnixNano()
				if last := f.lastPoll[i].Swap(now); last != 0 {
					f.lateness.add(time.Duration(now-last) - pollInterval)
				}
			}
			return sim.Proceed
		})
	}
	var reading sync.WaitGroup
	b.Cleanup(reading.Wait)
	reading.Go(func() { f.readInTurn(b.Context(), &reading) })
}

// readInTurn keeps its pace however slow the answers are, so that a stall counts against every read that it delays.
func (f *fleet) readInTurn(ctx context.Context, reading *sync.WaitGroup) {
	started, gap := time.Now(), pollInterval/time.Duration(len(f.hosts))
	for turn := 0; ; turn++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(started.Add(time.Duration(turn) * gap))):
		}
		h, sent := f.hosts[turn%len(f.hosts)], time.Now()
		reading.Go(func() {
			if _, err := f.check(http.StatusOK, "GET", h.path(""), nil); err != nil {
				f.failedReads.Add(1)
				return
			}
			f.reads.add(time.Since(sent))
		})
	}
}

// period is the work that a fleet did, and the resources that it used, over some time.
type period struct {
	// ownCPU and databaseCPU are per node and per minute.
	ownCPU, databaseCPU time.Duration
	own, database       usage
}

// observe prints what happens from now on for the length of time.
func (f *fleet) observe(length time.Duration) period {
	f.lateness.take()
	f.reads.take()
	own, database := usageOf(f.pid), usageBelow(f.pid)
	// A steady backlog would not show in the gaps between polls.
	var backlog float64
	for end := time.Now().Add(length); time.Now().Before(end); <-time.After(min(5*time.Second, time.Until(end))) {
		backlog = max(backlog, f.oldestDuePoll())
	}
	seen := period{own: usageOf(f.pid), database: usageBelow(f.pid)}
	nodeMinutes := length.Minutes() * float64(len(f.hosts))
	seen.ownCPU = time.Duration(float64(seen.own.cpu-own.cpu) / nodeMinutes)
	seen.databaseCPU = time.Duration(float64(seen.database.cpu-database.cpu) / nodeMinutes)

	lateness, reads := f.lateness.take(), f.reads.take()
	latest := quantile(lateness, 1)
	for i := range f.lastPoll {
		// A poll that has not come is late too.
		latest = max(latest, time.Since(time.Unix(0, f.lastPoll[i].Load()))-pollInterval)
	}
	say("  %d polls; no BMC waited more than %.2f s beyond the interval; the oldest due poll seen was %.2f s old",
		len(lateness), latest.Seconds(), backlog)
	say("  %d reads, %d failed; median %.1f ms, p99 %.1f ms", len(reads), f.failedReads.Swap(0),
		milliseconds(quantile(reads, 0.5)), milliseconds(quantile(reads, 0.99)))
	say("  unironic: %.0f MiB PSS, at most %.0f MiB RSS since its start, %.2f ms of CPU per node per minute",
		seen.own.pss, seen.own.peak, milliseconds(seen.ownCPU))
	say("  PostgreSQL: %.0f MiB PSS, %.2f ms of CPU per node per minute", seen.database.pss,
		milliseconds(seen.databaseCPU))
	return seen
}

func (f *fleet) oldestDuePoll() (seconds float64) {
	_, value, _ := strings.Cut(string(f.expect(http.StatusOK, "GET", "/metrics", nil).body),
		"\nunironic_oldest_due_poll_age_seconds ")
	_, err := fmt.Sscan(value, &seconds)
	require.NoError(f.t, err)
	return seconds
}

func (f *fleet) pageTime(marker string) float64 {
	var times []float64
	for range 15 {
		started := time.Now()
		f.expect(http.StatusOK, "GET", "/v1/nodes/detail?limit=500"+marker, nil)
		times = append(times, milliseconds(time.Since(started)))
	}
	return quantile(times, 0.5)
}

func BenchmarkFleet(b *testing.B) {
	var periods []period
	sizes := []int{1000, 10000}
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f, started := &fleet{plant: startPlant(b, slowBMCs)}, time.Now()
			f.hosts = f.addHosts(b, f.privateURL(), size)
			say("\n%d nodes, enrolled and verified in %.0f s", size, time.Since(started).Seconds())
			f.watch(b)
			<-time.After(pollInterval)
			periods = append(periods, f.observe(lengthFrom(b, "UNIRONIC_SCALE_TIME", 2*pollInterval)))

			marker := ask[string](b, f.privateURL(),
				`SELECT uuid::text FROM nodes ORDER BY id DESC OFFSET 500 LIMIT 1`)[0]
			say("  a page of 500 with detail: the first %.1f ms, the last %.1f ms", f.pageTime(""),
				f.pageTime("&marker="+marker))
			say("  database: %s", f.tableSizes(b))
		})
	}
	if len(periods) == len(sizes) {
		small, large := periods[0], periods[1]
		say("\nFor each node, %d against %d: %.2f times the CPU, %.2f times the memory", sizes[1], sizes[0],
			float64(large.ownCPU+large.databaseCPU)/float64(small.ownCPU+small.databaseCPU),
			(large.own.pss+large.database.pss)/(small.own.pss+small.database.pss)*float64(sizes[0])/float64(sizes[1]))
		added := float64(sizes[1]-sizes[0]) / 1024
		say("Each node added takes %.1f KiB in unironic and %.1f KiB in PostgreSQL",
			(large.own.pss-small.own.pss)/added, (large.database.pss-small.database.pss)/added)
	}
}

func (p *plant) tableSizes(b *testing.B) string {
	return ask[string](b, p.privateURL(), `
		SELECT string_agg(format('%s %s KiB', relname, pg_total_relation_size(relid) / 1024), ', ' ORDER BY relname)
			|| format('; %s history rows', (SELECT count(*) FROM node_history))
		FROM pg_stat_user_tables
		WHERE relname IN ('nodes', 'node_work', 'node_history', 'node_facts', 'boots', 'conductors')`)[0]
}

// BenchmarkSoak has a quarter of a fleet keep an idle agent running, as fast track does. Its BMCs
// speak plain HTTP, which leaves the machine usable for the hour.
func BenchmarkSoak(b *testing.B) {
	const size, agents, reports = 2000, 500, 6
	f := &fleet{plant: startPlant(b, sim.Config{Latency: slowBMCs.Latency})}
	f.hosts = f.addHosts(b, f.privateURL(), size)
	across(agents, func(i int) {
		f.hosts[i].set(object{"/driver_info/fast_track": true, "/inspect_interface": "agent"})
		f.hosts[i].ask("inspect")
	})
	awaitAll(b, f.privateURL(), "manageable", f.hosts[:agents])
	require.Equal(b, []int{agents}, ask[int](b, f.privateURL(), `SELECT count(*) FROM boots WHERE runs_agent`))
	f.watch(b)
	<-time.After(pollInterval)

	length := lengthFrom(b, "UNIRONIC_SOAK_TIME", time.Hour)
	say("\n%d nodes, %d with an agent; at the start: %s", size, agents, f.tableSizes(b))
	for report := 1; report <= reports; report++ {
		say("Up to %s:", length*time.Duration(report)/reports)
		f.observe(length / reports)
		heartbeats := 0
		for _, h := range f.hosts[:agents] {
			heartbeats += h.Snapshot().Heartbeats
		}
		say("  %d heartbeats so far; %s", heartbeats, f.tableSizes(b))
	}
}
