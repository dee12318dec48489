package intake

import (
	"context"

	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// SetMaintenance sets or lifts maintenance, however busy the node is.
func (in *Intake) SetMaintenance(ctx context.Context, nodeID int64, on bool, reason *string, actor model.Actor) error {
	return in.withNode(ctx, nodeID, func(tx *db.Tx, node *model.Node) error {
		return in.saveMaintenance(ctx, tx, node, on, reason, actor)
	})
}

func (in *Intake) saveMaintenance(ctx context.Context, tx *db.Tx, node *model.Node, on bool, reason *string, actor model.Actor) error {
	if !on {
		node.Maintenance, node.MaintenanceReason = false, nil
		transition.DropPowerFault(node)
		node.Fault = model.NoFault
		if err := tx.SaveNode(ctx, node, actor.Because("maintenance_lifted", "A client lifted it.")); err != nil {
			return err
		}
		return tx.Wake(ctx, node.ID)
	}
	if err := in.checkMaintenanceReason(reason); err != nil {
		return err
	}
	// From now on the maintenance is this person's, and a good poll must not lift it.
	transition.DropPowerFault(node)
	node.Maintenance, node.MaintenanceReason = true, reason
	return tx.SaveNode(ctx, node, actor.Because("maintenance_requested", "A client asked for it. "+transition.QuoteReason(reason)))
}

func (in *Intake) checkMaintenanceReason(reason *string) error {
	if in.requireMaintenanceReason && transition.IsBlank(reason) {
		return model.Refuse(model.Invalid, "This service requires a reason for maintenance. Give one with "+
			"PUT /v1/nodes/{node}/maintenance, or: baremetal node maintenance set --reason TEXT")
	}
	return nil
}
