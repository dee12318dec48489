package intake

import (
	"context"

	"unironic/db"
	"unironic/db/model"
)

var errPublicWithOwner = invalid("A public runbook cannot have an owner.")

// Runbooks holds the rules for runbooks.
var Runbooks = &Resource[model.Runbook]{
	table: db.Runbooks,
	owner: func(runbook *model.Runbook) *string { return runbook.Owner },
	checkCreate: func(_ context.Context, c *change[model.Runbook]) error {
		if c.item.Public && c.item.Owner != nil {
			return errPublicWithOwner
		}
		return checkStepReach(c.caller, model.RequestedStepsOf(c.item.Steps))
	},
	checkPatch: func(_ context.Context, c *change[model.Runbook]) error {
		if c.item.Public && c.item.Owner != nil {
			if c.patch.Named["owner"] {
				return errPublicWithOwner
			}
			c.item.Owner = nil
		}
		if !c.changed["steps"] {
			return nil
		}
		return checkStepReach(c.caller, model.RequestedStepsOf(c.item.Steps))
	},
	checkImport: func(runbook *model.Runbook) error { return requireUnmaskedSteps(runbook.Steps) },
}
