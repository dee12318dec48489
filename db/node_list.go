package db

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Nodes lists nodes.
var Nodes = func() *View[model.Node] {
	view := nodesWithout()
	view.paged = &pagedReading[model.Node]{fields: fieldsOf(shownColumns), newScanner: (*Store).newPageScanner}
	return view
}()

// shownColumns leave out what Ironic's nodes have no field for.
var shownColumns = slices.DeleteFunc(slices.Clone(nodeColumns), func(column nodeColumn) bool {
	return slices.Contains([]string{"state_cause", "maintenance_cause", "systems", "in_use_since"}, column.name)
})

// newPageScanner reads each row into one node, which spares a page a third of its allocations.
func (s *Store) newPageScanner() func(pgx.Row) (*model.Node, error) {
	node := &model.Node{}
	targets := s.targetsOf(shownColumns, node)
	targets[slices.Index(targets, any(&node.Interfaces))] = (*sharedInterfaces)(&node.Interfaces)
	for i, target := range targets {
		if column, isObject := target.(objectColumn); isObject {
			column.empty = model.Object{}
			targets[i] = column
		}
	}
	return func(row pgx.Row) (*model.Node, error) {
		*node = model.Node{}
		err := row.Scan(targets)
		redactMessages(node)
		return node, err
	}
}

var (
	// slimNodes are for polls and searches, which a client that fills these columns must not hold up.
	slimNodes = nodesWithout("extra", "network_data")
	// BareNodes have none of their free-form objects.
	BareNodes = nodesWithout(slices.Concat(jsonNodeColumns, sealedNodeColumns)...)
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
	// A UUID sorts as its text does, and has an index.
	orders["uuid"], orders["instance_uuid"] = "n.uuid", "n.instance_uuid"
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
