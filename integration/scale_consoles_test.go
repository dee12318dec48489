//go:build bench

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// BenchmarkRecordedConsoles holds 500 deploys in their wait for the agent, each with its SSH console recorded, and has
// the machines print at several rates. The silent round shows what the waiting deploys and the open sessions cost.
func BenchmarkRecordedConsoles(b *testing.B) {
	const count, round, beat = 500, 30 * time.Second, 100 * time.Millisecond
	p := startPlant(b, sim.Config{}, "--record-consoles")
	number := func(query string) float64 { return ask[float64](b, p.privateURL(), `SELECT (`+query+`)::float8`)[0] }
	awaitAllOf := func(rows string) {
		reach := await.Stages(b)
		await.Until(b, func() error {
			found := number(`SELECT count(*) FROM ` + rows)
			reach(fmt.Sprint(found))
			return await.Check(found == count, "%.0f rows of %s", found, rows)
		})
	}
	hosts := p.addHostsLike(b, p.privateURL(), count, sim.MachineConfig{SSHConsole: sim.OpenBMCSSH})
	makeReady(b, p.privateURL(), hosts)
	say("\n%d recorded consoles; before the deploys, unironic takes %.0f MiB", count, usageOf(p.pid).pss)
	across(count, func(i int) {
		hosts[i].fault(sim.Faults{AgentNeverStarts: true})
		hosts[i].ask("active")
	})
	awaitAllOf(`nodes WHERE provision_state = 'wait call-back'`)
	awaitAllOf(`consoles WHERE state = 'live'`)
	time.Sleep(2 * round) // A wait is looked at often at first, which would count against the first round.

	const (
		wal     = `pg_current_wal_insert_lsn() - '0/0'`
		commits = `pg_snapshot_xmax(pg_current_snapshot())::text`
		line    = "[   12.345678] pcieport 0000:00:1c.0: AER: Corrected error received\r\n"
	)
	for _, load := range []struct {
		name         string
		linesPerBeat int
	}{{"silent", 0}, {"10 lines a second", 1}, {"115200 baud", 17}} {
		text := strings.Repeat(line, load.linesPerBeat)
		walBefore, commitsBefore, readBefore := number(wal), number(commits), p.scrape()["console_read_bytes_total"]
		started, own, database := time.Now(), usageOf(p.pid), usageBelow(p.pid)
		for beats := time.Tick(beat); time.Since(started) < round; <-beats {
			for _, h := range hosts {
				h.PrintSerial(text)
			}
		}
		seconds, ownAfter, databaseAfter := time.Since(started).Seconds(), usageOf(p.pid), usageBelow(p.pid)
		say("  %s: read %.2f MiB/s; unironic %.0f%% of a core and %.0f MiB, PostgreSQL %.0f%%; "+
			"%.0f commits and %.2f MiB of WAL a second; the table takes %.0f MiB", load.name,
			(p.scrape()["console_read_bytes_total"]-readBefore)/mib/seconds,
			(ownAfter.cpu-own.cpu).Seconds()*100/seconds, ownAfter.pss, (databaseAfter.cpu-database.cpu).Seconds()*100/seconds,
			(number(commits)-commitsBefore)/seconds, (number(wal)-walBefore)/mib/seconds,
			number(`pg_total_relation_size('console_output')`)/mib)
	}

	across(count, func(i int) { hosts[i].ask("deleted") })
	awaitAllOf(`console_recordings WHERE size > 0`)
	awaitAllOf(`consoles WHERE NOT wanted`)
	require.InDelta(b, count, p.scrape()[`console_attempts_total{outcome="live"}`], 0, "no session was lost")
	say("  kept: %.0f MiB; unironic at most %.0f MiB RSS",
		number(`SELECT sum(size) FROM console_recordings`)/mib, usageOf(p.pid).peak)
}
