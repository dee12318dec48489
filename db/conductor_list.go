package db

import (
	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// ConductorNames lists the conductors, one for each name as in Ironic: its latest live process, or else its last.
var ConductorNames = &View[model.Conductor]{
	kind: "Conductor", key: "name",
	fields: `n.name, n.conductor_group, n.alive, n.created_at, n.updated_at`,
	source: `(
		SELECT DISTINCT ON (name) dense_rank() OVER (ORDER BY name) AS id, name, conductor_group,
			` + conductorIsUp + ` AS alive,
			 min(created_at) OVER (PARTITION BY name) AS created_at, updated_at
		FROM conductors c ORDER BY name, alive DESC, c.created_at DESC) n`,
	orders: map[SortKey]string{
		"hostname": byBytes("n.name"), "conductor_group": byBytes("n.conductor_group"),
		"created_at": "n.created_at", "updated_at": "n.updated_at",
	},
	scan: func(_ *Store, row pgx.Row) (*model.Conductor, error) {
		c := &model.Conductor{}
		return c, row.Scan(&c.Name, &c.Group, &c.Alive, &c.CreatedAt, &c.UpdatedAt)
	},
}
