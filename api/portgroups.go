package api

import (
	"reflect"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

type portgroup = model.Portgroup

const defaultBondMode = "active-backup"

var portgroupForm = form[portgroup]{
	blank:            func() *portgroup { return &portgroup{Mode: defaultBondMode, StandalonePorts: true} },
	clearsAnyVersion: true,
	fields: withRecord(db.Portgroups.Record, "portgroups", []field[portgroup]{
		{name: "address", set: onWrite, is: optional(macAddress, func(g *portgroup) **string { return &g.Address })},
		{name: "name", set: onWrite, is: optional(optionalName, func(g *portgroup) **string { return &g.Name })},
		{name: "node_uuid", set: onWrite, required: true, is: plain(uuidText, func(g *portgroup) *string { return &g.NodeUUID })},
		{name: "extra", set: onWrite, is: object(anyObject, func(g *portgroup) *model.Object { return &g.Extra })},
		{name: "standalone_ports_supported", set: onWrite, is: plain(boolOrText, func(g *portgroup) *bool { return &g.StandalonePorts })},
		{name: "mode", since: 26, set: onWrite, kept: true, is: plain(label, func(g *portgroup) *string { return &g.Mode })},
		{name: "properties", since: 26, set: onWrite, is: object(anyObject, func(g *portgroup) *model.Object { return &g.Properties })},
		{
			name: "physical_network", since: 102, lax: onAny, set: onWrite,
			is: optional(textOf(0, 64), func(g *portgroup) **string { return &g.PhysicalNetwork }),
		},
		{name: "category", since: 103, lax: onAny, set: onWrite, is: optional(textOf(0, 80), func(g *portgroup) **string { return &g.Category })},
		{name: "ports", is: computed(func(c *call, g *portgroup) any { return c.links("portgroups/" + g.UUID + "/ports") })},
		// Only a network interface that attaches VIFs fills these two, and noop does not.
		{name: "internal_info", is: computed(func(*call, *portgroup) any { return model.Object{} })},
		{name: "dynamic_portgroup", since: 111, is: computed(func(*call, *portgroup) any { return false })},
	}),
}

var portgroups = resource[portgroup]{
	collection: collection[portgroup]{
		form: portgroupForm, view: &db.Portgroups.View, path: "portgroups", named: true,
		short: []string{"uuid", "address", "name"}, detailSince: 43,
		filters: []filter{
			{name: "node", shape: uuidOrName},
			{name: "address", shape: macAddress, where: equals("address")},
			{name: "shard", since: 106, shape: commaList, where: ofNodesIn("shard")},
			{name: "conductor_groups", shape: commaList, where: ofNodesIn("conductor_group")},
		},
		narrow: func(c *call) ([]db.Condition, error) {
			byNode := c.param("node") != "" || c.args.has("node")
			if countTrue(byNode, c.args.has("address"), !model.IsEmpty(c.args["shard"]), !model.IsEmpty(c.args["conductor_groups"])) > 1 {
				return nil, invalid("Portgroups can be filtered by only one of node, address, shard and conductor_groups.")
			}
			return c.ofNode("node")
		},
	},
	table:   db.Portgroups,
	node:    func(g *portgroup) (*int64, *string) { return &g.NodeID, &g.NodeUUID },
	admit:   admitPortgroup,
	release: requireNoPorts,
}

func portgroupRoutes() []route {
	return since(23, slices.Concat(portgroups.listRoutes(""), since(24, portgroups.listRoutes("nodes/{node}/")...), portgroups.itemRoutes())...)
}

func admitPortgroup(ch *change[portgroup]) error {
	if ch.item.Mode == "" {
		ch.item.Mode = defaultBondMode
	}
	switch n := ch.node; {
	case ch.before == nil:
		return nil
	case n.State == model.Inspecting && ch.version >= 39:
		return conflict("A portgroup cannot be updated while node %s is inspecting.", n.Label())
	case ch.changed["node_uuid"] && !n.Maintenance && !slices.Contains(rewirable, n.State):
		return conflict("A portgroup can move to node %s only while that is in maintenance or in one of the states %q; it is in %q.",
			n.Label(), rewirable, n.State)
	case ch.changed["node_uuid"]:
		return requireNoPorts(ch)
	case ch.patch.touches("physical_network"):
		return movePortsToNetwork(ch)
	}
	return nil
}

func portsOf(ch *change[portgroup]) ([]*port, error) {
	return db.Ports.List(ch.ctx, ch.tx, db.Page{}, db.Equal("portgroup_uuid", ch.item.UUID))
}

func requireNoPorts(ch *change[portgroup]) error {
	members, err := portsOf(ch)
	if len(members) > 0 {
		return invalid("Portgroup %s still has ports, such as %s.", ch.item.UUID, members[0].Address)
	}
	return err
}

func movePortsToNetwork(ch *change[portgroup]) error {
	members, err := portsOf(ch)
	if err != nil {
		return err
	}
	for _, member := range members {
		if reflect.DeepEqual(member.PhysicalNetwork, ch.item.PhysicalNetwork) {
			continue
		}
		if err := db.Ports.Lock(ch.ctx, ch.tx, member); err != nil {
			return err
		}
		member.PhysicalNetwork = ch.item.PhysicalNetwork
		if err := db.Ports.Update(ch.ctx, ch.tx, member); err != nil {
			return err
		}
	}
	return nil
}
