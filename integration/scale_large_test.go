//go:build bench

package integration

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// BenchmarkLargeRun does the same to two sizes of fleet, each served by one process in all roles and two more
// conductors.
func BenchmarkLargeRun(b *testing.B) {
	for _, size := range []int{10000, 100000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) { largeRun(b, size) })
	}
}

func largeRun(b *testing.B, size int) {
	const deploys, rolledOut, runbook = 1000, 100, "CUSTOM_BIOS"
	interval := lengthFrom(b, "UNIRONIC_POLL_INTERVAL", 5*time.Minute)
	f := newFleet(b, today(), interval, "--secret-key-file", writeFile(b, "a key for the tests and nothing else\n"))
	var victim *process
	for _, name := range []string{"second", "third"} {
		victim = f.conductor(name, "--database-url", f.privateURL(), "--data-dir", b.TempDir()).start()
		f.pids = append(f.pids, victim.command.Process.Pid)
	}
	f.grow(b, size)
	deployed, updated := f.hosts[:deploys], f.hosts[deploys:][:rolledOut]
	f.working = deploys + rolledOut
	across(f.working, func(i int) {
		f.hosts[i].set(object{
			"/automated_clean": false, "/boot_interface": "redfish-virtual-media", "/extra/wave": fmt.Sprint(i / deploys),
		})
		f.hosts[i].useDisk()
	})
	f.addRunbook(runbook, biosTask())
	f.startReading(b)
	say("At rest:")
	f.observe(b, time.After(lengthFrom(b, "UNIRONIC_SCALE_TIME", operatorsPace)))

	ended := make(chan time.Time)
	var observing sync.WaitGroup
	defer observing.Wait()
	defer close(ended)
	observing.Go(func() { f.observe(b, ended) })
	say("With %d deploys, a rollout to %d nodes, and a conductor killed:", deploys, rolledOut)
	started := time.Now()
	f.rollout(0, "start", "--select", "extra.wave=1", "--runbook", runbook, "--add-trait", "--batch", "25", "--yes")
	// All at once, they would take both cores for a minute, and the run would measure only that.
	var asking sync.WaitGroup
	asking.Go(func() {
		pace := time.Tick(time.Second / 5)
		for _, h := range deployed {
			<-pace
			h.ask("active")
		}
	})

	<-time.After(30 * time.Second)
	held, takeover := f.killAfterRenewal(b, "third", victim)
	killed := time.Now()
	say("  the killed conductor's %d nodes were taken over after %.1f s", held, takeover.Seconds())
	asking.Wait()
	awaitAll(b, f.privateURL(), "active", deployed)
	say("  all were active after %.0f s", time.Since(started).Seconds())
	require.Contains(b, f.rollout(0, "show", "--follow"), fmt.Sprintf("%d succeeded", rolledOut))
	say("  the rollout took %.0f s",
		ask[time.Duration](b, f.privateURL(), `SELECT ended_at - created_at FROM rollouts`)[0].Seconds())
	require.False(b, slices.ContainsFunc(deployed, func(h *host) bool {
		return h.awaitRunning(sim.RunningDisk).ImageWrites != 1
	}))
	require.False(b, slices.ContainsFunc(updated, func(h *host) bool {
		return h.Snapshot().BIOS["LogicalProc"] != "Disabled"
	}))
	// The others have then logged in to each BMC that the killed one polled.
	<-time.After(interval - time.Since(killed))
	require.Equal(b, []int{0}, ask[int](b, f.privateURL(), `SELECT count(*) FROM nodes WHERE maintenance`))
	say("  database: %s", f.tableSizes(b))
}

// killAfterRenewal chooses the worst moment, and returns once the conductor holds no node.
func (f *fleet) killAfterRenewal(b *testing.B, name string, conductor *process) (held int, takeover time.Duration) {
	awaitRenewal(b, f.privateURL(), name)
	f.forget(conductor)
	conductor.kill()
	killed := time.Now()
	holds := func() int {
		return ask[int](b, f.privateURL(),
			`SELECT count(*) FROM node_work w JOIN conductors c ON c.id = w.holder WHERE c.name = $1`, name)[0]
	}
	held = holds()
	require.NotZero(b, held)
	await.Until(b, func() error {
		<-time.After(200 * time.Millisecond)
		return await.Check(holds() == 0, "the killed conductor still holds nodes")
	})
	return held, time.Since(killed)
}
