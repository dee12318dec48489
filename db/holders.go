package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// HeldBy keeps the nodes, or their events, whose owner is among some projects or whose lessee is among others.
func HeldBy(owners, lessees []string) Condition {
	return Either(OneOf("owner", owners), OneOf("lessee", lessees))
}

// WithInstanceShownTo keeps the nodes whose instance is not one that only other projects have held.
func WithInstanceShownTo(projects []string) Condition {
	return Condition{"coalesce(jsonb_exists_any(n.tenancy->'instance', ?), true)", []any{projects}}
}

// WithNodes keeps the chassis that have a node that meets the condition.
func WithNodes(node Condition) Condition {
	return Condition{"n.uuid IN (SELECT n.chassis_uuid FROM nodes n WHERE " + node.sql + ")", node.args}
}

// Nothing keeps no row.
var Nothing = Condition{sql: "false"}

// recordHandover gives a change of owner or lessee two events: one among those of the former holders, and one among
// those of the new. Neither names the other's project.
func (tx *Tx) recordHandover(ctx context.Context, before, after *model.Node, actor model.Actor) error {
	former, present := before.Holders(), after.Holders()
	if former == present {
		return nil
	}
	for _, side := range []struct {
		node                   *model.Node
		project, other         string
		code, whatTheProjectIs string
	}{
		{before, former.Lessee, present.Lessee, model.LesseeRemovedCode, " no longer leases the node."},
		{before, former.Owner, present.Owner, model.OwnerRemovedCode, " no longer owns the node."},
		{after, present.Owner, former.Owner, model.OwnerSetCode, " now owns the node."},
		{after, present.Lessee, former.Lessee, model.LesseeSetCode, " now leases the node."},
	} {
		if side.project == "" || side.project == side.other {
			continue
		}
		reason := actor.Because(side.code, "Project "+side.project+side.whatTheProjectIs)
		if err := tx.Record(ctx, side.node, EventManagement, reason); err != nil {
			return err
		}
	}
	if former.Owner == present.Owner {
		return nil
	}
	const forget = `
		WITH typed AS (DELETE FROM console_input WHERE node_id = $1)
		UPDATE consoles SET handed_over = wanted WHERE node_id = $1`
	return exec(ctx, tx.conn, forget, after.ID)
}

// OwnedSince returns when the last owner of a node, which may have been deleted, got it. If the history has been pruned
// beyond that, it is the time of the oldest event that is left.
func (s *Store) OwnedSince(ctx context.Context, nodeID int64, owner string) (since time.Time, err error) {
	const query = `
		SELECT coalesce(min(created_at), now()) FROM node_history WHERE node_id = $1
			AND id > (SELECT coalesce(max(id), 0) FROM node_history WHERE node_id = $1 AND owner IS DISTINCT FROM $2)`
	err = s.pool.QueryRow(ctx, query, nodeID, owner).Scan(&since)
	return since, translate(err)
}

// ForeignUserOf returns the UUID of a node that is known by a MAC address and has another owner than the node with the
// id, or "". It looks at ports, port groups and inventories.
func (tx *Tx) ForeignUserOf(ctx context.Context, address string, nodeID int64) (nodeUUID string, err error) {
	const find = `
		SELECT uuid::text FROM nodes WHERE owner IS DISTINCT FROM (SELECT owner FROM nodes WHERE id = $2)
			AND id = ANY (ARRAY(
				SELECT node_id FROM ports WHERE address = $1
				UNION SELECT node_id FROM portgroups WHERE address = $1
				UNION SELECT node_id FROM node_facts WHERE kind = 'inventory' AND macs_in(content) @> ARRAY[$1]))
		LIMIT 1`
	if err = tx.conn.QueryRow(ctx, find, address, nodeID).Scan(&nodeUUID); errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	return nodeUUID, translate(err)
}

// BootsRetainedAt reports whether a deleted node's machine may still boot from a MAC address.
func (tx *Tx) BootsRetainedAt(ctx context.Context, address string) (retained bool, err error) {
	const query = `SELECT EXISTS (SELECT FROM retained_boots WHERE macs @> ARRAY[$1::text])`
	err = tx.conn.QueryRow(ctx, query, address).Scan(&retained)
	return retained, translate(err)
}
