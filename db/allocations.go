package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Allocations holds requests for nodes. The database deletes one when its node loses its instance.
var Allocations = newTable("allocations", "Allocation",
	func(a *model.Allocation) *model.Record { return &a.Record },
	[]tableColumn[model.Allocation]{
		{name: "node_id", field: func(a *model.Allocation) any { return &a.NodeID }},
		{name: "node_uuid", field: func(a *model.Allocation) any { return &a.NodeUUID }, derived: uuidOfNode},
		{name: "name", field: func(a *model.Allocation) any { return &a.Name }},
		{name: "owner", field: func(a *model.Allocation) any { return &a.Owner }},
		{name: "resource_class", field: func(a *model.Allocation) any { return &a.ResourceClass }},
		{name: "traits", field: func(a *model.Allocation) any { return &a.Traits }},
		{name: "candidate_nodes", field: func(a *model.Allocation) any { return &a.CandidateNodes }},
		{name: "state", field: func(a *model.Allocation) any { return &a.State }},
		{name: "last_error", field: func(a *model.Allocation) any { return &a.LastError }},
		{name: "extra", field: func(a *model.Allocation) any { return &a.Extra }},
	})

// ReserveFreeNode waits until the memory budget has room for any node that LockFreeNode could pick.
func (s *Store) ReserveFreeNode(ctx context.Context, allocation *model.Allocation) error {
	return s.reserve(ctx, `SELECT max(`+Nodes.size.footprint()+`) FROM nodes n
		WHERE resource_class = $1 AND provision_state = 'available' AND instance_uuid IS NULL`, allocation.ResourceClass)
}

// LockFreeNode locks a node that suits the allocation: the one with the allocation's name, or else one at random.
// It returns a NotFound refusal if there is none.
func (tx *Tx) LockFreeNode(ctx context.Context, allocation *model.Allocation) (*model.Node, error) {
	// Requests for one class take turns. Skipping locked rows instead would fail a request just
	// because the last free node was being polled.
	const takeTurn = `SELECT pg_advisory_xact_lock(hashtext('allocation'), hashtext($1))`
	if err := exec(ctx, tx.conn, takeTurn, allocation.ResourceClass); err != nil {
		return nil, err
	}
	const pick = `
		SELECT id FROM nodes
		WHERE resource_class = $1 AND provision_state = 'available' AND instance_uuid IS NULL
			AND power_state <> '' AND NOT maintenance
			AND traits @> coalesce($2::text[], '{}')
			AND (coalesce(cardinality($3::text[]), 0) = 0 OR uuid::text = ANY ($3))
			AND ($4::text IS NULL OR owner = $4 OR lessee = $4)
		ORDER BY (name = $5) IS TRUE DESC, random()
		LIMIT 1 FOR NO KEY UPDATE`
	var id int64
	err := tx.conn.QueryRow(ctx, pick, allocation.ResourceClass, allocation.Traits, allocation.CandidateNodes,
		allocation.Owner, allocation.Name).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.Refuse(model.NotFound, "No free node suits the allocation.")
	} else if err != nil {
		return nil, translate(err)
	}
	return tx.LockNode(ctx, id)
}
