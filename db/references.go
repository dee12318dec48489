package db

import (
	"context"

	"unironic/db/model"
)

// References returns the row ids of what a node points to. It leaves the conductor out.
func (s *Store) References(ctx context.Context, nodeID int64) (references model.References, err error) {
	const read = `
		SELECT (SELECT id FROM chassis WHERE uuid = n.chassis_uuid),
			(SELECT id FROM allocations WHERE uuid = n.allocation_uuid),
			(SELECT coalesce(json_object_agg(uuid, id), '{}') FROM portgroups WHERE node_id = n.id)
		FROM nodes n WHERE n.id = $1`
	err = s.pool.QueryRow(ctx, read, nodeID).
		Scan(&references.ChassisID, &references.AllocationID, &references.PortgroupIDs)
	return references, nodeGone(err)
}
