package intake

import (
	"context"

	"unironic/conductor/inspection"
	"unironic/db"
	"unironic/db/model"
)

// InspectionRules holds the checks of inspection rules.
var InspectionRules = &Resource[model.InspectionRule]{
	table: db.InspectionRules, checkCreate: checkInspectionRule, checkPatch: checkInspectionRule,
}

func checkInspectionRule(_ context.Context, c *change[model.InspectionRule]) error {
	if c.changed["sensitive"] && !c.item.Sensitive {
		return invalid("An inspection rule cannot have its sensitive flag unset.")
	}
	return inspection.ValidateRule(c.item)
}
