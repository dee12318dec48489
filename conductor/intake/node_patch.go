package intake

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/access"
)

// maxInstanceName is how many characters instance_name holds.
const maxInstanceName = 255

// restingStates are those in which a node's interfaces and resource class may change.
var restingStates = []model.State{model.Enroll, model.Inspecting, model.InspectWait, model.Manageable, model.Available}

// Fields is a set of an item's fields, by Ironic's names for them.
type Fields = map[string]bool

// Apply makes a client's changes to an item, and returns the fields whose values changed. It does no I/O. It
// replaces maps and lists rather than changing them, except for a node's Interfaces.
type Apply[T any] func(*T) (Fields, error)

// NodePatch is a client's changes to a node.
type NodePatch struct {
	Apply Apply[model.Node]
	// OnlyRemovesInstance means that the patch removes instance_uuid and does nothing else. A node in maintenance
	// takes that in any state.
	OnlyRemovesInstance bool
	// ResetInterfaces gives the interfaces that the patch leaves alone their defaults, if the driver changes.
	ResetInterfaces bool
	// SetsImageType means that the patch names instance_info's image_type, if only to give it the value that it has.
	SetsImageType bool
	// AllowInspecting takes the patch in state inspecting, as old API versions do.
	AllowInspecting bool
}

// Permit judges a client by a node's holders, and returns the caller that it is to that node.
type Permit func(access.Holders) (model.Caller, error)

// PatchNode changes a node that is not busy, and returns it as stored. The node is read only under its lock, so that
// is when the client is judged.
func (in *Intake) PatchNode(
	ctx context.Context, scope catalog.Scope, uuid string, patch NodePatch, permit Permit,
) (*model.Node, error) {
	var patched *model.Node // A refused one must not be kept, since a retry gives its memory back.
	err := in.retryWhileBusy(ctx, func(tx *db.Tx) error {
		node, err := scope.LockNode(ctx, tx, uuid)
		if err != nil {
			return err
		}
		caller, err := permit(node.Holders())
		if err != nil {
			return err
		}
		err = in.editLocked(ctx, tx, node, caller, func(tx *db.Tx, node *model.Node) error {
			before := *node
			if err := patch.applyTo(ctx, tx, in.catalog.For(caller).In(tx), caller, node); err != nil {
				return err
			}
			return in.closeFormerHoldersPort(ctx, tx, &before, node, caller.Actor)
		})
		if err == nil {
			patched = node
		}
		return caller.WithoutOtherNodes(err, uuid)
	})
	return patched, err
}

func (p NodePatch) applyTo(
	ctx context.Context, tx *db.Tx, scope catalog.Scope, caller model.Caller, node *model.Node,
) error {
	freesInstance := node.Maintenance && p.OnlyRemovesInstance
	if !freesInstance && (inTransition(node) || node.State == model.Inspecting && !p.AllowInspecting) {
		return conflict("Node %s cannot be updated while it is in state %q, on its way to %q.",
			node.Label(), node.State, node.TargetState)
	}
	before := *node
	changed, err := p.Apply(node)
	if err != nil {
		return err
	}
	if (changed["instance_info"] || changed["instance_name"]) && !before.SeenBy(caller.Rights).Instance() {
		replaceFormerInstance(node, changed)
		before.InstanceInfo = nil // None of it may count as stored already.
	}
	if changed["instance_info"] || before.InstanceInfo == nil {
		if err := dropUnnamedConfigDrive(ctx, tx, &before, node); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkOwnerChange(caller, node, changed), checkNodeReach(caller, &before, node)); err != nil {
		return err
	}
	kept := func(key string) bool {
		return model.Text(node.InstanceInfo, key) == model.Text(before.InstanceInfo, key)
	}
	image := &node.Learned.Image
	image.OwnType = image.OwnType && kept("image_type") && !p.SetsImageType
	image.OwnURL = image.OwnURL && kept("image_url")
	if changed["chassis_uuid"] {
		if err := checkChassis(ctx, scope, node); err != nil {
			return err
		}
	}
	if changed["parent_node"] {
		if err := resolveParent(ctx, scope, node); err != nil {
			return err
		}
	}
	if changed["instance_info"] && node.InstanceName == nil {
		node.InstanceName = displayName(node)
	}
	if err := checkFlags(node, changed); err != nil {
		return err
	}
	if err := checkInterfaces(node, changed, p.ResetInterfaces); err != nil {
		return err
	}
	return checkInstance(ctx, scope, &before, node, changed)
}

// displayName returns the display_name in instance_info, or nil if instance_name could not hold it.
func displayName(node *model.Node) *string {
	name, _ := node.InstanceInfo["display_name"].(string)
	if name == "" || utf8.RuneCountInString(name) > maxInstanceName || strings.ContainsRune(name, 0) {
		return nil
	}
	return &name
}

// inTransition reports whether a node is on its way to a state, and may not be changed meanwhile.
func inTransition(node *model.Node) bool {
	return node.TargetState != model.NoState && lifecycle.KindOf(node.State) != lifecycle.Failed && !slices.Contains(
		[]model.State{model.Verifying, model.Inspecting, model.InspectWait, model.ServiceHold, model.Error}, node.State)
}

// checkFlags holds the rules for protected and retired, and clears a reason along with its flag.
func checkFlags(node *model.Node, changed Fields) error {
	switch {
	case changed["protected"] && node.Protected && node.State != model.Active && node.State != model.Rescue:
		return conflict("Node %s can only be made protected in state active or rescue; it is in %q.", node.Label(),
			node.State)
	case changed["retired"] && node.Retired && node.State == model.Available:
		return conflict("Node %s cannot be retired in state available. Use manage first.", node.Label())
	}
	for _, flag := range []struct {
		name   string
		set    bool
		reason **string
	}{{"protected", node.Protected, &node.ProtectedReason}, {"retired", node.Retired, &node.RetiredReason}} {
		switch {
		case flag.set:
		case changed[flag.name]:
			*flag.reason = nil
		case changed[flag.name+"_reason"] && *flag.reason != nil && **flag.reason != "":
			return invalid("%s_reason can only be set when %[1]s is true.", flag.name)
		}
	}
	return nil
}

// checkInterfaces holds the rules for the driver and interfaces, and blanks those to be reset.
func checkInterfaces(node *model.Node, changed Fields, reset bool) error {
	if changed["driver"] && node.ConsoleEnabled {
		return conflict("Node %s cannot change its driver while the console is enabled. Stop the console first.",
			node.Label())
	}
	for _, kind := range registry.InterfaceKinds() {
		switch name := kind + "_interface"; {
		case changed[name] && !node.Maintenance && !slices.Contains(restingStates, node.State):
			return conflict("Node %s can have %s changed only in maintenance or in one of the states %q; it is in %q.",
				node.Label(), name, restingStates, node.State)
		case !changed[name] && changed["driver"] && reset:
			node.Interfaces[kind] = ""
		}
	}
	return nil
}

// checkInstance holds the rules for what a scheduler or an allocation relies on.
func checkInstance(ctx context.Context, scope catalog.Scope, before, node *model.Node, changed Fields) error {
	resting := slices.Contains(restingStates, node.State)
	switch {
	case changed["instance_uuid"] && before.InstanceUUID != nil && node.InstanceUUID != nil:
		return conflict("Node %s is associated with instance %s. Remove that first.", node.Label(),
			*before.InstanceUUID)
	case changed["resource_class"] && before.ResourceClass != nil && *before.ResourceClass != "" && !resting:
		return conflict("Node %s can have resource_class changed only in one of the states %q; it is in %q.",
			node.Label(), restingStates, node.State)
	case node.AllocationUUID == nil:
		return nil
	case changed["instance_uuid"] && !resting && !before.Maintenance:
		return conflict("Node %s has an allocation, "+
			"so instance_uuid can be removed only in maintenance or in one of the states %q.",
			node.Label(), restingStates)
	}
	if changed["owner"] && node.Owner != nil {
		allocation, err := catalog.Allocations.Find(ctx, scope, catalog.ByUUID(*node.AllocationUUID))
		if err != nil {
			return err
		}
		if allocation.Owner != nil {
			return conflict("Node %s cannot change its owner while it has an allocation with an owner.", node.Label())
		}
	}
	if node.InstanceUUID == nil {
		node.AllocationUUID = nil // The database then deletes the allocation.
	}
	return nil
}
