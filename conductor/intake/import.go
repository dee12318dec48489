package intake

import (
	"context"

	"unironic/conductor/importing"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/redact"
)

// ImportNode stores a node of another Ironic in the state that it has there, with its parts and without a plan.
// A node that is already here follows its source only while nobody has changed it here.
func (in *Intake) ImportNode(ctx context.Context, source importing.Node, caller model.Caller) (importing.Result, error) {
	node, scope := source.Node, in.catalog.For(caller)
	for _, allocation := range source.Parts.Allocations {
		isInstance := node.InstanceUUID != nil && *node.InstanceUUID == allocation.UUID
		if allocation.State != model.AllocationActive || !isInstance {
			return importing.Result{}, invalid("Allocation %s is not active with the node's instance_uuid. "+
				"Import again once it has settled.", allocation.UUID)
		}
		node.AllocationUUID = node.InstanceUUID
	}
	if err := checkChassis(ctx, scope, node); source.DryRun && model.Refused(err, model.Invalid) {
		node.ChassisUUID = nil // The same dry run has not stored the chassis.
	} else if err != nil {
		return importing.Result{}, err
	}
	imported, err := importing.Prepare(source, caller.Actor)
	if err != nil {
		return importing.Result{}, err
	}
	err = in.store.InTxOrDry(ctx, source.DryRun, func(tx *db.Tx) error {
		if written, err := imported.Write(ctx, tx); err != nil || !written {
			return err
		}
		if err := checkImported(ctx, tx, scope.In(tx), caller, source); err != nil {
			return err
		}
		return imported.Finish(ctx, tx)
	})
	return imported.Result, err
}

// checkImported holds a node and its ports, once they are written, to the rules for new ones.
func checkImported(
	ctx context.Context, tx *db.Tx, scope catalog.Scope, caller model.Caller, source importing.Node,
) error {
	if !source.DryRun { // A dry run has not stored the parent.
		if err := resolveParent(ctx, scope, source.Node); err != nil {
			return err
		}
	}
	for _, port := range source.Parts.Ports {
		if err := source.PortErrs[port.UUID]; err != nil {
			return err
		}
		created := &change[model.Port]{tx: tx, caller: caller, scope: scope, item: port, node: source.Node}
		if err := checkNewPort(ctx, created); err != nil {
			return err
		}
	}
	return nil
}

// HoldRefused keeps our copy of a node that could not be imported from looking free. It needs only the source's
// name, and the node's UUID and state.
func (in *Intake) HoldRefused(ctx context.Context, source importing.Node, caller model.Caller) error {
	ours, err := in.store.NodeByUUID(ctx, source.Node.UUID)
	if model.Refused(err, model.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return in.withNode(ctx, ours.ID, caller, func(tx *db.Tx, ours *model.Node) error {
		return importing.HoldRefused(ctx, tx, ours, source, caller.Actor)
	})
}

// requireUnmaskedSteps refuses steps that would run with stars in place of a secret.
func requireUnmaskedSteps(steps []model.Object) error {
	for _, step := range model.RequestedStepsOf(steps) {
		if redact.HoldsMask(step.Args) {
			return invalid("Ironic hides a secret in the arguments of its step %s. "+
				"Create it here by hand, with the same UUID.", step)
		}
	}
	return nil
}
