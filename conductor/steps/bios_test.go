package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

const (
	turboOn      = `bios.apply_configuration {"settings": [{"name": "Turbo", "value": "on"}]}`
	turboOff     = `bios.apply_configuration {"settings": [{"name": "Turbo", "value": "off"}]}`
	biosPassword = `bios.apply_configuration {"settings": [{"name": "Password", "value": "hunter2"}]}`
	factoryReset = "bios.factory_reset"
)

// turboIs checks the node's stored settings, and that no change is left open.
func turboIs(want string) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) {
		settings := decoded[[]drivers.BIOSSetting](t, string(r.store.facts[model.FactBIOS]))
		assert.Equal(t, want, *settings[0].Value)
		assert.Nil(t, r.store.load().Change)
		assert.False(t, r.node.Learned.PendingBIOSReset)
	}
}

func TestApplyBIOSSettings(t *testing.T) {
	t.Parallel()
	const once = "stage bios, power on"
	runCases(t, outOfBand(turboOn), map[string]stepCase{
		"values are staged, and a POST applies them": {writes: once, takes: 2 * time.Minute, then: turboIs("on")},
		"values that hold need no reboot":            {plan: outOfBand(turboOff), then: turboIs("off")},
		"a password is always sent":                  {plan: outOfBand(biosPassword), writes: once},
		"an instance is shut down for the reboot": {
			given: withInstance, plan: verb("service", turboOn), writes: "stage bios, power soft off, power on",
		},
		"an agent is booted again": {
			plan: verb("clean", turboOn), writes: bootAgent + ", stage bios, " + rebootAgent + ", " + releaseAgent,
		},
		"with no boot progress, the values tell the end of the POST": {
			given: with(habits{noProgress: true}), writes: once, takes: 2 * time.Minute,
		},
		"a BIOS that drops its pending values early in POST gets the whole POST": {
			given:  with(habits{noProgress: true, dropsPendingEarly: true, postTime: 4 * time.Minute}),
			writes: once, takes: 4 * time.Minute, then: turboIs("on"),
		},
		"values that the POST drops fail soon, in the BMC's words": {
			given: with(habits{dropsBIOSValues: true}), writes: once, takes: 3 * time.Minute,
			fails: "Turbo needs a bigger fan", problem: model.ProblemTimeout,
		},
		"the reboot waits for the task that stages them": {
			given: with(habits{writesByTask: true, taskTakes: 40 * time.Second}), writes: once,
			then: func(t *testing.T, r *rig) { assertAbout(t, 40*time.Second, r.firstPause()) },
		},
		"a task that fails brings no reboot": {
			given:  with(habits{writesByTask: true, taskEnds: drivers.TaskFailed, taskTakes: time.Second}),
			writes: "stage bios", fails: "task 1 for the BIOS settings as pending failed: Ask the fan",
		},
		"a lost answer is not repeated": {given: next("stage bios", answerLost), writes: once, then: turboIs("on")},
		"a lost request is":             {given: next("stage bios", unreachable), writes: "stage bios, " + once},
		"so is a password whose answer is lost": {
			given: next("stage bios", answerLost), plan: outOfBand(biosPassword), writes: "stage bios, " + once,
		},
		"a wrong value is refused before the agent boots": {
			given: next("read bios check", failsWith(drivers.ErrInvalid)), plan: verb("clean", turboOn),
			fails: "check_requested_steps: step bios.apply_configuration: invalid request",
		},
		"a check that cannot be made yet is no refusal": {given: next("read bios check", refused), writes: once},
		"values after a reset are not checked beforehand": {
			given: every("read bios check", failsWith(drivers.ErrInvalid)), plan: outOfBand(factoryReset, turboOn),
			writes: "reset bios, power on, stage bios, power off, power on", then: turboIs("on"),
		},
	})
}

func TestResetBIOS(t *testing.T) {
	t.Parallel()
	const once = "reset bios, power on"
	runCases(t, outOfBand(factoryReset), map[string]stepCase{
		"a POST applies it": {writes: once, takes: 2 * time.Minute, then: turboIs("auto")},
		"values that stay the same get time to change": {
			given: func(r *rig) { r.bmc.bios["Turbo"] = "auto" }, writes: once, takes: 3 * time.Minute,
		},
		"a lost answer is repeated before the one reboot": {
			given: next("reset bios", answerLost), writes: "reset bios, " + once,
		},
		"a task that fails in the POST fails the step": {
			given: with(habits{writesByTask: true, taskEnds: drivers.TaskFailed}), writes: once,
			fails: "confirm_bios_reset: the BMC's task 1 failed",
		},
		"a pending reset is remembered, and applied before new values": {
			given: func(r *rig) { r.prepare(outOfBand(factoryReset), plan.StepConfirmReset) },
			plan:  outOfBand(turboOff), writes: "power on, power off, stage bios, power on",
			warns: "reboot_for_pending_change", then: turboIs("off"),
		},
	})
}
