package db

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// leasedView leaves out of a poll what it does not need.
func leasedView(lease *Lease) *View[model.Node] {
	if lease.Polling {
		return slimNodes
	}
	return Nodes
}

// LeasedNodes reads the nodes of one claim in one query, and returns them by id. It leaves out those that must wait for
// the memory budget. A polled node has no extra and no network_data.
func (s *Store) LeasedNodes(ctx context.Context, leases []*Lease) (map[int64]*model.Node, error) {
	if len(leases) == 0 {
		return nil, nil
	}
	ids := make([]int64, len(leases))
	for i, lease := range leases {
		ids[i] = lease.NodeID
	}
	view := leasedView(leases[0])
	// The subquery hides the number of ids, so that PostgreSQL keeps one plan. Making it costs more than running it.
	query := `SELECT ` + view.fields + `, ` + Nodes.size.isFree() + ` FROM ` + view.source +
		` WHERE n.id = ANY ((SELECT $1::bigint[])::bigint[]) AND ` + view.size.isFree()
	nodes, err := collect(ctx, s.pool, func(row pgx.CollectableRow) (*model.Node, error) {
		var ordinary bool
		node, err := s.scanNode(row, &ordinary)
		if err == nil {
			leases[slices.Index(ids, node.ID)].ordinary = ordinary
		}
		return node, err
	}, query, ids)
	byID := make(map[int64]*model.Node, len(nodes))
	for _, node := range nodes {
		byID[node.ID] = node
	}
	return byID, err
}

// LeasedNode reads a node that LeasedNodes has left out.
func (s *Store) LeasedNode(ctx context.Context, lease *Lease) (*model.Node, error) {
	node, err := leasedView(lease).one(ctx, s, Equal("id", lease.NodeID))
	return node, nodeGone(err)
}
