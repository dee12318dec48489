//go:build bench

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/realironic"
)

const (
	benchRounds = 3
	roundTime   = 5 * time.Second
	// restTime lets both services close what they no longer use.
	restTime = 90 * time.Second
)

// BenchmarkBesideIronic alternates between the two services, so that a change in the machine's speed affects both.
func BenchmarkBesideIronic(b *testing.B) {
	var p *plant
	ours := newSubject(b, os.Getenv("BENCH_UNIRONIC"), 0)
	if ours.url == "" {
		p = startPlant(b, sim.Config{})
		ours = newSubject(b, p.url, p.pid)
	}
	theirs := newSubject(b, os.Getenv("BENCH_IRONIC"), 0)
	if theirs.url == "" {
		ironic := realironic.Start(b, realironic.Config{})
		say("Ironic %s, from Debian's package", ironic.Version)
		theirs = newSubject(b, ironic.URL, ironic.PID)
	}
	ours.populate(b)
	theirs.populate(b)

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nFor each second: median (range) of %d rounds\tunironic\tIronic\tRatio\tFailed\n", benchRounds)
	medians := map[string]float64{}
	for _, work := range []workload{readNode, updateNode, listNodes, lifeCycle} {
		var ourRates, theirRates, ratios []float64
		var ourFailures, theirFailures int64
		for range benchRounds {
			our, failures := ours.rate(b, work, roundTime)
			ourFailures += failures
			their, failures := theirs.rate(b, work, roundTime)
			theirFailures += failures
			ourRates, theirRates, ratios = append(ourRates, our), append(theirRates, their), append(ratios, our/their)
		}
		medians[work.name] = quantile(ourRates, 0.5)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d and %d\n", work.name, spread(ourRates), spread(theirRates),
			spread(ratios), ourFailures, theirFailures)
	}
	require.NoError(b, table.Flush())

	if ours.pid != 0 && theirs.pid != 0 {
		<-time.After(restTime)
		own, database := usageOf(ours.pid).pss, usageBelow(ours.pid).pss
		ironic := usageOf(theirs.pid).pss + usageBelow(theirs.pid).pss
		say("\nPSS after %s of rest: unironic %.0f MiB and PostgreSQL %.0f MiB, Ironic %.0f MiB: %.2f of it",
			restTime, own, database, ironic, (own+database)/ironic)
	}
	if p != nil {
		sayFloor(b, p, ours, medians)
	}
}

// sayFloor prints the least that a request can cost: pgbench sending its statements to the same rows.
func sayFloor(b *testing.B, p *plant, s *subject, medians map[string]float64) {
	const nodes = `SELECT n.*, b.agent_url, b.agent_version, b.last_heartbeat
		FROM nodes n LEFT JOIN boots b ON b.node_id = n.id`
	pick := fmt.Sprintf("\\set i random(0, %d)\n\\set turn random(0, 1000000000)\n", benchNodes-1)
	one := ` WHERE n.uuid = ('` + s.uuidPrefix + `' || lpad(:i, 12, '0'))::uuid`
	say("\nThe floor, by pgbench:")
	for _, floor := range []struct {
		workload
		script string
	}{
		{readNode, pick + nodes + one + ";"},
		{updateNode, pick + "BEGIN;\n" + nodes + one + " FOR NO KEY UPDATE OF n;\n" +
			"UPDATE nodes n SET extra = json_build_object('turn', :turn::int), updated_at = now()" +
			one + ";\nCOMMIT;"},
		{listNodes, nodes + " WHERE n.parent_node IS NULL ORDER BY n.id LIMIT 1000;"},
	} {
		output, err := exec.Command("pgbench", "--no-vacuum", "--protocol=prepared",
			"--file", writeFile(b, floor.script), "--client", strconv.Itoa(floor.connections),
			"--jobs", strconv.Itoa(min(floor.connections, 2)), "--time", fmt.Sprint(roundTime.Seconds()),
			p.privateURL()).CombinedOutput()
		require.NoError(b, err, "%s", output)
		rate, err := strconv.ParseFloat(regexp.MustCompile(`tps = ([0-9.]+)`).FindStringSubmatch(string(output))[1], 64)
		require.NoError(b, err)
		say("  %s: %.0f for each second, of which we reach %.0f%%", floor.name, rate, 100*medians[floor.name]/rate)
	}
}
