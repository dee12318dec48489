package db

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Ports holds the network interfaces of all nodes.
var Ports = newTable("ports", "Port",
	func(p *model.Port) *model.Record { return &p.Record },
	[]tableColumn[model.Port]{
		{name: "node_id", field: func(p *model.Port) any { return &p.NodeID }},
		{name: "node_uuid", field: func(p *model.Port) any { return &p.NodeUUID }, derived: uuidOfNode},
		{name: "address", field: func(p *model.Port) any { return &p.Address }},
		{name: "name", field: func(p *model.Port) any { return &p.Name }},
		{name: "description", field: func(p *model.Port) any { return &p.Description }},
		{name: "vendor", field: func(p *model.Port) any { return &p.Vendor }},
		{name: "category", field: func(p *model.Port) any { return &p.Category }},
		{name: "physical_network", field: func(p *model.Port) any { return &p.PhysicalNetwork }},
		{name: "portgroup_uuid", field: func(p *model.Port) any { return &p.PortgroupUUID }},
		{name: "pxe_enabled", field: func(p *model.Port) any { return &p.PXEEnabled }},
		{name: "is_smartnic", field: func(p *model.Port) any { return &p.IsSmartNIC }},
		{name: "for_dynamic_portgroup", field: func(p *model.Port) any { return &p.ForDynamicPortgroup }},
		{name: "local_link_connection", field: func(p *model.Port) any { return &p.LocalLinkConnection }},
		{name: "internal_info", field: func(p *model.Port) any { return &p.InternalInfo }},
		{name: "extra", field: func(p *model.Port) any { return &p.Extra }},
	})

// Portgroups holds the bonds of all nodes.
var Portgroups = newTable("portgroups", "Portgroup",
	func(g *model.Portgroup) *model.Record { return &g.Record },
	[]tableColumn[model.Portgroup]{
		{name: "node_id", field: func(g *model.Portgroup) any { return &g.NodeID }},
		{name: "node_uuid", field: func(g *model.Portgroup) any { return &g.NodeUUID }, derived: uuidOfNode},
		{name: "address", field: func(g *model.Portgroup) any { return &g.Address }},
		{name: "name", field: func(g *model.Portgroup) any { return &g.Name }},
		{name: "mode", field: func(g *model.Portgroup) any { return &g.Mode }},
		{name: "physical_network", field: func(g *model.Portgroup) any { return &g.PhysicalNetwork }},
		{name: "category", field: func(g *model.Portgroup) any { return &g.Category }},
		{name: "standalone_ports_supported", field: func(g *model.Portgroup) any { return &g.StandalonePorts }},
		{name: "properties", field: func(g *model.Portgroup) any { return &g.Properties }},
		{name: "extra", field: func(g *model.Portgroup) any { return &g.Extra }},
	})

// PortsOfNode returns a node's ports in the order of their creation. Their extra may be model.StillEncoded.
func (s *Store) PortsOfNode(ctx context.Context, nodeID int64) ([]*model.Port, error) {
	return Ports.list(ctx, s, Page{}, []Condition{Equal("node_id", nodeID)}, true)
}

// CreatePort stores a new port of the node with port.NodeID. An address in use is a Conflict.
func (tx *Tx) CreatePort(ctx context.Context, port *model.Port) error {
	return Ports.Insert(ctx, tx, port)
}

// CreatePortIfFree is CreatePort for an address that a machine reports, as other machines may at the same moment. If
// the address is in use, it returns the UUID of the node that has it.
func (tx *Tx) CreatePortIfFree(ctx context.Context, port *model.Port) (owner string, err error) {
	const find = `SELECT n.uuid::text FROM ports p JOIN nodes n ON n.id = p.node_id WHERE p.address = $1`
	if err := exec(ctx, tx.conn, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, port.Address); err != nil {
		return "", err
	}
	owners, err := collect(ctx, tx.conn, pgx.RowTo[string], find, port.Address)
	if err != nil || len(owners) > 0 {
		return cmp.Or(owners...), err
	}
	return "", tx.CreatePort(ctx, port)
}

// PortAddress is as much of a port as tells which machine it is on.
type PortAddress struct {
	Address    string
	PXEEnabled bool
}

// PortAddresses lists a node's ports.
func (s *Store) PortAddresses(ctx context.Context, nodeID int64) ([]PortAddress, error) {
	const list = `SELECT address, pxe_enabled FROM ports WHERE node_id = $1`
	return collect(ctx, s.pool, pgx.RowToStructByPos[PortAddress], list, nodeID)
}
