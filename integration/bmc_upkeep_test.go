package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

func (h *host) cleanWithoutAgent(endsIn string, tasks ...object) node {
	h.t.Helper()
	return h.run("clean", endsIn, object{"disable_ramdisk": true, "clean_steps": tasks})
}

func TestRAIDJobFindsItsHostRunning(t *testing.T) {
	t.Parallel()
	h := startTimedSite(t).manageableHost(sim.MachineConfig{Quirks: []sim.Quirk{sim.RAIDNeedsRunningHost}})
	h.wantMirrors()
	h.cleanWithoutAgent("manageable", task("raid", "create_configuration", nil))
	machine := h.Snapshot()
	assert.Equal(t, []int{2, 2, 1}, []int{len(machine.Volumes), machine.VolumeCreations, machine.Boots})

	h.request(204, "PUT", "/states/raid", object{"logical_disks": []object{{"size_gb": 100000, "raid_level": "1"}}})
	n := h.cleanWithoutAgent("clean failed", task("raid", "create_configuration", object{"delete_existing": true}))
	assert.Contains(t, n.LastError, "the old volumes are kept")
	assert.Len(t, h.Snapshot().Volumes, 2)
}

func TestDellsDrivesAreFreedForRAID(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	dells := [][]sim.Quirk{{sim.DellIdentity}, {sim.DellIdentity, sim.RAIDAtReboot}, {sim.EnhancedHBA}}
	each(dells, func(quirks []sim.Quirk) {
		h := s.manageableHost(sim.MachineConfig{Quirks: quirks})
		require.NoError(t, h.MarkDrives(sim.DriveForeign, 0, 1))
		require.NoError(t, h.MarkDrives(sim.DriveNonRAID, 2))
		h.request(204, "PUT", "/states/raid",
			object{"logical_disks": []object{{"size_gb": "MAX", "raid_level": "5", "number_of_physical_disks": 4}}})
		h.cleanWithoutAgent("manageable", task("raid", "delete_configuration", nil),
			task("raid", "create_configuration", nil))
		machine := h.Snapshot()
		assert.Equal(t, []any{1, 1, 1, "RAID"}, []any{
			len(machine.Volumes), machine.ForeignClears, machine.DriveConversions, machine.ControllerMode,
		}, quirks)
		h.cleanWithoutAgent("manageable", task("raid", "delete_configuration", nil))
		assert.Empty(t, h.Snapshot().Volumes)
	})
}

func TestDellsUpkeepSteps(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t, "--bmc-retry-time", "3s")
	h := s.manageableHost(sim.MachineConfig{Quirks: []sim.Quirk{sim.DellIdentity, sim.ReturnsByFits}})
	for name, want := range map[string][]int{
		"clear_job_queue": {0, 1}, "reset_idrac": {1, 0}, "known_good_state": {1, 1},
	} {
		before := h.Snapshot()
		h.cleanWithoutAgent("manageable", task("management", name, nil))
		after := h.Snapshot()
		assert.Equal(t, want,
			[]int{after.IDRACResets - before.IDRACResets, after.JobQueueDeletions - before.JobQueueDeletions}, name)
		assert.False(t, after.BMCAway)
	}
	assert.Zero(t, h.Snapshot().Boots)
}

func TestBMCClockIsSetAndVerified(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t, "--verify-bmc-clock")
	h := s.addHost(sim.MachineConfig{})
	h.SetClockSkew(-24 * time.Hour)
	managed(h)
	assert.Less(t, h.Snapshot().ClockSkew.Abs(), time.Minute)

	then := time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	h.cleanWithoutAgent("manageable", task("management", "set_bmc_clock",
		object{"target_datetime": "2031-05-06 09:08:09+02:00", "datetime_local_offset": "+02:00"}))
	machine := h.Snapshot()
	assert.WithinDuration(t, then, time.Now().Add(machine.ClockSkew), await.StallLimit)
	assert.Equal(t, "+02:00", machine.ClockOffset)

	h.cleanWithoutAgent("manageable", task("management", "verify_bmc_clock", nil))
	assert.Less(t, h.Snapshot().ClockSkew.Abs(), time.Minute)
	assert.Equal(t, 3, h.Snapshot().ClockWrites)
}
