package db

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// factImport is the fingerprint of a node as an import last wrote it.
const factImport model.FactKind = "import"

// ImportFingerprint is "" for a node that was not imported.
func (tx *Tx) ImportFingerprint(ctx context.Context, nodeID int64) (string, error) {
	found, err := collect(ctx, tx.conn, pgx.RowTo[string],
		`SELECT content #>> '{}' FROM node_facts WHERE node_id = $1 AND kind = $2`, nodeID, factImport)
	if len(found) == 0 {
		return "", err
	}
	return found[0], nil
}

// SetImportFingerprint is for a locked node.
func (tx *Tx) SetImportFingerprint(ctx context.Context, nodeID int64, fingerprint string) error {
	content, err := json.Marshal(fingerprint)
	if err != nil {
		return err
	}
	return tx.SetFacts(ctx, nodeID, factImport, content)
}

// HasFacts reports whether a node has facts of a kind.
func (tx *Tx) HasFacts(ctx context.Context, nodeID int64, kind model.FactKind) (bool, error) {
	const query = `SELECT true FROM node_facts WHERE node_id = $1 AND kind = $2`
	found, err := collect(ctx, tx.conn, pgx.RowTo[bool], query, nodeID, kind)
	return len(found) > 0, err
}

// WasDeleted reports whether the history still knows of a deleted node with the UUID.
func (tx *Tx) WasDeleted(ctx context.Context, nodeUUID string) (bool, error) {
	found, err := collect(ctx, tx.conn, pgx.RowTo[bool],
		`SELECT true FROM node_history WHERE event_type = 'deletion' AND node_uuid = $1`, nodeUUID)
	return len(found) > 0, err
}

// BackdateNode gives a node the creation time that it had elsewhere.
func (tx *Tx) BackdateNode(ctx context.Context, nodeID int64, createdAt time.Time) error {
	return exec(ctx, tx.conn, `UPDATE nodes SET created_at = least(created_at, $2) WHERE id = $1`, nodeID, createdAt)
}

// NodeParts is what belongs to one node.
type NodeParts struct {
	Portgroups  []*model.Portgroup
	Ports       []*model.Port
	Connectors  []*model.VolumeConnector
	Targets     []*model.VolumeTarget
	Allocations []*model.Allocation
}

// PartsOf reads the parts of a locked node.
func (tx *Tx) PartsOf(ctx context.Context, nodeID int64) (parts NodeParts, err error) {
	ofNode := Equal("node_id", nodeID)
	if parts.Portgroups, err = Portgroups.List(ctx, tx, Page{}, ofNode); err != nil {
		return parts, err
	}
	if parts.Ports, err = Ports.List(ctx, tx, Page{}, ofNode); err != nil {
		return parts, err
	}
	if parts.Connectors, err = VolumeConnectors.List(ctx, tx, Page{}, ofNode); err != nil {
		return parts, err
	}
	if parts.Targets, err = VolumeTargets.List(ctx, tx, Page{}, ofNode); err != nil {
		return parts, err
	}
	parts.Allocations, err = Allocations.List(ctx, tx, Page{}, ofNode)
	return parts, err
}

// ReplaceParts gives a locked node these parts and no others.
func (tx *Tx) ReplaceParts(ctx context.Context, nodeID int64, parts NodeParts) error {
	if err := replaceOfNode(ctx, tx, Portgroups, nodeID, parts.Portgroups,
		func(g *model.Portgroup) { g.NodeID = nodeID }); err != nil {
		return err
	}
	if err := replaceOfNode(ctx, tx, Ports, nodeID, parts.Ports,
		func(p *model.Port) { p.NodeID = nodeID }); err != nil {
		return err
	}
	if err := replaceOfNode(ctx, tx, VolumeConnectors, nodeID, parts.Connectors,
		func(c *model.VolumeConnector) { c.NodeID = nodeID }); err != nil {
		return err
	}
	if err := replaceOfNode(ctx, tx, VolumeTargets, nodeID, parts.Targets,
		func(t *model.VolumeTarget) { t.NodeID = nodeID }); err != nil {
		return err
	}
	return replaceOfNode(ctx, tx, Allocations, nodeID, parts.Allocations, func(a *model.Allocation) {
		a.NodeID = &nodeID
	})
}

func replaceOfNode[T any](
	ctx context.Context, tx *Tx, table *Table[T], nodeID int64, items []*T, attach func(*T),
) error {
	if err := exec(ctx, tx.conn, `DELETE FROM `+table.name+` WHERE node_id = $1`, nodeID); err != nil {
		return err
	}
	for _, item := range items {
		attach(item)
		if err := table.Insert(ctx, tx, item); err != nil {
			return err
		}
	}
	return nil
}
