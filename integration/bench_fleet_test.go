//go:build bench

package integration

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// operatorsPace is how often baremetal-operator reads a node. It is also the default of --power-sync-interval.
const operatorsPace = time.Minute

// slowBMCs speak TLS, as real ones do.
var slowBMCs = sim.Config{Latency: time.Second, TLS: true}

// fleet is a plant whose nodes are polled, and read as the operator reads them.
type fleet struct {
	*plant
	interval time.Duration
	hosts    []*host
	// working is how many of the first hosts have work, whose calls are no polls.
	working int

	// lastPoll holds each host's last poll as its BMC saw it, in Unix nanoseconds.
	lastPoll        []atomic.Int64
	lateness, reads samples[time.Duration]
	// answers are the reads again, without their wait in the client.
	answers     samples[time.Duration]
	failedReads atomic.Int64

	mutex sync.Mutex
	pids  []int
	// spent is the CPU time of the processes that have been killed.
	spent time.Duration
}

func newFleet(b *testing.B, of build, interval time.Duration, flags ...string) *fleet {
	config := slowBMCs
	config.SharedPort = true
	p := startPlantOf(b, of, config, append(flags, "--power-sync-interval", interval.String())...)
	return &fleet{plant: p, interval: interval, pids: []int{p.pid}}
}

// grow enrols machines at an API version that makes them available at once, and waits for their first polls.
func (f *fleet) grow(b *testing.B, size int) {
	started, old := time.Now(), newClient(b, f.url)
	old.version = "1.10"
	f.hosts, f.lastPoll = make([]*host, size), make([]atomic.Int64, size)
	across(size, func(i int) {
		machine, err := f.rack.Add(sim.MachineConfig{})
		require.NoError(b, err)
		var created node
		old.insist(http.StatusCreated, "POST", "/v1/nodes",
			object{"name": machine.Name(), "driver": "redfish", "driver_info": machine.DriverInfo()}).into(&created)
		f.hosts[i] = &host{site: f.site, Machine: machine, uuid: created.UUID}
		f.notePolls(i)
		f.hosts[i].addPort()
		// Each new BMC takes several calls, so enrolment must not run far ahead of them.
		for i%100 == 0 && f.oldestDuePoll(b) > time.Second {
			<-time.After(time.Second)
		}
	})
	await.Until(b, func() error {
		<-time.After(time.Second)
		unknown := ask[int](b, f.privateURL(), `SELECT count(*) FROM nodes WHERE power_state = ''`)[0]
		return await.Check(unknown == 0, "%d nodes have not been polled", unknown)
	})
	say("\n%d nodes, enrolled and polled in %.0f s", size, time.Since(started).Seconds())
}

func (f *fleet) notePolls(i int) {
	f.lastPoll[i].Store(time.Now().UnixNano())
	f.hosts[i].Intercept(func(call sim.Call) sim.Verdict {
		if anyBMCCall(call) && call.Method == http.MethodGet && strings.HasSuffix(call.Path, "/Systems/1") {
			now := time.Now().UnixNano()
			if last := f.lastPoll[i].Swap(now); i >= f.working {
				f.lateness.add(max(time.Duration(now-last)-f.interval, 0))
			}
		}
		return sim.Proceed
	})
}

// startReading goes on until the benchmark ends.
func (f *fleet) startReading(b *testing.B) {
	var reading sync.WaitGroup
	b.Cleanup(reading.Wait)
	reading.Go(func() { f.readInTurn(b.Context(), &reading, operatorsPace) })
}

// readInTurn times each read from when it was due, so that a stall counts against every read that it delays.
func (f *fleet) readInTurn(ctx context.Context, reading *sync.WaitGroup, round time.Duration) {
	const mostAtOnce = 64
	started, gap, places := time.Now(), round/time.Duration(len(f.hosts)), make(chan struct{}, mostAtOnce)
	for turn := 0; ; turn++ {
		h, due := f.hosts[turn%len(f.hosts)], started.Add(time.Duration(turn)*gap)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(due)):
		}
		places <- struct{}{}
		reading.Go(func() {
			defer func() { <-places }()
			if sent := time.Now(); f.succeeds("GET", h.path(""), nil) {
				f.reads.add(time.Since(due))
				f.answers.add(time.Since(sent))
			} else {
				f.failedReads.Add(1)
			}
		})
	}
}

// usage sums unironic's processes, except that peak is the greatest.
func (f *fleet) usage() usage {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	sum := usage{cpu: f.spent}
	for _, pid := range f.pids {
		used := usageOf(pid)
		sum.cpu, sum.pss, sum.peak = sum.cpu+used.cpu, sum.pss+used.pss, max(sum.peak, used.peak)
	}
	return sum
}

// forget is for a process that is about to be killed.
func (f *fleet) forget(p *process) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.spent += usageOf(p.command.Process.Pid).cpu
	f.pids = slices.DeleteFunc(f.pids, func(pid int) bool { return pid == p.command.Process.Pid })
}

// observe prints what happens until the end, and returns the CPU time per node and per minute.
func (f *fleet) observe(b *testing.B, end <-chan time.Time) time.Duration {
	f.lateness.take()
	f.reads.take()
	f.answers.take()
	started, ownBefore, databaseBefore, loadBefore := time.Now(), f.usage(), usageBelow(f.pid), ownCPU()
	// A steady backlog would not show in the gaps between polls.
	var backlog time.Duration
	for ended := false; !ended; {
		select {
		case <-end:
			ended = true
		case <-time.After(5 * time.Second):
			backlog = max(backlog, f.oldestDuePoll(b))
		}
	}
	length, own, database := time.Since(started), f.usage(), usageBelow(f.pid)
	own.cpu, database.cpu = own.cpu-ownBefore.cpu, database.cpu-databaseBefore.cpu
	perNode := func(cpu time.Duration) time.Duration {
		return time.Duration(float64(cpu) / length.Minutes() / float64(len(f.hosts)))
	}

	lateness, reads, answers := f.lateness.take(), f.reads.take(), f.answers.take()
	latest := quantile(lateness, 1)
	for i := f.working; i < len(f.hosts); i++ {
		// A poll that has not come is late too.
		latest = max(latest, time.Since(time.Unix(0, f.lastPoll[i].Load()))-f.interval)
	}
	say("  %d polls in %.0f s; beyond the interval, BMCs waited %.2f s at the p99 and %.2f s at most; "+
		"the oldest due poll seen was %.2f s old",
		len(lateness), length.Seconds(), quantile(lateness, 0.99).Seconds(), latest.Seconds(), backlog.Seconds())
	say("  %d reads, %d failed; median %.1f ms, p99 %.1f ms", len(reads), f.failedReads.Swap(0),
		milliseconds(quantile(reads, 0.5)), milliseconds(quantile(reads, 0.99)))
	say("  from when they were sent: median %.1f ms, p99 %.1f ms",
		milliseconds(quantile(answers, 0.5)), milliseconds(quantile(answers, 0.99)))
	say("  unironic: %.0f MiB PSS, at most %.0f MiB RSS in a process since its start, %.2f ms of CPU per node per minute",
		own.pss, own.peak, milliseconds(perNode(own.cpu)))
	say("  PostgreSQL: %.0f MiB PSS, %.2f ms of CPU per node per minute", database.pss, milliseconds(perNode(database.cpu)))
	say("  cores in use: unironic %.2f, PostgreSQL %.2f, the simulator and the client %.2f",
		own.cpu.Seconds()/length.Seconds(), database.cpu.Seconds()/length.Seconds(),
		(ownCPU()-loadBefore).Seconds()/length.Seconds())
	return perNode(own.cpu + database.cpu)
}

func (f *fleet) oldestDuePoll(b *testing.B) time.Duration {
	return ask[time.Duration](b, f.privateURL(), `SELECT greatest(now() - min(poll_at), interval '0')
		FROM node_work WHERE holder IS NULL AND due_at IS NULL AND poll_at IS NOT NULL`)[0]
}

func (p *plant) tableSizes(b *testing.B) string {
	return ask[string](b, p.privateURL(), `
		SELECT string_agg(format('%s %s MiB', relname, round(bytes / 1048576.0, 1)), ', ' ORDER BY bytes DESC)
				FILTER (WHERE bytes > 1048576)
			|| format('; %s MiB in all; %s history rows', round(sum(bytes) / 1048576), (SELECT count(*) FROM node_history))
		FROM pg_stat_user_tables, pg_total_relation_size(relid) AS bytes`)[0]
}
