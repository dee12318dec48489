package db

import "unironic/db/model"

// Chassis holds the enclosures that nodes name.
var Chassis = newTable("chassis", "Chassis",
	func(c *model.Chassis) *model.Record { return &c.Record },
	[]tableColumn[model.Chassis]{
		{name: "description", field: func(c *model.Chassis) any { return &c.Description }},
		{name: "extra", field: func(c *model.Chassis) any { return &c.Extra }},
	})
