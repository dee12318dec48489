package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// TestUpgradingAsTheManualSays follows "From release 00c43e1" in docs/operations.md, with each role in its own process.
func TestUpgradingAsTheManualSays(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, old build) {
		s := newSite(t, dbtest.URL(t), sim.Config{}, "--power-sync-interval", "300ms")
		api := old.process(s.serve("--roles", "api")).start()
		boot := old.process(s.serve("--roles", "boot")).start()
		conductor := old.process(s.conductor("old")).start()
		writing, held, faulted, live := s.writingHost(), s.heldHost(), s.runningHost(), s.availableHost(sim.MachineConfig{})
		live.deployLiveISO()
		faulted.loseBMC()
		s.expect(201, "POST", "/v1/nodes", object{"name": "parent", "driver": "fake-hardware"})
		s.expect(201, "POST", "/v1/nodes", object{"name": "orphan", "driver": "fake-hardware", "parent_node": "parent"})
		s.expect(204, "DELETE", "/v1/nodes/parent", nil)
		assert.NotContains(t, string(s.expect(200, "GET", "/v1/nodes", nil).body), "orphan")

		old.run(t, "backup", "--database-url", s.databaseURL, t.TempDir()+"/backup.sql")
		conductor.stop()
		api.stop()
		faulted.comeBackOff()
		today().run(t, "migrate", "--database-url", s.databaseURL)
		assert.Contains(t, api.refusal(), "run a newer release")
		s.serve("--roles", "api").start()
		s.conductor("new").start()

		// The old boot service serves on, from the newer schema, the boots of both releases.
		status, _ := download(t, live.Snapshot().CD)
		assert.Equal(t, 200, status)
		writing.finishWriting()
		held.run("unhold", "manageable")
		s.activeHost(sim.MachineConfig{})
		boot.stop()
		s.serve("--roles", "boot").start()
		live.power("rebooting")
		live.awaitRunning(sim.RunningLiveISO)

		faulted.awaitListed("power_surprise")
		assert.Contains(t, string(s.expect(200, "GET", "/v1/nodes", nil).body), "orphan")
		assert.Contains(t, string(s.expect(200, "GET", "/unironic/history?node=orphan", nil).body), "parent_deleted")
	})
}

func TestAnOldConductorThatWasLeftRunningIsNamedAndGetsNoWork(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, old build) {
		s := newSite(t, dbtest.URL(t), sim.Config{})
		old.process(s.conductor("forgotten")).start()
		s.serve("--roles", "api,boot").start()
		h := s.manageableHost(sim.MachineConfig{}) // Alone, it still works.

		newer := s.conductor("new").start()
		newer.awaitOutput("conductors of release 00c43e1 are still running")
		byOld := `(SELECT count(*) FROM node_history WHERE reason::text LIKE '%forgotten%')`
		before := h.storedWork(byOld)
		assert.NotEqual(t, "0", before)
		for range 3 {
			h.power("power on")
			h.power("power off")
		}
		h.run("provide", "available")
		assert.Equal(t, before, h.storedWork(byOld))
	})
}
