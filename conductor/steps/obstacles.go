package steps

import (
	"fmt"
	"slices"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// ObstacleIn says why this release must neither run nor rewrite a plan, which may be nil. It is zero if it may.
func ObstacleIn(work *model.Plan) model.Obstacle {
	if work != nil && work.Unknown != "" {
		return model.NewerPlan(work.Unknown)
	}
	for ; work != nil; work = work.Suspended {
		for _, step := range slices.Concat(work.Steps, work.Cleanup) {
			if _, known := catalog[step.Name]; !known {
				return model.NewerPlan(fmt.Sprintf("the step %q", model.Brief(step.Name)))
			}
		}
		for _, name := range work.BMCSteps {
			if !plan.IsBMCStep(name) {
				return model.NewerPlan(fmt.Sprintf("the step %q", model.Brief(name)))
			}
		}
	}
	return model.Obstacle{}
}
