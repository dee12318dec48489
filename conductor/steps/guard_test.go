package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// The scenarios run every step of the catalog, so a new step that forgets mayWrite fails here.
func TestNoStepWritesToAnotherNodesMachine(t *testing.T) {
	t.Parallel()
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario.run(t, func(r *rig) {
				r.beforeAttempt = func() {
					writes, stored := len(r.writes), r.store.stored
					takenByAnotherNode(r)
					run, _, _, err := r.attempt(r.store.load())
					require.Empty(t, r.writes[writes:], run.step().Name)
					if run.barred != nil {
						require.ErrorIs(t, err, r.store.claimErr, "%s went on after the refusal", run.step().Name)
					}
					r.store.claimErr, r.store.stored = nil, stored
				}
			})
		})
	}
}

func TestStepsOutsideTheScenariosAndPlansWithoutACheckAreGuarded(t *testing.T) {
	t.Parallel()
	runCases(t, only(model.OpPower, plan.StepPowerOff), map[string]stepCase{
		"a plan that was stored without a check learns its machine first": {
			given: all(switchedOn, takenByAnotherNode), fails: "another node has it", problem: model.ProblemSameMachine,
			then: func(t *testing.T, r *rig) { assert.Contains(t, r.node.MachineIdentities, "uuid:abc") },
		},
		"verification leaves a wrong clock alone, and goes on": {
			given: all(enrolled, takenByAnotherNode, func(r *rig) { r.tools.VerifyBMCClock, r.bmc.clockError = true, time.Hour }),
			plan:  verb("manage"), warns: "clock_not_set",
		},
		"a raw command": {
			given: all(withBasicBMC, takenByAnotherNode), fails: "another node has it", problem: model.ProblemSameMachine,
			plan: only(model.OpClean, plan.StepSendRaw),
		},
	})
}
