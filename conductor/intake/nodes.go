package intake

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/drivers/registry"
)

// CreateNode enrols a node in the state that it has, with defaults for the interfaces that it lacks.
func (in *Intake) CreateNode(ctx context.Context, node *model.Node, caller model.Caller) error {
	if err := in.prepareNode(ctx, node, caller); err != nil {
		return err
	}
	return in.store.InTx(ctx, func(tx *db.Tx) error { return insertNode(ctx, tx, node, caller) })
}

// prepareNode checks and completes a new node, as far as that needs no transaction.
func (in *Intake) prepareNode(ctx context.Context, node *model.Node, caller model.Caller) error {
	if err := checkNodeReach(caller, &model.Node{}, node); err != nil {
		return err
	}
	if node.ResourceClass != nil && *node.ResourceClass == "" {
		node.ResourceClass = nil
	}
	scope := in.catalog.For(caller)
	if err := checkChassis(ctx, scope, node); err != nil {
		return err
	}
	if err := resolveParent(ctx, scope, node); err != nil {
		return err
	}
	if err := in.completeInterfaces(ctx, node); err != nil {
		return err
	}
	if node.Maintenance {
		if err := in.checkMaintenanceReason(node.MaintenanceReason); err != nil {
			return err
		}
	}
	node.MachineIdentities = plan.ConfiguredIdentities(node)
	return nil
}

func insertNode(ctx context.Context, tx *db.Tx, node *model.Node, caller model.Caller) error {
	text := "The node was created"
	if node.State == model.Enroll {
		text += " and its BMC has not been verified yet; manage does that"
	}
	if node.Maintenance {
		text += ". It was created in maintenance. " + transition.QuoteReason(node.MaintenanceReason)
	} else {
		text += "."
	}
	if err := transition.RequireConductor(ctx, tx, node.ConductorGroup, model.Invalid); err != nil {
		return err
	}
	return tx.CreateNode(ctx, node, caller.Because("created", text))
}

func (in *Intake) completeInterfaces(ctx context.Context, node *model.Node) error {
	policy, err := in.store.ConductorPolicy(ctx, node.ConductorGroup)
	if err != nil {
		return err
	}
	return transition.CompleteInterfaces(node, policy)
}

// DefaultInterfaces are those that the conductors of a group prefer.
func (in *Intake) DefaultInterfaces(ctx context.Context, group string) (registry.DefaultInterfaces, error) {
	policy, err := in.store.ConductorPolicy(ctx, group)
	if policy == nil {
		return nil, err
	}
	return policy.DefaultInterfaces, nil
}

// editNode lets edit change a node that is not busy, or its parts. Interfaces that edit blanks get their defaults.
func (in *Intake) editNode(
	ctx context.Context, nodeID int64, caller model.Caller, edit func(*db.Tx, *model.Node) error,
) error {
	return in.withNode(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) error {
		return in.editLocked(ctx, tx, node, caller, edit)
	})
}

func (in *Intake) editLocked(
	ctx context.Context, tx *db.Tx, node *model.Node, caller model.Caller, edit func(*db.Tx, *model.Node) error,
) error {
	if node.Busy {
		return refuseBusy(ctx, tx, caller, node, model.Busy)
	}
	before := node.Clone()
	if err := edit(tx, node); err != nil {
		return err
	}
	if err := transition.CheckEdit(ctx, tx, before, node, caller.Actor); err != nil {
		return err
	}
	if node.Maintenance != before.Maintenance {
		return in.saveMaintenance(ctx, tx, node, node.Maintenance, nil, caller)
	}
	return tx.SaveNode(ctx, node, caller.Because("edited", "The node was edited."))
}

// DeleteNode removes a node at once and for good. It needs neither a conductor nor the BMC, and
// leaves the machine as it is.
func (in *Intake) DeleteNode(ctx context.Context, nodeID int64, caller model.Caller) error {
	return in.withNode(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) error {
		const wayOut = "A node in maintenance can be deleted in any state."
		switch {
		case node.Maintenance:
		case node.Busy:
			return refuseBusy(ctx, tx, caller, node, model.Busy)
		case node.InstanceUUID != nil:
			return conflict("Node %s is associated with instance %s. %s", node.Label(), *node.InstanceUUID, wayOut)
		case !slices.Contains(lifecycle.Deletable(), node.State):
			return conflict("Node %s cannot be deleted in provision state %q, only in one of %q. %s",
				node.Label(), node.State, lifecycle.Deletable(), wayOut)
		}
		if node.Protected {
			return refuseProtected(node)
		}
		// Only a node in maintenance can have a plan here. An unreadable plan must not prevent the deletion.
		if node.Maintenance {
			work := transition.PlanOrShown(ctx, tx, node)
			reason := caller.Because("deleted", "The node was deleted meanwhile.")
			if err := transition.AuditCutOff(ctx, tx, node, work, reason, false); err != nil {
				return err
			}
			if err := transition.KeepInterruptedTimings(ctx, tx, node, work); err != nil {
				return err
			}
		}
		text := fmt.Sprintf("The node was deleted in state %s. Its machine was left as it was.", node.State)
		if retained, err := transition.RetainBoot(ctx, tx, node); err != nil {
			return err
		} else if retained {
			text += " Its boot files are served until the machine boots something else, or --media-retention ends."
		}
		return tx.DeleteNode(ctx, node, caller.Because("deleted", text))
	})
}

func checkChassis(ctx context.Context, scope catalog.Scope, node *model.Node) error {
	if node.ChassisUUID == nil {
		return nil
	}
	_, err := catalog.Chassis.Find(ctx, scope, catalog.ByUUID(*node.ChassisUUID))
	return badReference(err)
}

// resolveParent checks a node's parent, which may be given by name, and replaces it with its UUID.
func resolveParent(ctx context.Context, scope catalog.Scope, node *model.Node) error {
	if node.ParentNode == nil {
		return nil
	}
	parent, err := catalog.Nodes.Find(ctx, scope, catalog.ByUUIDOrName(*node.ParentNode))
	switch {
	case err != nil:
		return badReference(err)
	case parent.UUID == node.UUID:
		return invalid("A node cannot be its own parent.")
	case !reflect.DeepEqual(parent.Owner, node.Owner):
		return invalid("Node %s cannot be the parent: it has another owner.", parent.Label())
	}
	node.ParentNode = &parent.UUID
	return nil
}

// RequireIdle refuses a busy node, as Ironic does for every request that needs the node's lock.
func (in *Intake) RequireIdle(ctx context.Context, nodeID int64, caller model.Caller) error {
	return in.editNode(ctx, nodeID, caller, func(*db.Tx, *model.Node) error { return nil })
}
