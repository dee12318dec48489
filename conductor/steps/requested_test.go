package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
)

func TestRequestedSteps(t *testing.T) {
	t.Parallel()
	const cleaning = bootAgent + ", " + eraseMetadata + ", " + releaseAgent
	runCases(t, verb("provide"), map[string]stepCase{
		"automated cleaning runs what the agent offers": {writes: cleaning},
		"a full queue keeps the machine untouched": {
			given: func(r *rig) {
				r.store.cleansRunning = r.tools.MaxConcurrentCleans
				r.after(time.Hour, func() { r.store.cleansRunning-- })
			},
			writes: cleaning,
			then:   func(t *testing.T, r *rig) { assertAbout(t, time.Hour, r.writes[0].at.Sub(startOfTest)) },
		},
		"a wait lasts as long as asked": {
			plan: outOfBand(`deploy.wait {"seconds": 90}`),
			then: func(t *testing.T, r *rig) { assert.Equal(t, 90*time.Second, r.elapsed()) },
		},
		"a hold stops the plan": {
			plan: outOfBand("deploy.hold", "deploy.power_on"),
			then: func(t *testing.T, r *rig) { assert.Equal(t, plan.StepHold, r.store.load().Current().Name) },
		},
		"an argument that a reserved step does not take is a warning": {
			plan: outOfBand(`deploy.power_on {"gently": true}`), writes: "power on", warns: "step_argument_ignored",
		},
		"an unknown step of ours fails before any boot, and its name is no diagnosis": {
			plan:  verb("clean", "firmware.verify_checksum"),
			fails: "has no clean step firmware.verify_checksum", problem: model.ProblemStepFailed,
		},
		"nor is it where only the agent can tell": {
			given: withBasicBMC, plan: verb("clean", "firmware.verify_checksum"), writes: "boot pxe, power on",
			fails: "the agent offers deploy.erase_devices_metadata", problem: model.ProblemStepFailed,
		},
		"an agent that is slow to list its steps is asked again": {
			given: next("read get_clean_steps", unreachable, unreachable), writes: cleaning,
		},
	})
}
