package intake

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

// DefaultBondMode is the mode of a port group that names none.
const DefaultBondMode = "active-backup"

// Portgroups holds the rules for port groups.
var Portgroups = &Resource[model.Portgroup]{
	table:  db.Portgroups,
	nodeID: func(group *model.Portgroup) *int64 { return &group.NodeID },
	checkCreate: func(ctx context.Context, c *change[model.Portgroup]) error {
		c.item.Mode = cmp.Or(c.item.Mode, DefaultBondMode)
		if c.item.Address == nil {
			return nil
		}
		return checkAddressClaim(ctx, c, *c.item.Address)
	},
	checkPatch:  checkPortgroupPatch,
	checkDelete: requireNoPorts,
}

func checkPortgroupPatch(ctx context.Context, c *change[model.Portgroup]) error {
	c.item.Mode = cmp.Or(c.item.Mode, DefaultBondMode)
	if c.changed["address"] && c.item.Address != nil {
		if err := checkAddressClaim(ctx, c, *c.item.Address); err != nil {
			return err
		}
	}
	switch node := c.node; {
	case node.State == model.Inspecting && !c.patch.AllowInspecting:
		return conflict("A portgroup cannot be updated while node %s is inspecting.", node.Label())
	case c.changed["node_uuid"] && !node.Maintenance && !slices.Contains(rewirableStates, node.State):
		return conflict("A portgroup can move to node %s only while that is in maintenance "+
			"or in one of the states %q; it is in %q.", node.Label(), rewirableStates, node.State)
	case c.changed["node_uuid"]:
		return requireNoPorts(ctx, c)
	case c.patch.Named["physical_network"]:
		return movePortsToNetwork(ctx, c.tx, c.item)
	}
	return nil
}

func portsIn(ctx context.Context, tx *db.Tx, group *model.Portgroup) ([]*model.Port, error) {
	return db.Ports.List(ctx, tx, db.Page{}, db.Equal("portgroup_uuid", group.UUID))
}

func requireNoPorts(ctx context.Context, c *change[model.Portgroup]) error {
	ports, err := portsIn(ctx, c.tx, c.item)
	if len(ports) > 0 {
		return invalid("Portgroup %s still has ports, such as %s.", c.item.UUID, ports[0].Address)
	}
	return err
}

// movePortsToNetwork gives a group's ports the group's physical network.
func movePortsToNetwork(ctx context.Context, tx *db.Tx, group *model.Portgroup) error {
	ports, err := portsIn(ctx, tx, group)
	if err != nil {
		return err
	}
	for _, port := range ports {
		if reflect.DeepEqual(port.PhysicalNetwork, group.PhysicalNetwork) {
			continue
		}
		if err := db.Ports.Lock(ctx, tx, port); err != nil {
			return err
		}
		port.PhysicalNetwork = group.PhysicalNetwork
		if err := db.Ports.Update(ctx, tx, port); err != nil {
			return err
		}
	}
	return nil
}
