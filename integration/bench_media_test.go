//go:build bench

package integration

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// startMediaPlant has a ramdisk of a real agent's size. Its machines stay in POST, so their ISOs stay inserted.
func startMediaPlant(b *testing.B, machines int) (*plant, []*host) {
	origin, err := sim.Start(sim.Config{})
	require.NoError(b, err)
	b.Cleanup(origin.Close)
	ramdisk := make([]byte, 400<<20)
	_, _ = rand.Read(ramdisk) // It cannot fail.
	p := startPlant(b, sim.Config{BootTime: time.Hour}, "--deploy-ramdisk", origin.Publish("initramfs", ramdisk).URL)
	hosts := p.addHosts(b, p.privateURL(), machines)
	makeReady(b, p.privateURL(), hosts)
	return p, hosts
}

// bootAll deploys the hosts at once, and returns the time until the last machine was on.
func bootAll(b *testing.B, hosts []*host) time.Duration {
	switchedOn := make(chan time.Time, len(hosts))
	for _, h := range hosts {
		var first sync.Once
		h.Intercept(func(call sim.Call) sim.Verdict {
			if call.After && call.Command == "On" {
				first.Do(func() { switchedOn <- time.Now() })
			}
			return sim.Proceed
		})
	}
	started := time.Now()
	each(hosts, func(h *host) { h.ask("active") })
	var last time.Time
	for range hosts {
		last = await.Receive(b, switchedOn)
	}
	return last.Sub(started)
}

func BenchmarkTwentyDeploys(b *testing.B) {
	const deploys, rounds = 20, 5
	_, hosts := startMediaPlant(b, deploys*(1+rounds))
	bootAll(b, hosts[:deploys]) // The files are then cached.
	var cached []float64
	for round := 1; round <= rounds; round++ {
		<-time.After(time.Second) // The round before has then come to rest.
		cached = append(cached, milliseconds(bootAll(b, hosts[round*deploys:][:deploys])))
	}
	say("\n%d deploys until the last machine is on: %s ms", deploys, spread(cached))
}

func BenchmarkBesideNginx(b *testing.B) {
	p, hosts := startMediaPlant(b, 1)
	bootAll(b, hosts)
	ours := hosts[0].Snapshot().CD
	iso := newClient(b, ours).expect(http.StatusOK, "GET", "", nil).body
	theirs := startNginx(b, iso)

	for name, load := range map[string]reading{
		"Random ranges of 64 KiB, 16 connections": {connections: 16, rangesOf: len(iso)},
		"The whole ISO, one connection":           {connections: 1},
	} {
		rates := map[string][]float64{}
		var shares []float64
		for round := range 5 {
			for _, url := range [][]string{{ours, theirs}, {theirs, ours}}[round%2] {
				load.urls = []string{url}
				_, rate := load.run(b, 3*time.Second)
				rates[url] = append(rates[url], rate)
			}
			shares = append(shares, 100*rates[ours][round]/rates[theirs][round])
		}
		say("%s, MiB a second: unironic %s, nginx %s; per cent: %s", name, spread(rates[ours]), spread(rates[theirs]),
			spread(shares))
	}

	served := func() bool {
		request, err := http.NewRequest(http.MethodGet, ours, nil)
		require.NoError(b, err)
		request.Header.Set("Range", "bytes=0-2047")
		response, err := p.http.Do(request)
		require.NoError(b, err)
		require.NoError(b, response.Body.Close())
		return response.StatusCode == http.StatusPartialContent
	}
	<-time.After(2 * time.Second) // The next read has the boot checked, which makes what follows the worst case.
	require.True(b, served())
	asked := time.Now()
	hosts[0].ask("deleted")
	await.Until(b, func() error { return await.Check(!served(), "the ISO is still served") })
	say("From the request to undeploy until a range is refused: %.2f s", time.Since(asked).Seconds())
}

// BenchmarkThousandReaders has each ISO read at several paces, while a client reads 50 nodes a second.
func BenchmarkThousandReaders(b *testing.B) {
	const machines, length = 1000, 20 * time.Second
	p, hosts := startMediaPlant(b, machines)
	bootAll(b, hosts)
	load := reading{connections: machines, rangesOf: 400 << 20}
	for _, h := range hosts {
		load.urls = append(load.urls, h.awaitMachine(func(m sim.Snapshot) bool { return m.CD != "" }).CD)
	}
	<-time.After(time.Minute) // A new wait is looked at more often, which would count as the database's work.
	// This resets the peak, which the deploys have set.
	require.NoError(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.pid), []byte("5"), 0))
	load.run(b, 3*time.Second) // The first read of each ISO looks its boot up.

	f := &fleet{plant: p, hosts: hosts}
	transactions := func() float64 {
		return ask[float64](b, p.privateURL(), `SELECT sum(xact_commit)::float8 FROM pg_stat_database`)[0]
	}
	say("\n%d machines read their ISOs:", machines)
	for _, load.pause = range []time.Duration{time.Second, time.Second / 4, time.Second / 16} {
		ctx, stop := context.WithCancel(b.Context())
		var reading sync.WaitGroup
		reading.Go(func() { f.readInTurn(ctx, &reading, length) })
		before, database := transactions(), usageBelow(p.pid)
		requests, mebibytes := load.run(b, length)
		stop()
		reading.Wait()
		reads := f.reads.take()
		require.Zero(b, f.failedReads.Load())
		say("  %.0f ranges and %.0f MiB a second: the API's p99 %.1f ms; at most %.0f MiB RSS; "+
			"%.0f transactions a second beside the API's, and %.1f%% of a core in PostgreSQL",
			requests, mebibytes, milliseconds(quantile(reads, 0.99)), usageOf(p.pid).peak,
			(transactions()-before-float64(len(reads)))/length.Seconds(),
			100*(usageBelow(p.pid).cpu-database.cpu).Seconds()/length.Seconds())
	}
}
