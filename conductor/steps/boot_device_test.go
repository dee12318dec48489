package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

func TestSetBootOverride(t *testing.T) {
	t.Parallel()
	const once, twice = "boot disk always", "boot disk always, boot disk always"
	remembers := func(device string) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) { assert.Equal(t, device, r.node.Learned.BootDevice) }
	}
	runCases(t, only(model.OpDeploy, plan.StepBootFromDisk), map[string]stepCase{
		"the disk is chosen for good": {writes: once, then: remembers("")},
		"unless driver_info says never": {
			given: driverInfo("force_persistent_boot_device", "Never"), writes: "boot disk",
		},
		"a BMC that keeps it for one boot has it remembered": {
			given: with(habits{onlyOneTimeOverride: true}), writes: once, then: remembers("disk"),
		},
		"so has one that driver_info calls forgetful": {
			given:  driverInfo(protocolOffering[drivers.RawCommands]().ForceBootDeviceKey, true),
			writes: once, then: remembers("disk"),
		},
		"one that shows it late is given time": {
			given: next("boot", fault{delay: 10 * time.Second}), writes: once, takes: 10 * time.Second,
		},
		"one that never shows it is a warning": {
			given: with(habits{hidesOverride: true}), writes: once, warns: "boot_override_not_shown",
			then: func(t *testing.T, r *rig) { assert.Contains(t, r.node.Learned.OverrideWarning, "shows none") },
		},
		"its task is waited for, however long": {
			given: with(habits{writesByTask: true, taskTakes: 10 * time.Minute}), writes: once, takes: 10 * time.Minute,
		},
		"a task that waits for the boot is enough": {
			given: with(habits{writesByTask: true, stagesChanges: true}), writes: once,
		},
		"a task that does not show is given time": {
			given: with(habits{writesByTask: true, taskShows: drivers.TaskGone}), writes: once, takes: 15 * time.Second,
		},
		"a task that fails": {
			given:  with(habits{writesByTask: true, taskEnds: drivers.TaskFailed}),
			writes: once, fails: "task 1 for the boot override failed",
		},
		"a lost answer is not repeated": {given: next("boot", answerLost), writes: once},
		"an older override does not pass for a lost request": {
			given:  all(next("boot", unreachable), func(r *rig) { r.bmc.override.Device = drivers.BootDisk }),
			writes: twice,
		},
		"a protocol that shows spent overrides has it repeated": {
			given: all(withBasicBMC, next("boot", answerLost)), writes: twice,
		},
		"a Lenovo follows the agent's boot entry instead": {
			given: learned(model.Learned{Vendor: "Lenovo", BootDevice: "pxe"}), then: remembers(""),
		},
		"noop management sets nothing": {given: func(r *rig) { r.node.Interfaces["management"] = "noop" }},
		"a machine of unknown mode is told UEFI": {
			given: all(withBasicBMC, func(r *rig) { r.node.BootMode, r.node.Learned.Identified = "", true }),
			plan:  only(model.OpClean, plan.StepBootAgent), writes: "boot pxe, power on",
			then: func(t *testing.T, r *rig) { assert.Equal(t, drivers.BootModeUEFI, r.bmc.override.Mode) },
		},
	})
}

func TestClearBootOverride(t *testing.T) {
	t.Parallel()
	ours := learned(model.Learned{Override: "pxe"})
	shows := func(device drivers.BootDevice) func(*rig) { return func(r *rig) { r.bmc.override.Device = device } }
	forgotten := func(t *testing.T, r *rig) { assert.Empty(t, r.node.Learned.Override) }
	runCases(t, only(model.OpClean, plan.StepClearOverride), map[string]stepCase{
		"ours is taken back":        {given: all(ours, shows("pxe")), writes: "clear override", then: forgotten},
		"a client's own is kept":    {given: shows("pxe")},
		"a spent one needs nothing": {given: ours, then: forgotten},
		"a hidden one is cleared all the same": {
			given: learned(model.Learned{Override: "pxe", OverrideWarning: "hidden"}), writes: "clear override",
		},
		"a BMC that cannot clear gets the disk": {given: all(withBasicBMC, ours, shows("pxe")), writes: "boot disk"},
		"unless ours is gone":                   {given: all(withBasicBMC, ours, shows("cdrom")), then: forgotten},
		"a failure is a warning, and the override stays on record": {
			given: all(ours, shows("pxe"), next("clear", refused)), writes: "clear override", warns: "step_failed",
			then: func(t *testing.T, r *rig) { assert.Equal(t, "pxe", r.node.Learned.Override) },
		},
		"one whose write failed is on record too": {
			given: next("boot", fault{err: errRefused}), plan: verb("provide"),
			writes: "insert cdrom, boot cdrom", fails: "says no",
			then: func(t *testing.T, r *rig) { assert.Equal(t, "cdrom", r.node.Learned.Override) },
		},
	})
}
