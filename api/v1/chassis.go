package v1

import (
	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

var ChassisForm = rest.Form[model.Chassis]{Fields: withRecord("chassis", []rest.Field[model.Chassis]{
	{Name: "description", Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(c *model.Chassis) **string { return &c.Description })},
	{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(c *model.Chassis) *model.Object { return &c.Extra })},
	// Ironic wraps these links in a second list.
	{Name: "nodes", Value: rest.Computed(func(r *rest.Request, of *model.Chassis) any { return []any{r.Links("chassis/" + of.UUID + "/nodes")} })},
})}

var chassis = resource[model.Chassis]{
	list: list[model.Chassis]{
		Form: &ChassisForm, Path: "chassis", Short: []string{"uuid", "description"}, DetailSince: 43,
	},
	kind: catalog.Chassis, rules: intake.Chassis,
	access: accessRules{access.ReadSystem, access.WriteSystem, access.UpdateChassis, access.WriteSystem},
}

func (h *Handlers) chassisRoutes() []rest.Route {
	return append(chassis.listRoutes(h, ""), chassis.itemRoutes(h)...)
}
