package db

import (
	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// History lists events. Always narrow it to a node.
var History = &View[model.Event]{
	kind: "History event", key: "uuid", localMarker: true, source: "node_history n",
	fields: `n.id, n.uuid, n.created_at, n.node_id, n.node_uuid, n.node_name, n.event_type, n.summary, n.reason,
		n.state, n.target_state, n.seconds, coalesce(n.owner, ''), coalesce(n.lessee, '')`,
	size: rowSize{}.withText("summary", "reason"),
	orders: map[SortKey]string{
		// A node's events are written under its lock, so ids give their true order even if the clock steps.
		"created_at":             "n.id",
		"uuid":                   byBytes("n.uuid"),
		"event":                  byBytes("n.summary"),
		"event_type":             byBytes("n.event_type"),
		"severity":               byBytes("n.reason->>'severity'"),
		"conductor":              byBytes("n.reason->'actor'->>'conductor'"),
		"user":                   byBytes("coalesce(n.reason->'actor'->>'user_id', n.reason->'actor'->>'user')"),
		"project":                byBytes("n.reason->'actor'->>'project'"),
		"state":                  byBytes("n.state"),
		"target_provision_state": byBytes("n.target_state"),
		"duration_seconds":       "n.seconds",
	},
	scan: func(_ *Store, row pgx.Row) (*model.Event, error) {
		e := &model.Event{}
		err := row.Scan(&e.ID, &e.UUID, &e.CreatedAt, &e.NodeID, &e.NodeUUID, &e.NodeName, &e.Type, &e.Summary,
			bestEffort[model.Reason]{&e.Reason}, &e.State, &e.TargetState, &e.Seconds,
			&e.Holders.Owner, &e.Holders.Lessee)
		e.Redact()
		return e, err
	},
}

// OfNodesEver keeps the events of the node whose "uuid" or "name" column has the value, and of the
// nodes that had it when they were deleted.
func OfNodesEver(column, value string) Condition {
	return Condition{`n.node_id IN (
		SELECT id FROM nodes WHERE ` + column + ` = ?
		UNION SELECT node_id FROM node_history WHERE event_type = 'deletion' AND node_` + column + ` = ?)`,
		[]any{value, value}}
}
