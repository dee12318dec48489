package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	updateBIOS = `firmware.update {"settings": [{"component": "bios", "url": "ORIGIN/new.bin"}]}`
	updateBMC  = `firmware.update {"settings": [{"component": "bmc", "url": "ORIGIN/new.bin"}]}`

	updateUnnamed = "management.update_firmware " +
		`{"firmware_images": [{"url": "ORIGIN/new.bin", "checksum": "ORIGIN/sums"}]}`
)

// flashed checks the node's firmware list, and that no change is left open.
func flashed(component string) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) {
		for _, entry := range decoded[[]model.Firmware](t, string(r.store.facts[model.FactFirmware])) {
			want := [2]string{"1", ""}
			if entry.Component == component {
				want = [2]string{"2", "2"}
			}
			assert.Equal(t, want, [2]string{entry.CurrentVersion, entry.LastFlashed}, entry.Component)
		}
		assert.Nil(t, r.store.load().Change)
	}
}

// secondWriteAfter checks the time from the first write to the second.
func secondWriteAfter(want time.Duration) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) { assertAbout(t, want, r.firstPause()) }
}

func TestAChangeIsAskedForOnce(t *testing.T) {
	t.Parallel()
	const once, twice = "update bios", "update bios, update bios"
	olderTask := func(r *rig) { r.bmc.tasks = []*drivers.TaskStatus{{State: drivers.TaskFailed}} }
	runCases(t, outOfBand(updateBIOS), map[string]stepCase{
		"a lost answer is made up for by the new task": {
			given: all(olderTask, next("update", answerLost)), writes: once, then: flashed("bios"),
		},
		"or by the new version": {
			given: all(with(habits{noTasks: true}), next("update", answerLost)), writes: once, then: flashed("bios"),
		},
		"a lost request is repeated once it has had time to show": {
			given: all(olderTask, next("update", unreachable)), writes: twice, then: secondWriteAfter(2 * time.Minute),
		},
		"but only once": {
			given: every("update", unreachable), writes: twice,
			fails: "asked 2 times and shows neither a task nor a change: the line went dead",
		},
		"a refused repeat keeps the record of the first request": {
			given:  next("update", fault{err: errSilent, delay: 3 * time.Minute}, failsWith(drivers.ErrBusy)),
			writes: twice, then: flashed("bios"),
		},
		"a refused first request leaves no change open": {
			given: next("update", refused), writes: once, fails: "the device says no",
			then: func(t *testing.T, r *rig) { assert.Nil(t, r.store.load().Change) },
		},
		"a busy BMC is asked again at once": {
			given: next("update", failsWith(drivers.ErrBusy)), writes: twice, then: secondWriteAfter(0),
		},
		"a crash before the receipt is stored": {
			given: next("update", crashAfter), writes: once, then: flashed("bios"),
		},
		"a crash before the request has left": {
			given: next("update", crashBefore), writes: twice, then: flashed("bios"),
		},
		"a lease lost after the intent leaves the request to the next holder": {
			given: loseLeaseAfterIntent, writes: once, takes: 3 * time.Minute, then: flashed("bios"),
		},
		"a BMC that cannot be read is not asked": {
			given: every("read tasks", unreachable), fails: "went dead", problem: model.ProblemNoAnswer,
		},
		"a BMC that restarts before it answers is waited for": {
			given: all(with(habits{restartsFor: 8 * time.Minute, taskTakes: time.Second}), next("update", answerLost)),
			plan:  outOfBand(updateBMC), writes: "update bmc", then: flashed("bmc"),
		},
	})
}

func TestAChangeIsFollowed(t *testing.T) {
	t.Parallel()
	const noReboot, reboot = "update bios", "update bios, power on"
	runCases(t, outOfBand(updateBIOS), map[string]stepCase{
		"one that applies by itself needs no reboot": {writes: noReboot, takes: taskTime, then: flashed("bios")},
		"a task that the receipt does not name is found": {
			given:  with(habits{unnamedTasks: true, taskEnds: drivers.TaskFailed}),
			writes: noReboot, fails: "task 1 failed: Ask the fan",
		},
		"a failed task suggests the image's origin": {
			given: with(habits{taskEnds: drivers.TaskFailed}), writes: noReboot,
			fails: `cannot reach the boot service at ` + bootURL + `, give the image "source": "http"`,
		},
		"a task that is dropped when it ends": {
			given: with(habits{taskEnds: drivers.TaskGone}), writes: noReboot, then: flashed("bios"),
		},
		"a receipt that asks for a reboot gets it": {
			given:  with(habits{stagesChanges: true, saysReboot: true, taskShows: drivers.TaskRunning}),
			writes: reboot, takes: 2 * time.Minute, then: flashed("bios"),
		},
		"so does a task, whose end then tells that of the POST": {
			given:  with(habits{stagesChanges: true, noProgress: true}),
			writes: reboot, takes: 2 * time.Minute, then: flashed("bios"),
		},
		"a finished task may only have staged it": {
			given: with(habits{stagesChanges: true, taskShows: drivers.TaskDone}), writes: reboot,
			then: flashed("bios"),
		},
		"the step's wait comes before its reboot": {
			given: with(habits{stagesChanges: true, taskShows: drivers.TaskDone}),
			plan: outOfBand(
				`firmware.update {"settings": [{"component": "bios", "url": "ORIGIN/new.bin", "wait": 600}]}`),
			writes: reboot, then: secondWriteAfter(10 * time.Minute),
		},
		"a task that never starts gets a reboot": {
			given:  with(habits{stagesChanges: true, taskShows: drivers.TaskStarting}),
			writes: reboot, then: secondWriteAfter(30 * time.Second),
		},
		"a task at a standstill has the machine switched on": {
			given:  with(habits{stagesChanges: true, taskShows: drivers.TaskRunning}),
			writes: reboot, then: secondWriteAfter(5 * time.Minute),
		},
		"a machine that is on is left alone for much longer": {
			given:  all(switchedOn, with(habits{stagesChanges: true, taskShows: drivers.TaskRunning})),
			writes: "update bios, power off, power on", then: secondWriteAfter(35 * time.Minute),
		},
		"a task that moves is never cut off": {
			given:  all(switchedOn, with(habits{taskMoves: true, taskTakes: 9 * time.Hour})),
			writes: noReboot, fails: "to finish its task 1", problem: model.ProblemTimeout, takes: time.Hour,
		},
		"with no task, the BMC gets time to flash before the reboot": {
			given:  with(habits{stagesChanges: true, noTasks: true}),
			writes: reboot, then: secondWriteAfter(15 * time.Minute),
		},
		"the same version again is a warning": {
			given: with(habits{flashesSameVersion: true}), writes: reboot, warns: "firmware_unchanged",
			takes: 33 * time.Minute,
		},
		"with no finished task it is a timeout": {
			given: with(habits{flashesSameVersion: true, noTasks: true}), writes: reboot,
			fails: "to show the change of bios", problem: model.ProblemTimeout,
		},
	})
}

func TestTheBMCUpdatesItself(t *testing.T) {
	t.Parallel()
	const once = "update bmc"
	runCases(t, outOfBand(updateBMC), map[string]stepCase{
		"its restart is waited out, until it answers steadily": {
			given: with(habits{restartsFor: 8 * time.Minute}), writes: once, takes: 10 * time.Minute,
			then: flashed("bmc"),
		},
		"a password that it refuses meanwhile is tried again": {
			given: next("read task", works, failsWith(drivers.ErrCredentials)), writes: once, then: flashed("bmc"),
		},
		"one that never comes back fails the step": {
			given: with(habits{restartsFor: 9 * time.Hour}), writes: once, takes: 21 * time.Minute,
			fails: "went dead", problem: model.ProblemNoAnswer,
		},
		"a task that its restart has cut off is a warning": {
			given:  with(habits{restartsFor: time.Minute, taskEnds: drivers.TaskFailed}),
			writes: once, warns: "firmware_task_failed", then: flashed("bmc"),
		},
		"a task that failed with the old version in place is a failure": {
			given: with(habits{taskEnds: drivers.TaskFailed}), writes: once, fails: "task 1 failed",
		},
		"the same version again never reboots the machine": {
			given:  with(habits{restartsFor: time.Minute, taskEnds: drivers.TaskGone, flashesSameVersion: true}),
			writes: once, warns: "firmware_unchanged",
		},
		"driver_info's wait follows the update": {
			given: driverInfo("firmware_update_unresponsive_bmc_wait", "600"), writes: once, takes: 12 * time.Minute,
		},
		"an unnamed image may restart it in the middle of the reboot": {
			given: all(with(habits{stagesChanges: true}), func(r *rig) {
				next("power on", failsWith(drivers.ErrCredentials))(r)
				r.files["/sums"] = r.digest("/new.bin") + "  new.bin\n"
			}),
			plan:   outOfBand(updateUnnamed),
			writes: "update unnamed, power on, power on",
			then:   func(t *testing.T, r *rig) { assert.Equal(t, "2", r.bmc.versions["bios"]) },
		},
	})
}
