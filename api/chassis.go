package api

import (
	"unironic/db"
	"unironic/db/model"
)

var chassis = resource[model.Chassis]{
	collection: collection[model.Chassis]{
		view: &db.Chassis.View, path: "chassis", short: []string{"uuid", "description"}, detailSince: 43,
		form: form[model.Chassis]{fields: withRecord(db.Chassis.Record, "chassis", []field[model.Chassis]{
			{name: "description", set: onWrite, is: optional(label, func(c *model.Chassis) **string { return &c.Description })},
			{name: "extra", set: onWrite, is: object(anyObject, func(c *model.Chassis) *model.Object { return &c.Extra })},
			// Ironic wraps these links in a second list.
			{name: "nodes", is: computed(func(c *call, of *model.Chassis) any { return []any{c.links("chassis/" + of.UUID + "/nodes")} })},
		})},
	},
	table: db.Chassis,
	release: func(ch *change[model.Chassis]) error {
		inside, err := db.Nodes.List(ch.ctx, ch.tx, db.Page{Limit: 1}, db.Equal("chassis_uuid", ch.item.UUID))
		if len(inside) > 0 {
			return invalid("Chassis %s still has nodes, such as %s.", ch.item.UUID, inside[0].Label())
		}
		return err
	},
}

func chassisRoutes() []route { return append(chassis.listRoutes(""), chassis.itemRoutes()...) }
