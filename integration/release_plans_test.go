package integration

import (
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// planInFlight is a plan that a release begins and today's binary must finish.
type planInFlight struct {
	name    string
	machine sim.MachineConfig
	prepare func(*host)
	// holdAt is the BMC call that the release does not get past. Without it, begin brings the plan to a wait.
	holdAt func(sim.Call) bool
	begin  func(*host)
	// finish waits for the end, once the machine is healed.
	finish func(*host)
	// does is all that both binaries together may do to the machine.
	does effects
}

// effects count what must not be done to a machine twice, or at all.
type effects struct {
	Boots, ImageWrites, Erases, Updates, BIOSChanges, Volumes, Inserts, SecureBootWrites, ForcedOffsOfOS int
}

func effectsBetween(before, after sim.Counts) effects {
	return effects{
		Boots:            after.Boots - before.Boots,
		ImageWrites:      after.ImageWrites - before.ImageWrites,
		Erases:           after.Erases - before.Erases,
		Updates:          after.UpdateRequests - before.UpdateRequests,
		BIOSChanges:      after.BIOSChanges - before.BIOSChanges,
		Volumes:          after.VolumeCreations - before.VolumeCreations,
		Inserts:          after.InsertRequests - before.InsertRequests,
		SecureBootWrites: after.SecureBootWrites - before.SecureBootWrites,
		ForcedOffsOfOS:   after.ForcedOffsOfOS - before.ForcedOffsOfOS,
	}
}

// cleaningSlots is how many of plansInFlight clean with the agent, so that queuedPlan finds no free slot.
const cleaningSlots = "2"

var plansInFlight = []planInFlight{
	{
		name: "waiting-for-the-agent", prepare: provided,
		begin: func(h *host) {
			h.fault(sim.Faults{AgentNeverStarts: true})
			h.useDisk()
			h.ask("active")
			h.awaitWaitFor("agent")
		},
		finish: func(h *host) {
			// Today's binary must serve the ISO from the boot record that the release stored.
			h.power("rebooting")
			runsItsImage(h)
		},
		does: effects{Boots: 3, ImageWrites: 1, Inserts: 1},
	},
	{
		name: "in-an-agents-step", prepare: provided,
		begin: func(h *host) {
			h.fault(sim.Faults{HangingStep: "write_image"})
			h.useDisk()
			h.ask("active", object{"configdrive": object{"user_data": userDataSecret}})
			h.awaitStep("deploy.write_image")
			h.awaitWaitFor("write_image")
		},
		finish: runsItsImage, does: effects{Boots: 2, ImageWrites: 1, Inserts: 1},
	},
	{
		name: "writing-a-secure-disk", prepare: provided,
		machine: sim.MachineConfig{Quirks: []sim.Quirk{sim.SecureBootAtReboot}},
		begin: func(h *host) {
			h.fault(sim.Faults{HangingStep: "write_image"})
			h.useDisk()
			h.set(object{"/instance_info/capabilities": object{"secure_boot": "true"}})
			h.ask("active")
			h.awaitStep("deploy.write_image")
			h.awaitWaitFor("write_image")
		},
		finish: func(h *host) {
			runsItsImage(h)
			assert.Equal(h.t, new(true), h.node().SecureBoot)
			assert.True(h.t, h.Snapshot().SecureBootActive)
		},
		does: effects{Boots: 2, ImageWrites: 1, Inserts: 1, SecureBootWrites: 1},
	},
	{
		name: "held", prepare: managed,
		begin: func(h *host) {
			h.ask("clean", cleanSteps("erase_devices_metadata", "hold", "erase_devices"))
			h.awaitState("clean hold")
		},
		finish: func(h *host) {
			assert.Equal(h.t, "clean hold", h.node().State)
			h.run("unhold", "manageable")
		},
		does: effects{Boots: 1, Erases: 2, Inserts: 1},
	},
	{
		name: "undeploying",
		prepare: func(h *host) {
			provided(h)
			h.deployDisk()
			h.set(object{"/automated_clean": true})
		},
		begin: func(h *host) {
			h.fault(sim.Faults{HangingStep: "erase_devices_metadata"})
			h.ask("deleted")
			h.awaitStep("clean.erase_devices_metadata")
			h.awaitWaitFor("erase_devices_metadata")
		},
		finish: func(h *host) {
			h.settle("available")
			assert.Empty(h.t, h.Snapshot().Installed.ImageSHA256)
		},
		does: effects{Boots: 1, Erases: 1, Inserts: 1, ForcedOffsOfOS: 1},
	},
	{
		name: "in-a-bmc-firmware-task", machine: runningMachine, prepare: adopted,
		begin: func(h *host) {
			h.fault(sim.Faults{TaskHangs: true})
			h.ask("service", object{"service_steps": []object{h.firmwareTask(sim.BMCFirmware)}})
			h.awaitWaitFor("task")
		},
		finish: func(h *host) {
			h.settle("active")
			assert.Equal(h.t, "9.9", h.firmware()["bmc"]["last_version_flashed"])
		},
		does: effects{Updates: 1},
	},
	{
		name: "bios-staged", machine: runningMachine, prepare: adopted,
		holdAt: func(call sim.Call) bool { return call.Command != "" && !call.After },
		begin:  func(h *host) { h.ask("service", object{"service_steps": []object{biosTask()}}) },
		finish: func(h *host) {
			h.settle("active")
			assert.Equal(h.t, "Disabled", h.biosValue("LogicalProc"))
			h.awaitRunning(sim.RunningDisk)
		},
		// The first release's plan holds a forced power-off, where today's would ask for a shutdown.
		does: effects{Boots: 1, BIOSChanges: 1, ForcedOffsOfOS: 1},
	},
	{
		name: "in-a-raid-job", prepare: managed,
		begin: func(h *host) {
			h.fault(sim.Faults{TaskHangs: true})
			h.wantMirrors()
			h.ask("clean",
				object{"disable_ramdisk": true, "clean_steps": []object{task("raid", "create_configuration", nil)}})
			h.awaitWaitFor("task")
		},
		finish: func(h *host) { assert.Len(h.t, h.settle("manageable").RAIDConfig["logical_disks"], 2) },
		does:   effects{Volumes: 2},
	},
	{
		name: "secure-live-iso-inserted", prepare: provided,
		holdAt: func(call sim.Call) bool { return strings.HasSuffix(call.Path, "InsertMedia") && call.After },
		begin:  askForSecureLiveISO, finish: runsSecureLiveISO,
		// The first release stores no intent for an insert, so one whose answer was lost is sent again.
		does: effects{Boots: 1, Inserts: 2, SecureBootWrites: 1},
	},
	{
		name: "secure-live-iso-booting", prepare: provided,
		holdAt: func(call sim.Call) bool { return call.Command == "On" && call.After },
		begin:  askForSecureLiveISO, finish: runsSecureLiveISO,
		does: effects{Boots: 1, Inserts: 1, SecureBootWrites: 1},
	},
	{
		name: "rebooting", machine: runningMachine, prepare: adopted,
		holdAt: func(call sim.Call) bool { return call.Command != "" && call.After },
		begin:  func(h *host) { h.request(202, "PUT", "/states/power", object{"target": "rebooting"}) },
		finish: func(h *host) { assert.Equal(h.t, "power on", h.settle("active").Power) },
		does:   effects{Boots: 1, ForcedOffsOfOS: 1},
	},
}

var queuedPlan = planInFlight{
	name: "in-the-cleaning-queue", prepare: managed,
	begin: func(h *host) {
		h.ask("provide")
		h.awaitWaitFor("its turn")
	},
	finish: func(h *host) { h.settle("available") },
	does:   effects{Boots: 1, Erases: 1, Inserts: 1},
}

func runsItsImage(h *host) {
	h.settle("active")
	assert.Equal(h.t, h.images.Disk.SHA256, h.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
}

func askForSecureLiveISO(h *host) {
	h.useLiveISO()
	h.set(object{"/instance_info/capabilities": object{"secure_boot": "true"}})
	h.ask("active")
}

func runsSecureLiveISO(h *host) {
	assert.Equal(h.t, new(true), h.settle("active").SecureBoot)
	machine := h.awaitRunning(sim.RunningLiveISO)
	assert.Equal(h.t, h.images.LiveISO.SHA256, machine.LiveISOSHA256)
	assert.True(h.t, machine.SecureBootActive)
}

// awaitWaitFor returns once the plan has stored a wait with these words.
func (h *host) awaitWaitFor(words string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		var shown struct {
			LastError string `json:"last_error"`
			Work      struct {
				WaitingFor string `json:"waiting_for"`
			}
		}
		h.expect(200, "GET", "/unironic/nodes/"+h.uuid, nil).into(&shown)
		require.Empty(h.t, shown.LastError, h.Name())
		return await.Check(strings.Contains(shown.Work.WaitingFor, words), "%s waits for %q", h.Name(),
			shown.Work.WaitingFor)
	})
}

// flight is a planInFlight with its machine, and the counts that the machine had before the plan.
type flight struct {
	planInFlight
	*host
	before sim.Counts
}

func (s *site) prepareFlight(plan planInFlight) *flight {
	plan.machine.Name = plan.name
	h := s.addHost(plan.machine)
	plan.prepare(h)
	if h.Snapshot().PoweredOn {
		h.awaitRunning(sim.RunningDisk)
	}
	return &flight{planInFlight: plan, host: h, before: h.Snapshot().Counts}
}

// start brings the plan to its place. From holdAt on, the BMC answers nothing until the machine is healed, so
// that no retry gets further however long the other plans take.
func (f *flight) start() {
	if f.holdAt == nil {
		f.begin(f.host)
		return
	}
	reached := make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	f.Intercept(func(call sim.Call) sim.Verdict {
		if f.holdAt(call) {
			reach()
		}
		select {
		case <-reached:
			<-call.Gone
			return sim.Drop
		default:
			return sim.Proceed
		}
	})
	f.begin(f.host)
	await.Receive(f.t, reached)
}

func (f *flight) heal() {
	f.Intercept(func(sim.Call) sim.Verdict { return sim.Proceed })
	require.NoError(f.t, f.Heal())
}

func (f *flight) end() {
	f.finish(f.host)
	n, machine := f.node(), f.Snapshot()
	assert.Empty(f.t, n.LastError, f.name)
	assert.False(f.t, n.Maintenance, f.name)
	assert.Equal(f.t, f.does, effectsBetween(f.before, machine.Counts), f.name)
	steps := slices.Sorted(slices.Values(machine.Steps))
	assert.Equal(f.t, slices.Compact(slices.Clone(steps)), steps, "%s: the agent runs no step twice", f.name)
}
