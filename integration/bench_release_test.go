//go:build bench

package integration

import (
	"fmt"
	"os"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// besideFirstRelease builds both in one way, since cgo and debug information change a process's memory.
func besideFirstRelease(b *testing.B) (now, then build) {
	first := releases[0]
	first.once.Do(func() { first.built, first.err = buildCommit(first.commit) })
	require.NoError(b, first.err)
	now = build{binary: binary + "-plain"}
	require.NoError(b, buildPlain("..", now.binary))
	return now, first.built
}

// BenchmarkBesideRelease shows what has been gained or lost since the first release.
func BenchmarkBesideRelease(b *testing.B) {
	start := func(of build) *subject {
		p := startPlantOf(b, of, sim.Config{})
		s := newSubject(b, p.url, p.pid)
		s.populate(b)
		return s
	}
	now, then := besideFirstRelease(b)
	ours, theirs := start(now), start(then)
	sayShares(b, ours, theirs, "Today\tRelease "+releases[0].commit)

	<-time.After(restTime)
	for name, s := range map[string]*subject{"today": ours, "the release": theirs} {
		say("PSS of %s after %s of rest: unironic %.0f MiB and PostgreSQL %.0f MiB", name, restTime, usageOf(s.pid).pss,
			usageBelow(s.pid).pss)
	}
}

// sayShares compares two services in many short rounds, since their difference is smaller than a machine's swings.
func sayShares(b *testing.B, one, other *subject, titles string) {
	const rounds, length = 15, time.Second
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nFor each second: median (range) of %d rounds\t%s\tPer cent\n", rounds, titles)
	fewerLifeCycles := lifeCycle
	fewerLifeCycles.most = benchNodes / rounds
	for _, work := range []workload{readNode, updateNode, listNodes, fewerLifeCycles} {
		rates := map[*subject][]float64{}
		var shares []float64
		for round := range rounds {
			for _, s := range [][]*subject{{one, other}, {other, one}}[round%2] {
				rate, failures := s.rate(b, work, length)
				require.Zero(b, failures, work.name)
				rates[s] = append(rates[s], rate)
			}
			shares = append(shares, 100*rates[one][round]/rates[other][round])
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", work.name, spread(rates[one]), spread(rates[other]), spread(shares))
	}
	require.NoError(b, table.Flush())
}
