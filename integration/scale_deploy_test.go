//go:build bench

package integration

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func BenchmarkDeploysAtOnce(b *testing.B) {
	const count = 1000
	p := startPlant(b, slowBMCs)
	hosts := p.addHosts(b, p.privateURL(), count)
	makeReady(b, p.privateURL(), hosts)

	var statuses samples[int]
	var answers samples[time.Duration]
	started, own, database := time.Now(), usageOf(p.pid), usageBelow(p.pid)
	each(hosts, func(h *host) {
		got, _ := h.try("PUT", h.path("/states/provision"), object{"target": "active"}) // an error is status 0
		statuses.add(got.status)
		answers.add(time.Since(started))
	})
	byStatus := map[int]int{}
	for _, status := range statuses.take() {
		byStatus[status]++
	}
	await.Until(b, func() error {
		booting := ask[int](b, p.privateURL(), `SELECT count(*) FROM boots`)[0]
		return await.Check(booting > count*9/10, "%d boots are under way", booting)
	})
	filesDuring, bytesDuring := filesIn(b, p.dataDir)
	awaitAll(b, p.privateURL(), "active", hosts)
	took := time.Since(started)
	for _, h := range hosts {
		machine := h.awaitRunning(sim.RunningDisk)
		require.Equal(b, p.images.Disk.SHA256, machine.Installed.ImageSHA256)
		require.Equal(b, 1, machine.ImageWrites)
	}
	files, bytes := filesIn(b, p.dataDir)
	say("\n%d deploys at once: answers by status %v, the last after %.1f s; all active after %.0f s", count, byStatus,
		quantile(answers.take(), 1).Seconds(), took.Seconds())
	say("  beside the database: %d files of %d KiB while they booted, %d files of %d KiB after", filesDuring,
		bytesDuring>>10, files, bytes>>10)
	say("  CPU for a deploy: unironic %.0f ms, PostgreSQL %.0f ms; unironic at most %.0f MiB RSS",
		milliseconds(usageOf(p.pid).cpu-own.cpu)/count, milliseconds(usageBelow(p.pid).cpu-database.cpu)/count,
		usageOf(p.pid).peak)
}

// BenchmarkOneDeploy subtracts the BMC's one second per call, and counts the rest as the service's own time. That
// includes the little that the simulated machine takes to boot and write its disk.
func BenchmarkOneDeploy(b *testing.B) {
	p := startPlant(b, slowBMCs)
	hosts := p.addHosts(b, p.privateURL(), 3)
	makeReady(b, p.privateURL(), hosts)
	var shares, calls []float64
	for _, h := range hosts {
		var made samples[time.Time]
		h.Intercept(func(call sim.Call) sim.Verdict {
			if anyBMCCall(call) {
				made.add(time.Now())
			}
			return sim.Proceed
		})
		started := time.Now()
		h.run("active", "active")
		ended := ask[time.Time](b, p.privateURL(), `SELECT provision_updated_at FROM nodes WHERE uuid = $1`, h.uuid)[0]
		count := len(slices.DeleteFunc(made.take(), func(at time.Time) bool {
			return at.Before(started) || at.After(ended)
		}))
		calls = append(calls, float64(count))
		shares = append(shares, milliseconds(ended.Sub(started)-time.Duration(count)*slowBMCs.Latency))
	}
	say("\nOne deploy: %s BMC calls, and %s ms beyond them", spread(calls), spread(shares))
}

// BenchmarkTakeover times the gap that a kill leaves in the calls to each BMC that the dead
// conductor was working on.
func BenchmarkTakeover(b *testing.B) {
	s := newSite(b, dbtest.URL(b), slowBMCs)
	s.front().start()
	conductors := map[string]*process{}
	for i := range 3 {
		name := fmt.Sprint("conductor-", i+1)
		conductors[name] = s.conductor(name).start()
	}
	hosts := s.addHosts(b, s.databaseURL, 150)
	makeReady(b, s.databaseURL, hosts)
	across(len(hosts), func(i int) { hosts[i].ask("active") })

	// The worst moment is just after a renewal.
	const held = `FROM node_work w JOIN conductors c ON c.id = w.holder JOIN nodes n ON n.id = w.node_id`
	victim := ask[string](b, s.databaseURL, `SELECT c.name `+held+` GROUP BY 1 ORDER BY count(*) DESC LIMIT 1`)[0]
	awaitRenewal(b, s.databaseURL, victim)
	conductors[victim].kill()
	killed := time.Now()
	orphans := ask[string](b, s.databaseURL, `SELECT n.uuid::text `+held+` WHERE c.name = $1`, victim)
	require.NotEmpty(b, orphans)

	// A call that the dead conductor had sent is over by then.
	<-time.After(2 * slowBMCs.Latency)
	var gaps samples[time.Duration]
	for _, h := range hosts {
		if slices.Contains(orphans, h.uuid) {
			var first sync.Once
			h.Intercept(func(sim.Call) sim.Verdict {
				first.Do(func() { gaps.add(time.Since(killed)) })
				return sim.Proceed
			})
		}
	}
	awaitAll(b, s.databaseURL, "active", hosts)
	seen := gaps.take()
	require.Len(b, seen, len(orphans))
	say("\nOne of three conductors killed, holding %d nodes: the last was called again after %.1f s, "+
		"with a lease of 15 s; all %d became active",
		len(orphans), quantile(seen, 1).Seconds(), len(hosts))
}
