package integration

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// awaitStaleRecord waits until the node is in maintenance after a rollback, and returns the reason.
func (h *host) awaitStaleRecord(state string) string {
	h.t.Helper()
	n := h.await(func(n node) bool { return n.Fault == "stale record" && n.settled() })
	require.Equal(h.t, state, n.State)
	require.True(h.t, n.Maintenance)
	return n.MaintenanceReason
}

// untouchedSince returns a check that nothing has been written to the machines since this call.
func untouchedSince(hosts ...*host) (check func()) {
	before := map[*host]sim.Snapshot{}
	for _, h := range hosts {
		before[h] = h.Snapshot()
	}
	return func() {
		for h, was := range before {
			now := h.Snapshot()
			assert.Equal(h.t, []any{was.BMCWrites, was.Steps, was.Running}, []any{now.BMCWrites, now.Steps, now.Running},
				h.Name())
		}
	}
}

func TestAFailoverThatLostCommitsStopsWorkAndHoldsItsNodes(t *testing.T) {
	t.Parallel()
	const lost, inDoubt = "had fallen behind, and lost commits", "may have lost commits"
	for name, test := range map[string]struct {
		// around does the failover, and what happens to the conductor meanwhile.
		around       func(s *site, conductor *process, failover func())
		cause, stale string
	}{
		"under running processes": {
			func(_ *site, _ *process, failover func()) { failover() }, lost, "among those lost",
		},
		"while the conductor is down": {func(_ *site, conductor *process, failover func()) {
			conductor.kill()
			failover()
			conductor.start()
		}, lost, "among those lost"},
		"with all hosts replaced": {nil, inDoubt, "showed the machine off, and it is on"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pair := dbtest.NewPair(t)
			s := newSite(t, pair.URL(), sim.Config{}, "--restore-power")
			front, conductor := s.front().start(), s.conductor("first").start()
			active, spare := s.activeHost(sim.MachineConfig{}), s.availableHost(sim.MachineConfig{})
			writing, idle := s.writingHost(), s.availableHost(sim.MachineConfig{})

			pair.FallBehind()
			writing.finishWriting()
			idle.deployDisk()
			untouched := untouchedSince(active, spare, writing, idle)
			if test.around != nil {
				test.around(s, conductor, pair.Failover)
			} else {
				front.stop()
				conductor.stop()
				pair.Failover()
				s.serve("--data-dir", t.TempDir()).start()
			}

			assert.Contains(t, writing.awaitStaleRecord("deploy failed"), test.cause)
			assert.Contains(t, idle.awaitStaleRecord("available"), test.stale)
			assert.Contains(t, writing.refused("deleted"), "failed over")
			assert.Contains(t, idle.refused("active"), "failed over")
			writing.explains("failover may have lost", "enrol, manage and adopt it")
			for _, h := range []*host{active, spare, writing, idle} {
				n := h.await(func(n node) bool { return n.Power != "" })
				assert.Equal(t, h == writing || h == idle, n.Maintenance, n.Name)
			}
			twin := s.enrol(idle.Machine, object{"name": "twin"})
			twin.run("manage", "manageable")
			assert.Contains(t, twin.refused("provide"), idle.uuid)
			twin.yieldsTo(idle)
			active.pointAt(idle.DriverInfo())
			active.yieldsTo(idle)
			active.pointAt(active.DriverInfo())
			untouched()
			twin.run("adopt", "active")
			twin.obeys()

			spare.deployDisk()
			writing.request(202, "DELETE", "/maintenance", nil)
			writing.run("deleted", "available")
		})
	}
}

func TestAMachineThatWasDeployedInTheLostTimeIsNotErased(t *testing.T) {
	t.Parallel()
	pair := dbtest.NewPair(t)
	s := newSite(t, pair.URL(), sim.Config{})
	serve := s.serve().start()
	silent, retried := s.availableHost(sim.MachineConfig{}), s.availableHost(sim.MachineConfig{})
	retried.useDisk()
	retried.set(object{"/instance_info/image_source": s.images.Disk.URL + ".missing"})
	retried.run("active", "deploy failed")
	fake := s.enrol(silent.Machine, object{
		"name": "fake", "driver": "fake-hardware", "boot_interface": "fake", "driver_info": object{},
	})
	fake.power("power off")

	pair.FallBehind()
	silent.deployDisk()
	retried.deployDisk()
	untouched := untouchedSince(silent, retried)
	serve.stop()
	silent.fault(sim.Faults{BMCRefusesConnections: true})
	pair.Failover()
	s.serve("--data-dir", t.TempDir()).start()

	assert.Contains(t, retried.awaitStaleRecord("deploy failed"), "showed the machine off")
	assert.Equal(t, "power off", fake.node().Power)

	// The BMC comes back only after the deploy has begun.
	silent.useDisk()
	silent.ask("active")
	await.Until(t, func() error {
		return await.Check(strings.Contains(unwrapped(silent.explain(silent.uuid)), "a retry after"), "no attempt yet")
	})
	silent.fault(sim.Faults{})
	assert.Contains(t, silent.awaitStaleRecord("deploy failed"), "showed the machine off")
	untouched()
}

func TestAFailoverThatLostNothingFailsNothing(t *testing.T) {
	t.Parallel()
	pair := dbtest.NewPair(t)
	s := newSite(t, pair.URL(), sim.Config{}, "--lease-ttl", "5s")
	front, conductor := s.front().start(), s.conductor("first").start()
	writing := s.writingHost()
	const verdict = "moved to another server, and lost no commits"
	awaitVerdicts := func(count int, processes ...*process) {
		await.Until(t, func() error {
			said := 0
			for _, p := range processes {
				said += strings.Count(p.output.String(), verdict)
			}
			return await.Check(said == count, "%d verdicts, not %d", said, count)
		})
		s.insist(201, "POST", "/v1/chassis", object{})
	}

	pair.Switchover()
	awaitVerdicts(1, front, conductor)
	pair.Failover()
	awaitVerdicts(2, front, conductor)

	// The journals answer for processes that are down.
	front.stop()
	conductor.kill()
	pair.Failover()
	front.launch()
	conductor.start()
	front.awaitOutput(`"message":"ready"`)
	awaitVerdicts(3, front, conductor)

	// A synchronous replica needs nobody to answer for it.
	pair.Synchronize()
	front.stop()
	conductor.stop()
	front.start().stop()
	pair.Failover()
	awaitVerdicts(1, s.serve("--data-dir", t.TempDir()).start())

	writing.finishWriting()
	assert.False(t, writing.node().Maintenance)
}

func TestAProcessThatIsStoppedDuringTheCheckOfAFailoverEndsCleanly(t *testing.T) {
	t.Parallel()
	pair := dbtest.NewPair(t)
	s := newSite(t, pair.URL(), sim.Config{})
	s.serve().start().kill()
	pair.Failover()

	other := s.serve("--data-dir", t.TempDir())
	other.launch()
	other.awaitOutput("waiting for the other processes")
	other.stop()

	assert.Zero(t, other.command.ProcessState.ExitCode())
}

func TestAFormerPrimaryThatComesBackIsNotUsed(t *testing.T) {
	t.Parallel()
	pair := dbtest.NewPair(t)
	s := newSite(t, pair.URL(), sim.Config{})
	serve := s.serve().start()
	writing := s.writingHost()
	former := pair.FailoverUnfenced()
	writing.finishWriting()
	untouched := untouchedSince(writing)

	former.Mend()
	serve.stop()
	serve.start()
	assert.False(t, writing.settle("active").Maintenance)
	serve.stop()
	assert.Contains(t, s.serve("--database-url", former.URL()).refusal(), "former primary")
	untouched()
}

func TestADumpLoadedWithPostgreSQLsOwnToolsIsNoticed(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.NewServer(t).URL(), sim.Config{})
	s.serve().start()
	writing := s.writingHost()
	dump, err := exec.Command("pg_dump", "--clean", "--dbname", s.databaseURL).Output()
	require.NoError(t, err)
	writing.finishWriting()
	untouched := untouchedSince(writing)

	// The load may lose a deadlock with the running service, and is then undone.
	await.Until(t, func() error {
		return exec.Command("psql", "--single-transaction", "--set=ON_ERROR_STOP=1", "--dbname", s.databaseURL,
			"--file", writeFile(t, string(dump))).Run()
	})
	assert.Contains(t, writing.awaitStaleRecord("deploy failed"), "restored from a backup")
	untouched()

	// baremetal-operator would unset the maintenance of a node that it saw in clean failed, and erase the machine.
	writing.set(object{"/name": "metal3~worker"})
	request, err := http.NewRequestWithContext(t.Context(), "DELETE", s.url+writing.path("/maintenance"), nil)
	require.NoError(t, err)
	request.Header.Set("User-Agent", "gophercloud/v2.10.0")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, 409, response.StatusCode)
	writing.request(202, "DELETE", "/maintenance", nil)
	assert.Empty(t, writing.node().Fault)
}

func TestAPrimaryWithoutItsSynchronousStandbyIsNotReady(t *testing.T) {
	t.Parallel()
	server := dbtest.NewServer(t)
	s := newSite(t, server.URL(), sim.Config{})
	front := s.front().start()
	server.Set("synchronous_standby_names", "absent")
	front.awaitOutput("cannot check whether the database has lost commits")
	for range 20 {
		s.expect(503, "GET", "/unironic/ready", nil)
	}
	server.Set("synchronous_standby_names", "")
	await.Until(t, func() error {
		_, err := s.check(200, "GET", "/unironic/ready", nil)
		return err
	})
}
