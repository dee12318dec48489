package intake

import (
	"context"
	"reflect"
	"slices"

	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
)

// Ports holds the rules for ports.
var Ports = &Resource[model.Port]{
	table:       db.Ports,
	nodeID:      func(port *model.Port) *int64 { return &port.NodeID },
	checkCreate: checkNewPort,
	checkPatch:  checkPortPatch,
}

// rewirableStates are those in which a node's connections may change.
var rewirableStates = []model.State{model.Enroll, model.Inspecting, model.InspectWait, model.Manageable}

func checkNewPort(ctx context.Context, c *change[model.Port]) error {
	link := c.item.LocalLinkConnection
	if c.item.IsSmartNIC && len(link) > 0 && (link["port_id"] == nil || link["hostname"] == nil) {
		return invalid("A Smart NIC port must have port_id and hostname in local_link_connection.")
	}
	if err := checkAddressClaim(ctx, c, c.item.Address); err != nil {
		return err
	}
	return checkMembership(ctx, c)
}

func checkPortPatch(ctx context.Context, c *change[model.Port]) error {
	node, changed := c.node, c.changed
	if changed["address"] {
		if err := checkAddressClaim(ctx, c, c.item.Address); err != nil {
			return err
		}
	}
	rewired := changed["portgroup_uuid"] || changed["pxe_enabled"] || changed["local_link_connection"] ||
		changed["physical_network"]
	switch {
	case node.State == model.Inspecting && !c.patch.AllowInspecting:
		return conflict("A port cannot be updated while node %s is inspecting.", node.Label())
	case c.patch.Named["physical_network"] && c.item.PortgroupUUID != nil && !c.patch.AllowOwnNetwork:
		return invalid(
			"physical_network cannot be changed while the port belongs to a portgroup. Change the portgroup's.")
	case node.Maintenance:
	case changed["address"] && (node.State == model.Active || node.InstanceUUID != nil):
		return conflict("A port's address cannot change while node %s is active or has an instance, "+
			"unless it is in maintenance.", node.Label())
	case rewired && !slices.Contains(rewirableStates, node.State):
		return conflict("A port's connectivity can change only while node %s is in maintenance "+
			"or in one of the states %q; it is in %q.", node.Label(), rewirableStates, node.State)
	}
	if changed["portgroup_uuid"] || changed["physical_network"] || changed["node_uuid"] {
		return checkMembership(ctx, c)
	}
	return nil
}

// checkMembership checks a port against its port group, if it has one, and against the group's other ports.
func checkMembership(ctx context.Context, c *change[model.Port]) error {
	port := c.item
	if port.PortgroupUUID == nil {
		return nil
	}
	group, err := catalog.Portgroups.Find(ctx, c.scope, catalog.ByUUID(*port.PortgroupUUID))
	if err != nil {
		return badReference(err)
	}
	if group.NodeID != port.NodeID {
		return invalid("A port cannot be in a portgroup of another node.")
	}
	// Ironic refuses only a pxe_enabled that the client gave, not its default.
	if c.given["pxe_enabled"] && port.PXEEnabled && !group.StandalonePorts {
		return conflict("Portgroup %s does not support standalone ports, so its ports cannot have pxe_enabled.",
			group.UUID)
	}
	others, err := portsIn(ctx, c.tx, group)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(other *model.Port) bool { return other.ID == port.ID })
	network := group.PhysicalNetwork
	if len(others) > 0 {
		network = others[0].PhysicalNetwork
	} else if network == nil {
		return nil
	}
	if !reflect.DeepEqual(network, port.PhysicalNetwork) {
		return conflict("The port cannot join portgroup %s, which is in another physical network.", group.UUID)
	}
	return nil
}
