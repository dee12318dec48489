package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
)

func TestOverrideThatReadsBackOtherwise(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	type habit struct {
		quirks []sim.Quirk
		boot   string
		warns  string
	}
	each([]habit{
		{quirks: []sim.Quirk{sim.OverrideAlwaysContinuous}},
		{quirks: []sim.Quirk{sim.OverrideAlwaysContinuous, sim.OverrideReadsHdd}, warns: "cdrom, and shows disk"},
		{quirks: []sim.Quirk{sim.OverrideAlwaysContinuous, sim.HTTPBootReadsCd}, boot: "redfish-https", warns: "uefihttp, and shows cdrom"},
		{quirks: []sim.Quirk{sim.LateOverride}},
		{quirks: []sim.Quirk{sim.OverrideShownLate}},
		{quirks: []sim.Quirk{sim.RefusesBootMode}},
	}, func(test habit) {
		h := s.manageableHost(sim.MachineConfig{Quirks: test.quirks})
		if test.boot != "" {
			h.set(object{"/boot_interface": test.boot})
		}
		leftBehind := func() {
			h.awaitMachine(func(machine sim.Snapshot) bool {
				return machine.OverrideTarget == "None" || machine.OverrideTarget == "Hdd"
			})
		}
		h.run("provide", "available")
		leftBehind()
		assert.LessOrEqual(t, h.Snapshot().OverrideWrites, 2, "%v: one to boot, and one to clear", test.quirks)
		if test.warns == "" {
			assert.Empty(t, h.warnings(), test.quirks)
		} else {
			assert.Contains(t, h.lastEvent("boot_override_not_shown"), test.warns)
		}
		h.deployDisk()
		h.power("rebooting")
		h.awaitRunning(sim.RunningDisk)
		h.set(object{"/automated_clean": false})
		h.run("deleted", "available")
		h.deployLiveISO()
		h.run("deleted", "available")
		leftBehind()
	})
}

func TestMediaThatShowsLateIsInsertedOnce(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	each([]sim.Quirk{sim.InsertByTask, sim.InsertLateWithoutTask}, func(quirk sim.Quirk) {
		h := s.availableHost(sim.MachineConfig{Quirks: []sim.Quirk{quirk}})
		h.deployLiveISO()
		assert.Equal(t, 1, h.Snapshot().InsertRequests, quirk)
		assert.Empty(t, h.warnings())
	})
}

func TestDellBootsVirtualMediaByImport(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	each([]sim.Quirk{sim.IDRAC8, sim.IDRAC9Before6, sim.IDRAC10}, func(idrac sim.Quirk) {
		h := s.availableHost(sim.MachineConfig{Quirks: []sim.Quirk{idrac}})
		h.deployLiveISO()
		assert.Equal(t, 1, h.Snapshot().ImportRequests, idrac)
		h.power("rebooting")
		h.awaitRunning(sim.RunningLiveISO)
		h.run("deleted", "available")
		assert.Equal(t, "Normal", h.Snapshot().FirstBootDevice)
		h.set(object{"/driver_info/force_persistent_boot_device": "Always"})
		h.deployDisk()
		assert.Equal(t, "Normal", h.Snapshot().FirstBootDevice)
		assert.Empty(t, h.warnings())
	})
}
