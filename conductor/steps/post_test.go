package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

func noPOSTWasCutOff(t *testing.T, r *rig) { assert.Zero(t, r.bmc.cutOff, "POSTs that were cut off") }

func TestWaitForPOST(t *testing.T) {
	t.Parallel()
	post := only(model.OpClean, plan.StepBeforePOST, plan.StepStartMachine, plan.StepWaitForPOST)
	runCases(t, post, map[string]stepCase{
		"the boot progress tells its end": {writes: "power on", takes: 2 * time.Minute},
		"the last boot's progress is not taken for this one's": {
			given: with(habits{staleProgress: true}), writes: "power on", takes: 2 * time.Minute,
		},
		"with no sign it lasts the usual time": {
			given: with(habits{noProgress: true}), writes: "power on", takes: 5 * time.Minute,
		},
		"one that shows as running may last longer": {
			given: with(habits{postTime: 20 * time.Minute}), writes: "power on", takes: 20 * time.Minute,
		},
		"one that never ends is a warning": {
			given:  with(habits{postTime: 9 * time.Hour}),
			writes: "power on", warns: "post_not_ended", takes: 35 * time.Minute,
		},
		"errors during POST are waited out": {
			given:  with(habits{postTime: 4 * time.Minute, failsInPOST: "read boot progress"}),
			writes: "power on", takes: 4 * time.Minute,
		},
		"errors that outlast a POST fail the step": {
			given:  with(habits{postTime: time.Hour, failsInPOST: "read boot progress"}),
			writes: "power on", fails: "went dead", problem: model.ProblemNoAnswer, takes: 6 * time.Minute,
		},
	})
}

func TestAPendingChangeGetsItsReboot(t *testing.T) {
	t.Parallel()
	somethingStaged := func(r *rig) { r.bmc.oneChangeAtATime, r.bmc.staged = true, []func(){func() {}} }
	runCases(t, only(model.OpDeploy, plan.StepBootFromDisk), map[string]stepCase{
		"and an instance that it may have started is shut down": {
			given:  somethingStaged,
			writes: "power on, power soft off, boot disk always", warns: "reboot_for_pending_change",
		},
		"a machine that was on stays on": {
			given: all(somethingStaged, switchedOn), plan: outOfBand(turboOn),
			writes: "power off, power on, stage bios, power off, power on", warns: "reboot_for_pending_change",
		},
		"an agent that is needed is booted again": {
			given: func(r *rig) {
				r.prepare(verb("clean", turboOn), plan.StepStageBIOS)
				r.bmc.staged = []func(){func() {}}
				next("stage bios", failsWith(drivers.ErrPending))(r)
			},
			plan:   resumed,
			writes: "stage bios, " + rebootAgent + ", stage bios, " + rebootAgent + ", " + releaseAgent,
			warns:  "reboot_for_pending_change",
		},
		"only once": {
			given:  every("boot", failsWith(drivers.ErrPending)),
			writes: "boot disk always, power on, power soft off, boot disk always", warns: "reboot_for_pending_change",
			fails: "management.clear_job_queue", problem: model.ProblemDeviceBusy,
		},
		"a POST that may be flashing is not cut off": {
			given: with(habits{
				stagesChanges: true, oneChangeAtATime: true, noProgress: true, postTime: 20 * time.Minute,
			}),
			plan: verb("clean", updateBIOS),
			writes: bootAgent + ", update bios, power off, eject cdrom, insert cdrom, power on, power off, " +
				"boot cdrom, power on, " + releaseAgent,
			warns: "reboot_for_pending_change", then: noPOSTWasCutOff,
		},
	})
}
