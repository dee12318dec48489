package db

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Nodes lists nodes.
var Nodes = nodesWithout()

var (
	// slimNodes are for polls and searches, which a client that fills these columns must not hold up.
	slimNodes = nodesWithout("extra", "network_data")
	// bareNodes have none of their free-form objects.
	bareNodes = nodesWithout(slices.Concat(jsonNodeColumns, sealedNodeColumns)...)
)

var jsonNodeColumns, sealedNodeColumns = func() (plain, sealed []string) {
	for _, column := range nodeColumns {
		if _, isObject := column.field(&model.Node{}).(*model.Object); column.sealed {
			sealed = append(sealed, column.name)
		} else if isObject {
			plain = append(plain, column.name)
		}
	}
	return plain, sealed
}()

// nodesWithout reads nodes in which the named objects are empty.
func nodesWithout(omitted ...string) *View[model.Node] {
	fields := nodeFields
	size := rowSize{}.withText("description", "last_error", "maintenance_reason", "protected_reason", "retired_reason")
	for _, column := range jsonNodeColumns {
		if slices.Contains(omitted, column) {
			fields = strings.Replace(fields, " n."+column+",", " '{}'::json,", 1)
		} else {
			size = size.withJSON(column)
		}
	}
	for _, column := range sealedNodeColumns {
		if slices.Contains(omitted, column) {
			fields = strings.Replace(fields, " n."+column+",", " NULL::bytea,", 1)
		} else {
			size = size.withSealed(column)
		}
	}
	return &View[model.Node]{
		kind: "Node", key: "uuid", fields: fields, source: nodeSource, orders: nodeOrders(), size: size,
		scan: func(store *Store, row pgx.Row) (*model.Node, error) { return store.scanNode(row) },
	}
}

func nodeOrders() map[SortKey]string {
	orders := timeOrders()
	orders["reservation"] = "n.busy"
	for _, column := range nodeColumns {
		addOrder(orders, column.name, column.field(&model.Node{}))
	}
	orders["inspection_started_at"] = `(CASE WHEN n.provision_state IN ('inspecting', 'inspect wait')
		THEN n.inspection_started_at END)`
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
