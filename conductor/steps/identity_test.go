package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

func enrolled(r *rig) {
	r.node.State, r.node.Power, r.node.BootMode = model.Enroll, model.PowerUnknown, ""
}

func takenByAnotherNode(r *rig) {
	r.store.claimErr = model.ProblemSameMachine.Wrap(model.Refuse(model.Conflict, "another node has it"))
}

func TestVerify(t *testing.T) {
	t.Parallel()
	runCases(t, verb("manage"), map[string]stepCase{
		"it learns the machine, and writes nothing": {given: enrolled, then: func(t *testing.T, r *rig) {
			assert.Equal(t, model.Learned{Vendor: "Acme", Serial: "S1", Identified: true}, r.node.Learned)
			assert.Equal(t, model.PowerOff, r.node.Power)
			assert.Equal(t, "uefi", r.node.BootMode)
			assert.Equal(t, new(false), r.node.SecureBoot)
			assert.Equal(t, "Acme", r.node.Properties["vendor"])
			assert.ElementsMatch(t,
				append(plan.ConfiguredIdentities(r.node), "127.0.0.1:623", "127.0.0.1:623#abc", "uuid:abc"),
				r.node.MachineIdentities)
			assert.Contains(t, string(r.store.facts[model.FactBIOS]), "Turbo")
			assert.Contains(t, string(r.store.facts[model.FactFirmware]), "bmc")
		}},
		"the client's own vendor stays": {
			given: all(enrolled, func(r *rig) { r.node.Properties["vendor"] = "Mine" }),
			then:  func(t *testing.T, r *rig) { assert.Equal(t, "Mine", r.node.Properties["vendor"]) },
		},
		"a hiccup passes": {given: all(enrolled, next("read identity", unreachable, unreachable))},
		"a silent BMC fails it soon, and a misspelt key is told of once": {
			given: all(enrolled, every("read", unreachable), driverInfo("cleaning_network", "x")),
			warns: "setting_ignored", fails: "verify_bmc", problem: model.ProblemNoAnswer,
			then: func(t *testing.T, r *rig) { assert.Equal(t, 16*time.Second, r.elapsed()) },
		},
		"firmware that cannot be read is a warning, and the settings are kept": {
			given: all(enrolled, every("read firmware", refused)), warns: "step_failed",
			then: func(t *testing.T, r *rig) { assert.Contains(t, r.store.facts, model.FactBIOS) },
		},
	})
}

func TestCheckMachine(t *testing.T) {
	t.Parallel()
	runCases(t, undeploy, map[string]stepCase{
		"a machine that another node uses is not touched": {
			given: all(switchedOn, takenByAnotherNode), fails: "check_system", problem: model.ProblemSameMachine,
		},
		"a node with a power failure has its power read": {
			given: func(r *rig) { r.node.Fault, r.bmc.power = model.PowerFailure, drivers.PowerOn },
			plan:  only(model.OpClean, plan.StepCheckMachine), then: powerIs(model.PowerOn),
		},
		"an ignored key is told of once, not for each plan": {
			given: all(driverInfo("cleaning_network", "x"), before("", undeploy)), warns: "setting_ignored",
		},
		"an adoption needs no answer from the BMC": {given: every("read", unreachable), plan: verb("adopt")},
		"but it needs an address": {
			given: func(r *rig) { clear(r.node.DriverInfo) }, plan: verb("adopt"), fails: "_address",
		},
	})
}

func TestIdentifyOnce(t *testing.T) {
	t.Parallel()
	addressKey := protocolOffering[drivers.BIOS]().AddressKey()
	for name, test := range map[string]struct {
		given, meanwhile func(*rig)
		identities       int
		vendor           string
	}{
		"a node learns its machine's names": {all(), all(), 4, "Acme"},
		"only once":                         {learned(model.Learned{Identified: true}), all(), 1, ""},
		"a failure changes nothing":         {every("read", unreachable), all(), 1, ""},
		"a former machine's vendor is lost": {all(), driverInfo(addressKey, "127.0.0.2"), 4, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.node.MachineIdentities = plan.ConfiguredIdentities(r.node)
			test.given(r)
			run := r.newRun(nil)
			run.IdentifyOnce(t.Context())
			test.meanwhile(r)
			r.apply(run.Effects)
			assert.Len(t, r.node.MachineIdentities, test.identities)
			assert.Equal(t, test.vendor, r.node.Learned.Vendor)
			assert.Empty(t, r.writes)
		})
	}
}
