package intake

import (
	"context"
	"strings"

	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// SetMaintenance sets or lifts maintenance, however busy the node is.
func (in *Intake) SetMaintenance(ctx context.Context, nodeID int64, on bool, reason *string, caller model.Caller) error {
	return in.withNode(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) error {
		return in.saveMaintenance(ctx, tx, node, on, reason, caller)
	})
}

// PatchMaintenance takes a patch that touches only maintenance. Unlike PatchNode, it is never refused as busy.
func (in *Intake) PatchMaintenance(
	ctx context.Context, node *model.Node, apply Apply[model.Node], caller model.Caller,
) (*model.Node, error) {
	changed, err := apply(node)
	// Asking for the maintenance that a power fault has set changes no value, but makes it the client's own.
	if err != nil || len(changed) == 0 && node.Fault != model.PowerFailure {
		return node, err
	}
	if err := in.SetMaintenance(ctx, node.ID, node.Maintenance, nil, caller); err != nil {
		return nil, err
	}
	return in.store.NodeByID(ctx, node.ID)
}

func (in *Intake) saveMaintenance(
	ctx context.Context, tx *db.Tx, node *model.Node, on bool, reason *string, caller model.Caller,
) error {
	if !on {
		if node.Fault == model.StaleRecord && isMetal3(node, caller) {
			return model.Refuse(model.Conflict, "The record of node %s may be out of date, so a person must unset its "+
				"maintenance, with: baremetal node maintenance unset %s", node.Label(), node.UUID)
		}
		node.Maintenance, node.MaintenanceReason = false, nil
		transition.DropPowerFault(node)
		node.Fault = model.NoFault
		if err := tx.SaveNode(ctx, node, caller.Because("maintenance_lifted", "A client lifted it.")); err != nil {
			return err
		}
		return tx.Wake(ctx, node.ID)
	}
	if err := in.checkMaintenanceReason(reason); err != nil {
		return err
	}
	// The client has asked for this maintenance, so a successful poll must no longer lift it.
	transition.DropPowerFault(node)
	node.Maintenance, node.MaintenanceReason = true, reason
	return tx.SaveNode(ctx, node,
		caller.Because("maintenance_requested", "A client asked for it. "+transition.QuoteReason(reason)))
}

// isMetal3 knows baremetal-operator by its client library, and by how it names its nodes. After a failed cleaning or
// servicing it unsets maintenance whatever the fault, and then cleans again.
func isMetal3(node *model.Node, caller model.Caller) bool {
	return strings.Contains(caller.Client, "gophercloud") && strings.Contains(node.Label(), "~")
}

func (in *Intake) checkMaintenanceReason(reason *string) error {
	if in.requireMaintenanceReason && transition.IsBlank(reason) {
		return invalid("This service requires a reason for maintenance. Give one with " +
			"PUT /v1/nodes/{node}/maintenance, or: baremetal node maintenance set --reason TEXT")
	}
	return nil
}
