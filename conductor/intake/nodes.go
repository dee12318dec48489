package intake

import (
	"context"
	"fmt"
	"slices"

	"unironic/conductor/importing"
	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// CreateNode enrols a node in the state that it has, with defaults for the interfaces that it lacks.
func (in *Intake) CreateNode(ctx context.Context, node *model.Node, actor model.Actor) error {
	if err := transition.CompleteInterfaces(node); err != nil {
		return err
	}
	if node.Maintenance {
		if err := in.checkMaintenanceReason(node.MaintenanceReason); err != nil {
			return err
		}
	}
	node.MachineIdentities = plan.ConfiguredIdentities(node)
	text := "The node was created"
	if node.State == model.Enroll {
		text += " and its BMC has not been verified yet; manage does that"
	}
	if node.Maintenance {
		text += ". It was created in maintenance. " + transition.QuoteReason(node.MaintenanceReason)
	} else {
		text += "."
	}
	return in.store.InTx(ctx, func(tx *db.Tx) error {
		if err := transition.RequireConductor(ctx, tx, node.ConductorGroup, model.Invalid); err != nil {
			return err
		}
		return tx.CreateNode(ctx, node, actor.Because("created", text))
	})
}

// EditNode lets edit change a node that is not busy, or what belongs to it. Interfaces that edit
// blanks get their defaults. Edit may be called more than once.
func (in *Intake) EditNode(ctx context.Context, nodeID int64, actor model.Actor, edit func(*db.Tx, *model.Node) error) (*model.Node, error) {
	var edited *model.Node
	err := in.withNode(ctx, nodeID, func(tx *db.Tx, node *model.Node) error {
		if node.Busy {
			return refuseBusy(ctx, tx, node, model.Busy)
		}
		before := node.Clone()
		if err := edit(tx, node); err != nil {
			return err
		}
		edited = node
		if err := transition.CheckEdit(ctx, tx, before, node); err != nil {
			return err
		}
		if node.Maintenance != before.Maintenance {
			return in.saveMaintenance(ctx, tx, node, node.Maintenance, nil, actor)
		}
		return tx.SaveNode(ctx, node, actor.Because("edited", "The node was edited."))
	})
	return edited, err
}

// DeleteNode removes a node at once and for good. It needs neither a conductor nor the BMC, and
// leaves the machine as it is.
func (in *Intake) DeleteNode(ctx context.Context, nodeID int64, actor model.Actor) error {
	return in.withNode(ctx, nodeID, func(tx *db.Tx, node *model.Node) error {
		const wayOut = "A node in maintenance can be deleted in any state."
		switch {
		case node.Maintenance:
		case node.Busy:
			return refuseBusy(ctx, tx, node, model.Busy)
		case node.InstanceUUID != nil:
			return model.Refuse(model.Conflict, "Node %s is associated with instance %s. %s", node.Label(), *node.InstanceUUID, wayOut)
		case !slices.Contains(lifecycle.Deletable(), node.State):
			return model.Refuse(model.Conflict, "Node %s cannot be deleted in provision state %q, only in one of %q. %s",
				node.Label(), node.State, lifecycle.Deletable(), wayOut)
		}
		if node.Protected {
			return refuseProtected(node)
		}
		// Only in maintenance can it have a plan, and one that cannot be read must not keep it.
		if node.Maintenance {
			plan, _ := tx.Plan(ctx, node.ID)
			if err := transition.KeepInterruptedTimings(ctx, tx, node, plan); err != nil {
				return err
			}
		}
		text := fmt.Sprintf("The node was deleted in state %s. Its machine was left as it was.", node.State)
		return tx.DeleteNode(ctx, node, actor.Because("deleted", text))
	})
}

func refuseProtected(node *model.Node) error {
	return model.Refuse(model.Forbidden, "Node %s is protected and cannot be undeployed, rebuilt or deleted. %s",
		node.Label(), transition.QuoteReason(node.ProtectedReason))
}

// ImportNode stores a node of another Ironic.
func (in *Intake) ImportNode(ctx context.Context, node *importing.Node, actor model.Actor) error {
	return importing.Import(ctx, in.store, node, actor)
}

// HoldRefused keeps our copy of a node that could not be imported from looking free.
func (in *Intake) HoldRefused(ctx context.Context, node *importing.Node, actor model.Actor) error {
	return importing.HoldRefused(ctx, in.store, node, actor)
}
