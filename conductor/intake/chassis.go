package intake

import (
	"context"

	"unironic/db"
	"unironic/db/model"
)

// Chassis holds the rules for chassis.
var Chassis = &Resource[model.Chassis]{
	table: db.Chassis,
	checkDelete: func(ctx context.Context, c *change[model.Chassis]) error {
		inside, err := db.Nodes.List(ctx, c.tx, db.Page{Limit: 1}, db.Equal("chassis_uuid", c.item.UUID))
		if len(inside) > 0 {
			return invalid("Chassis %s still has nodes, such as %s.", c.item.UUID, inside[0].Label())
		}
		return err
	},
}
