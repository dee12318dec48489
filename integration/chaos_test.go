package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

const chaosLease = 3 * time.Second

// chaosFaults is one round, which is shuffled each time.
var chaosFaults = []string{
	"kill", "kill", "kill", "terminate", "pause", "pause", "BMC", "BMC",
	"database restart", "database crash", "dropped connections", "silent connections", "paused database",
	"full disk", "switchover", "failover", "lossy failover",
}

// TestChaos cycles nodes through their life, and others through rollouts, while processes, the database and BMCs fail
// at random.
// The seed fixes the order of the faults, though not what each one interrupts.
func TestChaos(t *testing.T) {
	t.Parallel()
	nodes, rounds, seed := 8, 1, uint64(1)
	if os.Getenv("UNIRONIC_CHAOS") == "full" {
		nodes, rounds = 200, 6
	}
	if given := os.Getenv("UNIRONIC_CHAOS_SEED"); given != "" {
		var err error
		seed, err = strconv.ParseUint(given, 10, 64)
		require.NoError(t, err)
	}
	c := startChaos(t, nodes, seed)
	started := time.Now()
	var stopping atomic.Bool
	driven := make(chan struct{})
	go func() {
		defer close(driven)
		var rolling sync.WaitGroup
		defer rolling.Wait()
		rolling.Go(func() { c.rollouts.repeat(&stopping) })
		each(c.owners, func(o *owner) { o.cycle(&stopping) })
	}()
	defer func() {
		stopping.Store(true)
		<-driven
	}()
	for range rounds {
		faults := slices.Clone(chaosFaults)
		c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, fault := range faults {
			require.False(t, t.Failed())
			t.Logf("%s %s", time.Now().UTC().Format("15:04:05.000"), fault)
			c.strike(fault)
			await.NoteProgress(t)
		}
	}
	c.mending.Wait()
	stopping.Store(true)
	<-driven

	var done machineWork
	var held, powerFaults int
	for _, o := range c.owners {
		done = done.plus(o.checkWork())
		assert.Empty(t, o.events("shutdown_forced"), "%s: instances cut off by servicing", o.Name())
		assert.Equal(t, c.images.Disk.SHA256, o.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
		for _, e := range o.history() {
			assert.NotEmpty(t, e.Code)
			assert.True(t, e.Severity != "ERROR" || e.isRepeat() || e.Code == "power_failure" || e.Code == "failover",
				"%s failed: %s", o.Name(), e.Event)
		}
		assert.Contains(t, o.history()[0].Event, "Created in enroll: The node was created")
		held += o.timesHeld
		powerFaults += len(o.events("power_failure"))
	}
	assert.Equal(t, rounds, c.logged("Work under way has stopped"), "only the lossy failovers stop work")
	assert.Positive(t, held)
	c.rollouts.report()
	t.Logf("seed %d: %d nodes, %d faults in %s; %d image writes, %d erases, %d firmware updates, "+
		"%d stale records held, %d power failures set and lifted",
		seed, nodes, rounds*len(chaosFaults), time.Since(started).Round(time.Second), done.imageWrites, done.erases,
		done.updates, held, powerFaults)
}

type chaos struct {
	*site
	random    *rand.Rand
	database  *dbtest.Pair
	processes []*process
	owners    []*owner
	rollouts  *rolloutOperator
	// mending counts the goroutines that will each heal a BMC.
	mending sync.WaitGroup
}

func startChaos(t *testing.T, nodes int, seed uint64) *chaos {
	c := &chaos{random: rand.New(rand.NewPCG(seed, 0)), database: dbtest.NewPairOnSmallDisks(t)}
	c.site = newSite(t, c.database.URL(), sim.Config{
		Latency: 10 * time.Millisecond, BootTime: time.Second, StepTime: time.Second, TaskTime: time.Second,
		ShutdownTime: time.Second, Lag: time.Second, Heartbeat: 5 * time.Second, RetryPause: time.Second,
	}, "--lease-ttl", chaosLease.String(), "--power-sync-interval", "2s", "--bmc-read-timeout", "20s",
		"--bmc-write-timeout", "30s")
	apis, boots := []string{freeAddress(t), freeAddress(t), freeAddress(t)},
		[]string{freeAddress(t), freeAddress(t), freeAddress(t)}
	c.url = balance(t, apis)
	bootURL := balance(t, boots)
	for i := range apis {
		c.processes = append(c.processes,
			c.serve("--listen", apis[i], "--boot-listen", boots[i], "--api-url", c.url, "--boot-url", bootURL,
				"--conductor-name", fmt.Sprint("conductor-", i), "--data-dir", t.TempDir()).start())
	}
	habits := [][]sim.Quirk{
		nil,
		{sim.OverrideAlwaysContinuous, sim.InsertByTask, sim.BIOSUpdateAwaitsReboot},
		{sim.IDRAC9Before6, sim.BIOSNeedsApplyTime, sim.RAIDNeedsRunningHost},
		{sim.MultipartUpdateOnly, sim.StaleBootProgress, sim.OverrideShownLate, sim.BIOSAnswersLate},
	}
	for i := range nodes {
		h := c.addHost(sim.MachineConfig{Quirks: habits[i%len(habits)]})
		h.set(object{"/inspect_interface": "agent"})
		h.wantMirrors()
		c.owners = append(c.owners, &owner{host: h})
	}
	c.rollouts = newRolloutOperator(c.site, max(nodes/10, 4), max(nodes/40, 2))
	return c
}

// logged counts a text in the logs of all processes.
func (c *chaos) logged(text string) (count int) {
	for _, p := range c.processes {
		count += strings.Count(p.output.String(), text)
	}
	return count
}

// strike causes one fault, and lets it last.
func (c *chaos) strike(fault string) {
	victim, lasts := c.processes[c.random.IntN(len(c.processes))], time.Duration(c.random.Int64N(int64(chaosLease*3/2)))
	switch fault {
	case "kill":
		victim.kill()
		victim.start()
	case "terminate":
		victim.stop()
		victim.start()
	case "pause":
		victim.signal(syscall.SIGSTOP)
		<-time.After(lasts)
		victim.signal(syscall.SIGCONT)
	case "BMC":
		for range len(c.owners) / 4 {
			h := c.owners[c.random.IntN(len(c.owners))]
			h.RebootBMC()
			h.fault([]sim.Faults{{BMCError: "chaos"}, {BMCHangs: true}}[c.random.IntN(2)])
			c.mending.Go(func() {
				<-time.After(2 * lasts)
				assert.NoError(c.t, h.Heal())
			})
		}
	default:
		c.strikeDatabase(fault, lasts)
	}
	<-time.After(time.Duration(c.random.Int64N(int64(2 * time.Second))))
}

func (c *chaos) strikeDatabase(fault string, lasts time.Duration) {
	primary := c.database.Primary()
	switch fault {
	case "database restart":
		primary.Restart()
	case "database crash":
		primary.Crash()
	case "dropped connections":
		primary.DropConnections()
	case "silent connections":
		picks := c.random.Uint64() | 1
		c.database.Proxy().Silence(func(index int) bool { return picks>>(index%64)&1 == 1 })
		<-time.After(lasts)
	case "paused database":
		resume := primary.Pause()
		<-time.After(chaosLease + 2*lasts)
		resume()
	case "full disk":
		makeRoom := c.database.FillDisk()
		<-time.After(chaosLease + lasts)
		makeRoom()
	case "switchover":
		c.database.Switchover()
	case "failover":
		c.database.AwaitReplica()
		c.database.Failover()
	case "lossy failover":
		stops := c.logged("Work under way has stopped")
		c.database.FallBehind()
		<-time.After(chaosLease + lasts)
		c.commitSomething()
		c.database.Failover()
		// Two losses that are found together would count as one.
		await.Until(c.t, func() error {
			return await.Check(c.logged("Work under way has stopped") > stops, "the loss has not been noticed")
		})
	default:
		c.t.Fatalf("there is no fault %q", fault)
	}
}

func (c *chaos) commitSomething() {
	await.Until(c.t, func() error {
		_, err := c.check(201, "POST", "/v1/chassis", object{})
		return err
	})
}
