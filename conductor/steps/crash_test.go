package steps

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

// scenario is a plan that ends well. Each is run without the lease, and with a crash around each write.
type scenario struct {
	given func(*rig)
	plan  planner
}

var scenarios = map[string]scenario{
	"verify": {
		all(enrolled, func(r *rig) { r.tools.VerifyBMCClock, r.bmc.clockError = true, time.Hour }), verb("manage"),
	},
	"adopt": {all(), verb("adopt")},

	"inspect by the agent":     {func(r *rig) { r.tools.FastTrack = true }, verb("inspect")},
	"inspect by the BMC":       {inspectsByBMC, verb("inspect")},
	"inspect with an api-call": {all(inspectsByBMC, callsOrigin), verb("inspect")},
	"deploy a container":       {withContainer("bootc"), verb("active")},
	"clean":                    {with(habits{keepsOverride: true}), verb("provide")},
	"clean by runbook": {func(r *rig) {
		r.tools.CleaningRunbooks = plan.CleaningRunbooks{ByClass: map[string]string{"": "wipe"}, IgnoreTraits: true}
	}, verb("provide")},
	"deploy": {
		all(stagesSettings, wantsSecureBoot, instanceInfo("image_download_source", "local")), verb("active"),
	},
	"deploy from the network": {withBasicBMC, verb("active")},
	"retry a network boot":    {all(withBootRetry, firstBootFails), verb("provide")},
	"replace a lost boot":     {all(firstBootFails, refusedAndChanged), verb("provide")},
	"deploy a live ISO":       {all(withLiveISO, withConfigDrive(`{"user_data": "x"}`)), verb("active")},
	"undeploy":                {all(withInstance, wantsSecureBoot, func(r *rig) { r.bmc.secureBoot = true }), undeploy},
	"rescue":                  {withInstance, verb("rescue")},
	"service":                 {withInstance, verb("service", "deploy.polish")},

	"soft reboot":  {all(withInstance, learned(model.Learned{BootDevice: "disk"})), powerTo(model.SoftReboot)},
	"agent reboot": {withAgentPower, guardedReboot},
	"restart":      {neverOff, powerTo(model.Reboot)},
	"soft restart": {neverOff, powerTo(model.SoftReboot)},
	"boot mode":    {stagesSettings, setLegacyMode},
	"attach media": {inserted(drivers.MediaCD), attachCD},

	"BIOS":      {learned(model.Learned{PendingBIOSReset: true}), outOfBand(turboOn, factoryReset)},
	"fake BIOS": {func(r *rig) { r.node.Interfaces["bios"] = "fake" }, outOfBand(turboOn, factoryReset, "deploy.reboot")},
	"firmware":  {with(habits{stagesChanges: true}), outOfBand(updateBIOS, "deploy.wait")},
	"RAID": {
		all(withOldVolume, madeByDell, func(r *rig) { r.bmc.controller.HBAMode = true }),
		applyRAID(rootDisk+","+dataDisk, `, "delete_existing": true`),
	},
	"upkeep": {
		madeByDell,
		outOfBand("management.known_good_state", "management.set_bmc_clock", "management.clear_secure_boot_keys"),
	},
}

// repeatable are the starts of the writes that a crash may have sent twice, since the second changes nothing
// more. A restart is among them because nothing shows that it has happened.
var repeatable = []string{
	"boot ", "mode ", "secure boot ", "set clock", "clear jobs", "DeleteAllKeys", "reset bios",
	"power soft off", "agent power_off", "power restart", "power soft restart",
}

func (s scenario) run(t *testing.T, more func(*rig)) *rig {
	r := newRig(t)
	all(s.given, more)(r)
	require.Nil(t, r.run(s.plan(r)))
	return r
}

func TestEveryStepIsInAScenario(t *testing.T) {
	t.Parallel()
	left := maps.Clone(catalog)
	// A hold never ends, a raw command fails after a crash, and logs are fetched only after a failure.
	// The steps of errands write to no machine.
	for _, name := range []string{
		plan.StepHold, plan.StepSendRaw, plan.StepCollectLogs,
		plan.StepExpandForChildren, plan.StepRunOnChild, plan.StepCheckErrand,
	} {
		delete(left, name)
	}
	for _, scenario := range scenarios {
		for _, name := range scenario.run(t, all()).stepsRun {
			delete(left, name)
		}
	}
	assert.Empty(t, slices.Sorted(maps.Keys(left)), "add a scenario that runs these steps")
}

func TestNoStepWritesWithoutTheLease(t *testing.T) {
	t.Parallel()
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario.run(t, func(r *rig) {
				r.beforeAttempt = func() {
					writes := len(r.writes)
					r.leaseLost = true
					run, _, _, _ := r.attempt(r.store.load())
					r.leaseLost = false
					require.Empty(t, r.writes[writes:], run.step().Name)
				}
			})
		})
	}
}

func TestACrashAroundAnyWriteRepeatsNothingThatMatters(t *testing.T) {
	t.Parallel()
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			undisturbed := scenario.run(t, all())
			want := undisturbed.writeNames()
			for i, write := range want {
				earlier := 0
				for _, other := range want[:i] {
					if strings.HasPrefix(other, write) {
						earlier++
					}
				}
				crashAt := func(crash fault) func(*rig) { return next(write, append(make([]fault, earlier), crash)...) }
				twice := slices.Insert(slices.Clone(want), i, write)
				before, after := scenario.run(t, crashAt(crashBefore)), scenario.run(t, crashAt(crashAfter))
				assert.Equal(t, twice, before.writeNames(), "a crash before %s", write)
				mayRepeat := slices.ContainsFunc(repeatable, func(start string) bool {
					return strings.HasPrefix(write, start)
				})
				if !mayRepeat || !slices.Equal(twice, after.writeNames()) {
					assert.Equal(t, want, after.writeNames(), "a crash after %s", write)
				}
				assert.Equal(t, undisturbed.node.Power, after.node.Power, "a crash after %s", write)
			}
		})
	}
}
