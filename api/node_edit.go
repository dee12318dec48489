package api

import (
	"net/http"
	"reflect"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

// atRest are the states in which a node's interfaces and resource class may change.
var atRest = []model.State{model.Enroll, model.Inspecting, model.InspectWait, model.Manageable, model.Available}

func createNode(c *call) (any, error) {
	n, err := nodeForm.read(c, c.body)
	if err != nil {
		return nil, err
	}
	n.State = model.Enroll
	if c.version < 11 {
		n.State = model.Available
	}
	if n.ResourceClass != nil && *n.ResourceClass == "" {
		n.ResourceClass = nil
	}
	if err := c.checkReferences(c.store, n, changes{"name": true, "chassis_uuid": true, "parent_node": true}); err != nil {
		return nil, err
	}
	if err := c.intake.CreateNode(c.ctx, n, c.actor()); err != nil {
		return nil, err
	}
	c.locate("nodes/" + n.UUID)
	return nodeForm.render(c, n), nil
}

// checkReferences checks a node's new name, chassis and parent, and spells the parent as its UUID.
func (c *call) checkReferences(from db.Reader, n *node, changed changes) error {
	if changed["name"] && n.Name != nil && c.version < 10 && !hostNamePattern.MatchString(*n.Name) {
		return tooEarly(http.StatusBadRequest, "A name that is not a host name", 10)
	}
	if changed["chassis_uuid"] && n.ChassisUUID != nil {
		if _, err := chassis.find(c, from, *n.ChassisUUID); err != nil {
			return namedInBody(err)
		}
	}
	if !changed["parent_node"] || n.ParentNode == nil {
		return nil
	}
	parent, err := c.findNode(from, *n.ParentNode)
	switch {
	case err != nil:
		return namedInBody(err)
	case parent.UUID == n.UUID:
		return invalid("A node cannot be its own parent.")
	case !reflect.DeepEqual(parent.Owner, n.Owner):
		return invalid("Node %s cannot be the parent: it has another owner.", parent.Label())
	}
	n.ParentNode = &parent.UUID
	return nil
}

func patchNode(c *call) (any, error) {
	if c.args.has("reset_interfaces") {
		if err := c.needs(45, "The parameter reset_interfaces"); err != nil {
			return nil, err
		}
	}
	operations, err := nodeForm.readPatch(c)
	if err != nil {
		return nil, err
	}
	if c.args.flag("reset_interfaces") && operations.setting("driver") == nil {
		return nil, invalid("reset_interfaces can only be used when changing the node's driver.")
	}
	for _, name := range []string{"name", "parent_node", "network_data"} {
		if slices.ContainsFunc(operations.setting(name), func(o *patchOperation) bool { return model.IsEmpty(o.value) }) {
			return nil, invalid("%s cannot be set to nothing. Remove it instead.", name)
		}
	}
	n, err := c.findNode(c.store, c.param("node"))
	if err != nil {
		return nil, err
	}
	if len(operations) > 0 && !slices.ContainsFunc(operations, func(o patchOperation) bool { return o.path[0] != "maintenance" }) {
		n, err = c.patchMaintenance(n, operations)
	} else {
		n, err = c.intake.EditNode(c.ctx, n.ID, c.actor(), func(tx *db.Tx, locked *node) error {
			return c.applyNodePatch(tx, locked, operations)
		})
	}
	if err != nil {
		return nil, err
	}
	return nodeForm.render(c, n), nil
}

// patchMaintenance is never refused as busy, like the maintenance route.
func (c *call) patchMaintenance(n *node, operations patch) (*node, error) {
	changed, err := nodeForm.apply(c, n, operations)
	// Asking for the maintenance that a power fault has set makes it the client's own.
	if err != nil || len(changed) == 0 && n.Fault != model.PowerFailure {
		return n, err
	}
	if err := c.intake.SetMaintenance(c.ctx, n.ID, n.Maintenance, nil, c.actor()); err != nil {
		return nil, err
	}
	return c.store.NodeByID(c.ctx, n.ID)
}

// inTransition reports whether a node is on its way to a state, and may not be changed meanwhile.
func inTransition(n *node) bool {
	return n.TargetState != model.NoState && lifecycle.KindOf(n.State) != lifecycle.Failed && !slices.Contains(
		[]model.State{model.Verifying, model.Inspecting, model.InspectWait, model.ServiceHold, model.Error}, n.State)
}

func (c *call) applyNodePatch(tx *db.Tx, n *node, operations patch) error {
	freesInstance := n.Maintenance && reflect.DeepEqual(operations, patch{{op: "remove", path: []string{"instance_uuid"}}})
	if !freesInstance && (inTransition(n) || n.State == model.Inspecting && c.version >= 39) {
		return conflict("Node %s cannot be updated while it is in state %q, on its way to %q.", n.Label(), n.State, n.TargetState)
	}
	before := *n
	changed, err := nodeForm.apply(c, n, operations)
	if err != nil {
		return err
	}
	if err := c.checkReferences(tx, n, changed); err != nil {
		return err
	}
	if changed["chassis_uuid"] && n.ChassisUUID == nil {
		if err := c.needs(25, "Removing chassis_uuid"); err != nil {
			return err
		}
	}
	if changed["instance_info"] && n.InstanceName == nil {
		if name, err := instanceName("display_name", n.InstanceInfo["display_name"]); err == nil {
			n.InstanceName = new(name.(string))
		}
	}
	if err := checkFlags(n, changed); err != nil {
		return err
	}
	if err := c.checkInterfaces(n, changed); err != nil {
		return err
	}
	return c.checkInstance(tx, &before, n, changed)
}

// checkFlags holds the rules for protected and retired, and clears a reason along with its flag.
func checkFlags(n *node, changed changes) error {
	switch {
	case changed["protected"] && n.Protected && n.State != model.Active && n.State != model.Rescue:
		return conflict("Node %s can only be made protected in state active or rescue; it is in %q.", n.Label(), n.State)
	case changed["retired"] && n.Retired && n.State == model.Available:
		return conflict("Node %s cannot be retired in state available. Use manage first.", n.Label())
	}
	for _, flag := range []struct {
		name   string
		set    bool
		reason **string
	}{{"protected", n.Protected, &n.ProtectedReason}, {"retired", n.Retired, &n.RetiredReason}} {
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
func (c *call) checkInterfaces(n *node, changed changes) error {
	if changed["driver"] && n.ConsoleEnabled {
		return conflict("Node %s cannot change its driver while the console is enabled. Stop the console first.", n.Label())
	}
	for _, iface := range interfacesSince {
		switch name := iface.kind + "_interface"; {
		case changed[name] && !n.Maintenance && !slices.Contains(atRest, n.State):
			return conflict("Node %s can have %s changed only in maintenance or in one of the states %q; it is in %q.",
				n.Label(), name, atRest, n.State)
		case !changed[name] && changed["driver"] && c.args.flag("reset_interfaces"):
			n.Interfaces[iface.kind] = ""
		}
	}
	return nil
}

// checkInstance holds the rules for what a scheduler or an allocation relies on.
func (c *call) checkInstance(tx *db.Tx, before, n *node, changed changes) error {
	resting := slices.Contains(atRest, n.State)
	switch {
	case changed["instance_uuid"] && before.InstanceUUID != nil && n.InstanceUUID != nil:
		return conflict("Node %s is associated with instance %s. Remove that first.", n.Label(), *before.InstanceUUID)
	case changed["resource_class"] && before.ResourceClass != nil && *before.ResourceClass != "" && !resting:
		return conflict("Node %s can have resource_class changed only in one of the states %q; it is in %q.", n.Label(), atRest, n.State)
	case n.AllocationUUID == nil:
		return nil
	case changed["instance_uuid"] && !resting && !before.Maintenance:
		return conflict("Node %s has an allocation, so instance_uuid can be removed only in maintenance or in one of the states %q.",
			n.Label(), atRest)
	}
	if changed["owner"] && n.Owner != nil {
		allocation, err := db.Allocations.Find(c.ctx, tx, "uuid", *n.AllocationUUID)
		if err != nil {
			return err
		}
		if allocation.Owner != nil {
			return conflict("Node %s cannot change its owner while it has an allocation with an owner.", n.Label())
		}
	}
	if n.InstanceUUID == nil {
		n.AllocationUUID = nil // which ends the allocation
	}
	return nil
}
