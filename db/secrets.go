package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/redact"
)

// Messages are redacted when they are stored, so that no secret lies in a column that is not encrypted. They are
// redacted again when they are read, for the rows of an earlier release.

// redactMessages hides the secrets in a node's last error and in the reason for its fault. A client's own reason for
// maintenance stays as it was given.
func redactMessages(node *model.Node) {
	faulted := node.Fault != model.NoFault && node.MaintenanceReason != nil
	if node.LastError == "" && !faulted {
		return
	}
	known := node.Secrets()
	node.LastError = redact.Text(node.LastError, known...)
	if faulted {
		node.MaintenanceReason = new(redact.Text(*node.MaintenanceReason, known...))
	}
}

// secretsOf includes those that the transaction is about to replace, since the reason may quote them.
func (tx *Tx) secretsOf(node *model.Node) []string {
	if before := tx.locked[node.ID]; before != nil {
		return append(before.Secrets(), node.Secrets()...)
	}
	return node.Secrets()
}

func redactStatus(status *model.Status, node *model.Node) {
	if status.LastError == "" && !status.Maintenance && status.Failure == nil && status.LastWarning == nil {
		return
	}
	known := node.Secrets()
	status.LastError = redact.Text(status.LastError, known...)
	status.MaintenanceReason = redact.Text(status.MaintenanceReason, known...)
	status.Failure.Redact(known...)
	status.LastWarning.Redact(known...)
}

// redactEvents hides the secrets of each event's node.
func (s *Store) redactEvents(ctx context.Context, events []*model.Event) error {
	if len(events) == 0 {
		return nil
	}
	byNode := map[int64][]*model.Event{}
	var ids []int64
	for _, event := range events {
		byNode[event.NodeID], ids = append(byNode[event.NodeID], event), append(ids, event.NodeID)
	}
	_, err := collect(ctx, s.pool, func(row pgx.CollectableRow) (id int64, err error) {
		var node model.Node
		err = row.Scan(&id, s.sealedOrStandIn(&node.DriverInfo), s.sealedOrStandIn(&node.InstanceInfo))
		known := node.Secrets()
		for _, event := range byNode[id] {
			event.Redact(known...)
		}
		return id, err
	}, `SELECT id, driver_info, instance_info FROM nodes WHERE id = ANY ($1)`, ids)
	return err
}
