package db

import (
	"context"

	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/budget"
)

// NodeRef is what a change of a node needs to know before it locks and reads the node.
type NodeRef struct {
	ID      int64
	Holders access.Holders
}

var selectNodeRef = `SELECT n.id, n.owner, n.lessee, ` + Nodes.size.footprint() + ` FROM nodes n`

// FindNodeRef waits for the memory that the node and its copies will take. A missing node is a NotFound refusal.
func FindNodeRef(ctx context.Context, from Reader, column, value string, within ...Condition) (NodeRef, error) {
	_, q := from.reader()
	where, args := whereClause(append([]Condition{Equal(column, value)}, within...))
	var node model.Node
	var footprint int64
	if err := q.QueryRow(ctx, selectNodeRef+where, args...).Scan(&node.ID, &node.Owner, &node.Lessee, &footprint); err != nil {
		return NodeRef{}, notFound(err, Nodes.kind, value)
	}
	if footprint > budget.Free && mayWait(ctx, from) {
		if err := budget.Reserve(ctx, copiesToWrite*footprint); err != nil {
			return NodeRef{}, err
		}
	}
	return NodeRef{ID: node.ID, Holders: node.Holders()}, nil
}
