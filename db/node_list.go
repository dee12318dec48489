package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Nodes lists nodes.
var Nodes = &View[model.Node]{
	kind: "Node", key: "uuid", fields: nodeFields, source: nodeSource, orders: nodeOrders(),
	scan: func(store *Store, row pgx.Row) (*model.Node, error) { return store.scanNode(row) },
}

func nodeOrders() map[SortKey]string {
	orders := timeOrders()
	orders["reservation"] = "n.busy"
	for _, column := range nodeColumns {
		addOrder(orders, column.name, column.field(&model.Node{}))
	}
	for _, kind := range []string{
		"bios", "boot", "console", "deploy", "firmware", "inspect", "management", "network", "power", "raid",
		"rescue", "storage", "vendor",
	} {
		orders[SortKey(kind+"_interface")] = byBytes(`n.interfaces->>'` + kind + `'`)
	}
	return orders
}

// Shard counts the nodes that have one shard, or none.
type Shard struct {
	Name  *string
	Nodes int64
}

// Shards lists the shards, the largest first.
func (s *Store) Shards(ctx context.Context) ([]Shard, error) {
	const count = `
		SELECT shard, count(*) FROM nodes GROUP BY shard
		ORDER BY count(*) DESC, shard COLLATE "C" NULLS FIRST`
	return collect(ctx, s.pool, pgx.RowToStructByPos[Shard], count)
}
