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

// BenchmarkProjectScoping compares a project's member with the same user of a service that has no roles. Its rounds are
// many and short, since the difference is smaller than a machine's swings.
func BenchmarkProjectScoping(b *testing.B) {
	const rounds, length = 15, time.Second
	htpasswd := writeFile(b, htpasswdLine(b, "root", "sesame")+"\n"+htpasswdLine(b, "rita", "sesame"))
	start := func(firstPort int, flags ...string) *subject {
		p := startPlant(b, sim.Config{FirstPort: firstPort}, append(flags, "--htpasswd-file", htpasswd)...)
		s := newSubject(b, p.url, p.pid)
		s.user, s.password, s.owner = "root", "sesame", new("red")
		s.populate(b)
		s.user = "rita"
		return s
	}
	open, scoped := start(20000), start(30000, "--access-file", writeFile(b, "root admin *\nrita member red\n"))

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nFor each second: median (range) of %d rounds\tAs a member\tWithout roles\tPer cent\n", rounds)
	fewerLifeCycles := lifeCycle
	fewerLifeCycles.most = benchNodes / rounds
	for _, work := range []workload{readNode, updateNode, listNodes, fewerLifeCycles} {
		rates := map[*subject][]float64{}
		var shares []float64
		for round := range rounds {
			for _, s := range [][]*subject{{scoped, open}, {open, scoped}}[round%2] {
				rate, failures := s.rate(b, work, length)
				require.Zero(b, failures, work.name)
				rates[s] = append(rates[s], rate)
			}
			shares = append(shares, 100*rates[scoped][round]/rates[open][round])
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", work.name, spread(rates[scoped]), spread(rates[open]), spread(shares))
	}
	require.NoError(b, table.Flush())
}
