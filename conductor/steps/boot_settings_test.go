package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

var (
	stagesSettings  = with(habits{stagesSettings: true})
	wantsSecureBoot = instanceInfo("capabilities", "secure_boot:true")
)

func setLegacyMode(*rig) *model.Plan { return plan.SetBootMode("bios") }

func secureBootTo(on bool) planner { return func(*rig) *model.Plan { return plan.SetSecureBoot(on) } }

func TestBootMode(t *testing.T) {
	t.Parallel()
	modeIs := func(shown, pending string) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) {
			assert.Equal(t, shown, r.node.BootMode)
			assert.Equal(t, pending, r.node.Learned.PendingBootMode, "pending")
		}
	}
	match := only(model.OpDeploy, plan.StepMatchBootMode)
	const withPOST = "mode bios, power on, power off"
	runCases(t, setLegacyMode, map[string]stepCase{
		"a change that shows at once needs no POST": {writes: "mode bios", then: modeIs("bios", "")},
		"the mode that the machine has needs no write": {
			given: func(r *rig) { r.bmc.bootMode = "bios" }, then: modeIs("bios", ""),
		},
		"a staged change gets a POST, and the machine is off again": {
			given: stagesSettings, writes: withPOST, then: modeIs("bios", ""),
		},
		"an instance is shut down for it, and left on": {
			given: all(stagesSettings, withInstance), writes: "mode bios, power soft off, power on",
		},
		"errors during POST are waited out": {
			given:  with(habits{stagesSettings: true, failsInPOST: "read boot mode", postTime: 9 * time.Minute}),
			writes: withPOST, takes: 9 * time.Minute, then: modeIs("bios", ""),
		},
		"a mode that shows early in the POST does not end it": {
			given: next("mode", fault{delay: time.Minute}), writes: withPOST, then: noPOSTWasCutOff,
		},
		"a mode that never shows fails, and is not the node's": {
			given: next("mode", ignored), writes: "mode bios, power on", takes: 35 * time.Minute,
			fails: "accepted the boot mode bios, and still shows uefi", then: modeIs("uefi", ""),
		},
		"a refusal leaves nothing pending": {
			given: next("mode", refused), writes: "mode bios", fails: "says no", then: modeIs("uefi", ""),
		},
		"a silent BMC may have taken it": {
			given: every("mode", unreachable), writes: "mode bios again and again",
			fails: "went dead", problem: model.ProblemNoAnswer, then: modeIs("uefi", "bios"),
		},
		"a BMC that shows no mode is taken at its word": {
			given: all(next("mode", ignored), func(r *rig) { r.bmc.bootMode = "" }), writes: "mode bios",
			then: modeIs("", ""),
		},
		"a protocol without the capability refuses": {
			given: withBasicBMC, fails: "does not support changing the boot mode",
		},

		"a boot with no wish changes nothing": {plan: match},
		"a boot gets the mode that it asks for": {
			given: instanceInfo("deploy_boot_mode", "bios"), plan: match, writes: "mode bios",
		},
		"a change that an earlier plan left pending is applied, and then undone": {
			given: all(stagesSettings, before(plan.StepBeforePOST, setLegacyMode)), plan: match,
			writes: "power on, power off, mode uefi, power on, power off",
			warns:  "reboot_for_pending_change", then: modeIs("uefi", ""),
		},
		"a boot goes on where the mode can be neither read nor set": {
			given: all(instanceInfo("deploy_boot_mode", "bios"), next("mode", failsWith(drivers.ErrUnsupported)),
				func(r *rig) { r.node.BootMode, r.bmc.bootMode = "", "" }),
			plan: match, writes: "mode bios", warns: "boot_mode_unchanged",
		},
	})
}

func TestSecureBoot(t *testing.T) {
	t.Parallel()
	isNow := func(on, ours bool) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) {
			assert.Equal(t, &on, r.node.SecureBoot)
			assert.Equal(t, ours, r.node.Learned.SecureBootIsOurs, "ours")
			assert.Empty(t, r.node.Learned.PendingSecureBoot)
		}
	}
	toDisk := func(r *rig) *model.Plan {
		return &model.Plan{Operation: model.OpDeploy, Steps: plan.DiskSequence(r.node)}
	}
	onByUs := func(r *rig) { r.bmc.secureBoot, r.node.Learned.SecureBootIsOurs = true, true }
	unsupported := every("read secure boot", failsWith(drivers.ErrUnsupported))
	runCases(t, secureBootTo(true), map[string]stepCase{
		"a client's own change is not ours to undo": {writes: "secure boot true", then: isNow(true, false)},
		"and is never skipped":                      {given: unsupported, fails: "not supported"},
		"a machine without it has it off":           {given: unsupported, plan: secureBootTo(false)},
		"a deploy leaves it to the instance's own POST": {
			given: all(stagesSettings, wantsSecureBoot), plan: toDisk,
			writes: "boot disk always, secure boot true, power on", then: isNow(true, true),
		},
		"so does a first-release plan, with enable_secure_boot right before start_machine": {
			given: stagesSettings, plan: only(model.OpDeploy, plan.StepSecureBootOn, plan.StepStartMachine),
			writes: "secure boot true, power on", takes: 2 * time.Minute, then: isNow(true, true),
		},
		"a deploy goes on where it can only be set by hand": {
			given: all(withBasicBMC, wantsSecureBoot), plan: toDisk,
			writes: "boot disk always, power on", warns: "secure_boot_unchanged",
		},
		"an undeploy switches off what a deploy switched on": {
			given: all(stagesSettings, onByUs), plan: undeploy,
			writes: "secure boot false, power on, power off", then: isNow(false, false),
		},
		"and goes on if that never shows": {
			given: all(onByUs, next("secure boot", ignored)), plan: undeploy,
			writes: "secure boot false, power on, power off", warns: "secure_boot_unchanged", then: isNow(true, true),
		},
		"the keys are reset": {
			plan: outOfBand("management.reset_secure_boot_keys_to_default"), writes: "ResetAllKeysToDefault",
		},
		"or deleted": {plan: outOfBand("management.clear_secure_boot_keys"), writes: "DeleteAllKeys"},
	})
}
