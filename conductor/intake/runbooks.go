package intake

import (
	"cmp"
	"context"
	"slices"
	"strconv"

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

// checkApproved refuses a runbook that is damaged, or shares no trait with the node.
func checkApproved(runbook *model.Runbook, node *model.Node) error {
	if slices.ContainsFunc(runbook.Steps, model.IsUnreadable) {
		return invalid("The stored steps of runbook %s cannot be decoded. Set them again.", runbook.Name)
	}
	if !slices.ContainsFunc(runbook.Traits, func(trait string) bool { return slices.Contains(node.Traits, trait) }) {
		return invalid("Runbook %s is not approved for node %s, which has none of the runbook's traits %q.",
			runbook.Name, node.Label(), runbook.Traits)
	}
	return nil
}

// runbookSteps returns a runbook's steps in the order in which they run.
func runbookSteps(runbook *model.Runbook) []model.RequestedStep {
	order := func(step model.Object) int {
		order, _ := strconv.Atoi(model.Text(step, "order"))
		return order
	}
	return model.RequestedStepsOf(slices.SortedStableFunc(slices.Values(runbook.Steps), func(a, b model.Object) int {
		return cmp.Compare(order(a), order(b))
	}))
}
