package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

func powerIs(want model.Power) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) { assert.Equal(t, want, r.node.Power) }
}

func TestPowerOn(t *testing.T) {
	t.Parallel()
	runCases(t, powerTo(model.PowerOn), map[string]stepCase{
		"a machine that is off is switched on": {writes: "power on", then: func(t *testing.T, r *rig) {
			assert.Equal(t, model.PowerOn, r.node.Power)
			assert.Equal(t, "OK", r.node.Health)
		}},
		"a machine that is on is left alone": {given: switchedOn},
		"a slow BMC is asked once": {
			given: next("power on", fault{delay: 2 * time.Minute}), writes: "power on", takes: 2 * time.Minute,
		},
		"a request with no effect times out": {
			given: next("power on", ignored), writes: "power on", then: powerIs(model.PowerOff),
			fails: "to report power on. It accepted the request", problem: model.ProblemTimeout, takes: 3 * time.Minute,
		},
		"the client's timeout replaces the usual": {
			given: next("power on", ignored),
			plan: func(r *rig) *model.Plan {
				work, _, _ := plan.Power(r.node, model.PowerOn, 7)
				return work
			},
			writes: "power on", fails: "timeout after 7s", problem: model.ProblemTimeout,
		},
		"a request whose answer is lost gets time to show": {
			given: next("power on", fault{err: errSilent, delay: 10 * time.Second}), writes: "power on",
		},
		"a lost request is repeated after a quiet time": {
			given: next("power on", unreachable), writes: "power on, power on",
			then: func(t *testing.T, r *rig) { assertAbout(t, 15*time.Second, r.firstPause()) },
		},
		"a clean-up repeats it sooner": {
			given: next("power on", unreachable), plan: only(model.OpCleanUpAbort, plan.StepPowerOn),
			writes: "power on, power on",
			then:   func(t *testing.T, r *rig) { assert.Equal(t, cleanupQuietTime, r.firstPause()) },
		},
		"a busy BMC is asked again": {
			given: next("power on", failsWith(drivers.ErrBusy)), writes: "power on, power on",
		},
		"a refusal is final": {given: next("power on", refused), writes: "power on", fails: "the device says no"},
		"a silent BMC fails the step after the retry budget": {
			given: every("read", unreachable), fails: "went dead", problem: model.ProblemNoAnswer, takes: time.Minute,
		},
		"a refused login is not retried": {
			given: next("read", failsWith(drivers.ErrCredentials)),
			fails: "Correct the credentials", problem: model.ProblemCredentials,
		},
		"errors during POST are waited out": {
			given: with(habits{failsInPOST: "read"}), writes: "power on", takes: 2 * time.Minute,
		},
		"the fake interface needs no BMC": {given: withFakeHardware, then: powerIs(model.PowerOn)},

		"a boot device that the BMC forgets is set again first": {
			given: learned(model.Learned{BootDevice: "disk"}), writes: "boot disk always, power on",
		},
		"the machine is switched on though that fails": {
			given:  all(learned(model.Learned{BootDevice: "disk"}), next("boot", refused)),
			writes: "boot disk always, power on", warns: "step_failed",
		},
		"a plan that waits for its agent gets its override again": {
			given: func(r *rig) { r.prepare(verb("provide"), plan.StepWaitForAgent) },
			plan: func(r *rig) *model.Plan {
				work := powerTo(model.Reboot)(r)
				work.Suspended = r.store.load()
				return work
			},
			writes: "power off, boot cdrom, power on",
		},
	})
}

func TestPowerOffAndRestart(t *testing.T) {
	t.Parallel()
	runCases(t, powerTo(model.Reboot), map[string]stepCase{
		"power off": {
			given: switchedOn, plan: powerTo(model.PowerOff), writes: "power off", then: powerIs(model.PowerOff),
		},
		"soft power off waits for the system": {
			given: switchedOn, plan: powerTo(model.SoftPowerOff), writes: "power soft off", takes: shutdownTime,
		},
		"soft power off is never forced": {
			given: all(switchedOn, next("power soft off", ignored)), plan: powerTo(model.SoftPowerOff),
			writes: "power soft off", takes: 10 * time.Minute,
			fails: "may ignore the power button", problem: model.ProblemTimeout,
		},
		"power off ends an idle agent's boot": {
			given: withIdleAgent, plan: powerTo(model.PowerOff), writes: "power off, eject cdrom",
			then: func(t *testing.T, r *rig) { assert.Nil(t, r.store.boot) },
		},
		"a machine that must stay on is not switched off": {
			given: neverOff, plan: only(model.OpClean, plan.StepPowerOff),
		},
		"a reboot is off and on":               {given: switchedOn, writes: "power off, power on"},
		"a machine that must stay on is reset": {given: neverOff, writes: "power restart"},
		"or asked to restart": {
			given: neverOff, plan: powerTo(model.SoftReboot), writes: "power soft restart",
		},
		"or switched on, if it is found to be off": {
			given: func(r *rig) { r.node.DisablePowerOff = true }, writes: "power on",
		},
		"a reset sets a forgotten boot device first": {
			given: all(neverOff, learned(model.Learned{BootDevice: "pxe"})), writes: "boot pxe always, power restart",
		},
		"a reset with a lost answer is repeated": {
			given: all(neverOff, next("power restart", answerLost)), writes: "power restart, power restart",
		},
		"a reset with a lost answer during a change is not repeated": {
			given: all(neverOff, next("power restart", answerLost)), plan: outOfBand(turboOn),
			writes: "stage bios, power restart", warns: "restart_unanswered", then: turboIs("on"),
		},
	})
}

func TestShutDownInstance(t *testing.T) {
	t.Parallel()
	stop := []string{plan.StepStopInstance, plan.StepPowerOff}
	runCases(t, only(model.OpService, stop...), map[string]stepCase{
		"an instance that obeys keeps its power to the end": {given: withInstance, writes: "power soft off"},
		"a machine that is off is left alone":               {},
		"so is one that must stay on":                       {given: neverOff},
		"an agent needs no shutdown":                        {given: withIdleAgent, writes: "power off"},
		"the button is pressed once, and then the power is cut": {
			given:  all(withInstance, every("power soft off", ignored)),
			writes: "power soft off, power off", warns: "shutdown_forced", takes: 10 * time.Minute,
		},
		"a shutdown that keeps failing is forced after its timeout": {
			given:  all(withInstance, every("power soft off", unreachable)),
			writes: "power soft off again and again, power off", warns: "shutdown_forced", takes: 10 * time.Minute,
		},
		"a refused shutdown is forced at once": {
			given: all(withInstance, next("power soft off", refused)), writes: "power soft off, power off",
			warns: "shutdown_forced", then: func(t *testing.T, r *rig) { assert.Zero(t, r.elapsed()) },
		},
		"a rescue waits less": {
			given: all(withInstance, every("power soft off", ignored)), plan: only(model.OpRescue, stop...),
			writes: "power soft off, power off", warns: "shutdown_forced", takes: 3 * time.Minute,
		},
		"an instance that was still in POST is asked again": {
			plan:   only(model.OpService, plan.StepPowerOn, plan.StepStopInstance, plan.StepPowerOff),
			writes: "power on, power soft off, power soft off, power soft off",
		},
	})
}

func TestAProtocolWithOnlyPower(t *testing.T) {
	t.Parallel()
	onlyPower := all(withBasicBMC, func(r *rig) { r.connection = struct{ drivers.Power }{r.bmc} })
	runCases(t, nil, map[string]stepCase{
		"verify": {given: all(onlyPower, enrolled, switchedOn), plan: verb("manage"), then: func(t *testing.T, r *rig) {
			assert.Equal(t, plan.ConfiguredIdentities(r.node), r.node.MachineIdentities)
			assert.Len(t, r.node.MachineIdentities, 1)
		}},
		"power on":  {given: onlyPower, plan: powerTo(model.PowerOn), writes: "power on", then: powerIs(model.PowerOn)},
		"reboot":    {given: all(onlyPower, switchedOn), plan: powerTo(model.Reboot), writes: "power off, power on"},
		"shut down": {given: all(onlyPower, switchedOn), plan: powerTo(model.SoftPowerOff), writes: "power soft off"},
		"restart":   {given: all(onlyPower, neverOff), plan: powerTo(model.Reboot), writes: "power restart"},
		"undeploy":  {given: all(onlyPower, withInstance), plan: undeploy, writes: "power off"},
		"a POST is taken to last the usual time": {
			given: onlyPower, writes: "power on", takes: 5 * time.Minute,
			plan: only(model.OpClean, plan.StepBeforePOST, plan.StepStartMachine, plan.StepWaitForPOST),
		},
		"a step that needs more says so": {
			given: onlyPower, plan: only(model.OpClean, plan.StepClearJobs), fails: "not supported by any interface",
		},
	})
}
