package model

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const planSecret = "s3cret"

// fullPlan has every struct that a plan can hold, also in the plan that it suspends.
func fullPlan(t *testing.T) []byte {
	steps := []Step{{Name: "eject_media", Media: "CD", Requested: &RequestedStep{Name: "a"}}}
	plan := Plan{
		Operation: OpClean, Steps: steps, Cleanup: steps, Next: 1, RescuePassword: planSecret,
		Progress: Progress{Intent: &Intent{}, Write: &Write{}}, Timings: Timings{Start: time.Unix(1, 0), Laps: []Lap{{}}},
		Failure: &PlanFailure{Agent: &AgentAccess{Token: planSecret}}, Interrupt: &Interrupt{Verb: "abort"},
		RequestedSteps: []RequestedStep{{}}, Image: &Image{}, Change: &BMCChange{}, BeforePOST: BeforePOST{Subject: "a"},
		Firmware: []FirmwareImage{{}},
	}
	plan.Suspended = new(plan)
	stored, err := json.Marshal(plan)
	require.NoError(t, err)
	return stored
}

func TestAnUnknownFieldIsFoundAtEveryDepth(t *testing.T) {
	t.Parallel()
	stored := fullPlan(t)
	plan, err := DecodePlan(stored)
	require.NoError(t, err)
	require.Empty(t, plan.Unknown)
	objects := 0
	for i, char := range stored {
		if char != '{' {
			continue
		}
		objects++
		member := `"novel":[1],`
		if stored[i+1] == '}' {
			member = `"novel":[1]`
		}
		plan, err := DecodePlan([]byte(string(stored[:i+1]) + member + string(stored[i+1:])))
		require.NoError(t, err)
		assert.Equal(t, `the field "novel"`, plan.Unknown, "after %s", stored[:i])
		assert.Equal(t, planSecret, plan.Suspended.RescuePassword, "the rest is still read")
	}
	assert.Greater(t, objects, 40)
}

func TestAClientsArgumentsAreNoUnknownFields(t *testing.T) {
	t.Parallel()
	plan, err := DecodePlan([]byte(`{"operation":"clean","agent_versions":{"any":"1"},"tasks":[{"args":{"any":{"a":1}}}]}`))
	require.NoError(t, err)
	assert.Empty(t, plan.Unknown)
}

func TestADamagedPlanIsUnreadableOrSafeToUse(t *testing.T) {
	t.Parallel()
	random, unreadable := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		stored := fullPlan(t)
		const replacements = `{}[]":,-019anul \`
		for range 1 + random.IntN(2) {
			stored[random.IntN(len(stored))] = replacements[random.IntN(len(replacements))]
		}
		if random.IntN(10) == 0 {
			stored = stored[:random.IntN(len(stored))]
		}
		plan, err := DecodePlan(stored)
		if err != nil {
			unreadable++
			require.ErrorIs(t, err, ErrUnreadable)
			require.NotContains(t, err.Error(), planSecret)
		}
		for ; plan != nil; plan = plan.Suspended {
			require.NotPanics(t, func() { plan.Current() })
		}
	}
	assert.Greater(t, unreadable, 500)
}
