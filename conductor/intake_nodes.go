package conductor

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
)

// CreateNode enrols a node in the state that it has, with defaults for the interfaces that it lacks.
func (in *Intake) CreateNode(ctx context.Context, node *model.Node, actor model.Actor) error {
	if err := completeInterfaces(node); err != nil {
		return err
	}
	if node.Maintenance {
		if err := in.checkMaintenanceReason(node.MaintenanceReason); err != nil {
			return err
		}
	}
	node.Systems = steps.ConfiguredSystems(node)
	text := "The node was created"
	if node.State == model.Enroll {
		text += " and its BMC has not been verified yet; manage does that"
	}
	if node.Maintenance {
		text += ". It was created in maintenance. " + givenReason(node.MaintenanceReason)
	} else {
		text += "."
	}
	return in.store.InTx(ctx, func(tx *db.Tx) error {
		if err := requireConductor(ctx, tx, node.ConductorGroup, model.Invalid); err != nil {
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
		if err := checkEdit(ctx, tx, before, node); err != nil {
			return err
		}
		if node.Maintenance != before.Maintenance {
			return in.saveMaintenance(ctx, tx, node, node.Maintenance, nil, actor)
		}
		return tx.SaveNode(ctx, node, actor.Because("edited", "The node was edited."))
	})
	return edited, err
}

func checkEdit(ctx context.Context, tx *db.Tx, before, node *model.Node) error {
	if err := completeInterfaces(node); err != nil {
		return err
	}
	if node.ConductorGroup != before.ConductorGroup {
		if err := requireConductor(ctx, tx, node.ConductorGroup, model.Invalid); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(before.DriverInfo, node.DriverInfo) && before.Interface("power") == node.Interface("power") {
		return nil
	}
	systems := steps.ConfiguredSystems(node)
	if slices.Equal(systems, steps.ConfiguredSystems(before)) {
		return nil
	}
	// A waiting plan would go on with another machine, and switch that one off.
	if kind := lifecycle.KindOf(node.State); kind == lifecycle.Waiting || kind == lifecycle.Held {
		return model.Refuse(model.Conflict, "Node %s cannot be pointed at another machine while in state %s. Abort first.",
			node.Label(), node.State)
	}
	node.Systems = systems
	if !lifecycle.InUse(node.State) {
		node.Learned = model.Learned{}
	}
	// An idle agent would take the next deploy to the old machine.
	if _, err := agentBoot(ctx, tx, node); errors.Is(err, db.ErrNoBoot) {
		return nil
	} else if err != nil {
		return err
	}
	return tx.EndBoot(ctx, node.ID)
}

func completeInterfaces(node *model.Node) error {
	hardware, ok := drivers.HardwareTypeNamed(node.Driver)
	if !ok {
		return unknownDriver(model.Invalid, node.Driver)
	}
	if node.Interfaces == nil {
		node.Interfaces = map[string]string{}
	}
	for _, kind := range drivers.InterfaceKinds() {
		choices := hardware.Interfaces[kind]
		if node.Interfaces[kind] == "" {
			node.Interfaces[kind] = choices[0]
		}
		for _, name := range []string{node.Interfaces[kind], node.Interface(kind)} {
			if !slices.Contains(choices, name) {
				return model.Refuse(model.Invalid, "The %s interface %q is not enabled for the hardware type %s. The choices are: %s.",
					kind, name, hardware.Name, strings.Join(choices, ", "))
			}
		}
	}
	return nil
}

func unknownDriver(kind model.RefusalKind, name string) error {
	var names []string
	for _, hardware := range drivers.HardwareTypes() {
		names = append(names, hardware.Name)
	}
	return model.Refuse(kind, "No conductor supports the driver %q. The enabled drivers are: %s.", name, strings.Join(names, ", "))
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
			if err := keepCutOffTimings(ctx, tx, node, plan); err != nil {
				return err
			}
		}
		text := fmt.Sprintf("The node was deleted in state %s. Its machine was left as it was.", node.State)
		return tx.DeleteNode(ctx, node, actor.Because("deleted", text))
	})
}

func refuseProtected(node *model.Node) error {
	return model.Refuse(model.Forbidden, "Node %s is protected and cannot be undeployed, rebuilt or deleted. %s",
		node.Label(), givenReason(node.ProtectedReason))
}
