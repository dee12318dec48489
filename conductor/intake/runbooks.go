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
	checkCreate: func(_ context.Context, c *change[model.Runbook]) error {
		if c.item.Public && c.item.Owner != nil {
			return errPublicWithOwner
		}
		return nil
	},
	checkPatch: func(_ context.Context, c *change[model.Runbook]) error {
		if c.item.Public && c.item.Owner != nil {
			if c.patch.Named["owner"] {
				return errPublicWithOwner
			}
			c.item.Owner = nil
		}
		return nil
	},
	checkImport: func(runbook *model.Runbook) error { return requireUnmaskedSteps(runbook.Steps) },
}
