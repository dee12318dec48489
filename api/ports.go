package api

import (
	"cmp"
	"reflect"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

type port = model.Port

var physicalNetwork = textOf(1, 64)

var portForm = form[port]{
	blank: func() *port { return &port{PXEEnabled: true, ForDynamicPortgroup: true} },
	fields: withRecord(db.Ports.Record, "ports", []field[port]{
		{name: "address", set: onWrite, required: true, is: plain(macAddress, func(p *port) *string { return &p.Address })},
		{name: "node_uuid", set: onWrite, required: true, is: plain(uuidText, func(p *port) *string { return &p.NodeUUID })},
		{name: "extra", set: onWrite, is: object(anyObject, func(p *port) *model.Object { return &p.Extra })},
		{name: "internal_info", since: 18, lax: onAny, is: object(nil, func(p *port) *model.Object { return &p.InternalInfo })},
		{name: "pxe_enabled", since: 19, set: onWrite, is: plain(boolOrText, func(p *port) *bool { return &p.PXEEnabled })},
		{name: "local_link_connection", since: 19, set: onWrite, is: localLinkBinding()},
		{name: "portgroup_uuid", since: 24, set: onWrite, is: optional(uuidText, func(p *port) **string { return &p.PortgroupUUID })},
		{name: "physical_network", since: 34, set: onWrite, is: optional(physicalNetwork, func(p *port) **string { return &p.PhysicalNetwork })},
		{name: "is_smartnic", since: 53, set: onWrite, is: plain(boolOrText, func(p *port) *bool { return &p.IsSmartNIC })},
		{name: "name", since: 88, lax: onPatch, set: onWrite, is: optional(label, func(p *port) **string { return &p.Name })},
		{name: "description", since: 97, lax: onPatch, set: onWrite, is: optional(label, func(p *port) **string { return &p.Description })},
		{name: "vendor", since: 100, lax: onPatch, set: onWrite, is: optional(textOf(0, 32), func(p *port) **string { return &p.Vendor })},
		{name: "category", since: 101, lax: onPatch, set: onWrite, is: optional(textOf(0, 80), func(p *port) **string { return &p.Category })},
		{
			name: "available_for_dynamic_portgroup", since: 111, lax: onPatch, set: onWrite,
			is: plain(strictBool, func(p *port) *bool { return &p.ForDynamicPortgroup }),
		},
	}),
}

var ports = resource[port]{
	collection: collection[port]{
		form: portForm, view: &db.Ports.View, path: "ports", named: true, short: []string{"uuid", "address"}, detailSince: 43,
		filters: []filter{
			{name: "node", shape: uuidOrName},
			{name: "node_uuid", shape: uuidText},
			{name: "portgroup", since: 24, shape: uuidOrName},
			{name: "address", shape: macAddress, where: equals("address")},
			{name: "description_contains", shape: label, where: containedIn("description")},
			{name: "shard", since: 82, shape: commaList, where: ofNodesIn("shard")},
			{name: "conductor_groups", shape: commaList, where: ofNodesIn("conductor_group")},
		},
		narrow: narrowPorts,
	},
	table:      db.Ports,
	node:       func(p *port) (*int64, *string) { return &p.NodeID, &p.NodeUUID },
	checkPatch: checkLinkPatchVersion,
	admit:      admitPort,
}

func portRoutes() []route {
	create, remove := ports.createRoute(), ports.deleteRoute()
	create.handle, remove.handle = createPort, deletePort
	return slices.Concat(
		ports.listRoutes(""), ports.listRoutes("nodes/{node}/"), since(24, ports.listRoutes("portgroups/{portgroup}/")...),
		[]route{create, ports.showRoute(), ports.patchRoute(), remove})
}

func ofNodesIn(column string) func(*call, any) (db.Condition, error) {
	return func(_ *call, names any) (db.Condition, error) {
		if model.IsEmpty(names) {
			return db.IsSet("node_id", true), nil
		}
		return db.OfNodes(db.OneOf(column, listOfType[string](names))), nil
	}
}

func narrowPorts(c *call) ([]db.Condition, error) {
	byNode := c.param("node") != "" || c.args.has("node") || c.args.has("node_uuid")
	group := cmp.Or(c.param("portgroup"), c.args.text("portgroup"))
	if err := c.checkNodeArgument(); err != nil {
		return nil, err
	}
	switch {
	case countTrue(byNode, group != "", !model.IsEmpty(c.args["shard"])) > 1:
		return nil, model.Refuse(model.Forbidden, "Ports can be filtered by only one of node, portgroup and shard.")
	case !model.IsEmpty(c.args["conductor_groups"]) && (byNode || group != "" || c.args.has("address")):
		return nil, invalid("conductor_groups cannot be combined with a node, a portgroup or an address.")
	case group == "":
		return c.ofNode("node_uuid", "node")
	}
	found, err := findIn(c, &db.Portgroups.View, c.store, group)
	if err != nil {
		return nil, err
	}
	return []db.Condition{db.Equal("portgroup_uuid", found.UUID)}, nil
}

func countTrue(flags ...bool) int {
	return len(slices.DeleteFunc(flags, func(flag bool) bool { return !flag }))
}

// createPort takes node_ident, a UUID or a name, in place of node_uuid.
func createPort(c *call) (any, error) {
	body, _ := c.body.(model.Object)
	if ident, given := body["node_ident"]; given {
		if _, both := body["node_uuid"]; both {
			return nil, invalid("Give either node_ident or node_uuid, not both.")
		}
		if _, err := anyText("node_ident", ident); err != nil {
			return nil, err
		}
		if err := c.needs(94, "The field node_ident"); err != nil {
			return nil, err
		}
		n, err := c.findNode(c.store, ident.(string))
		if err != nil {
			return nil, namedInBody(err)
		}
		delete(body, "node_ident")
		body["node_uuid"] = n.UUID
	}
	return ports.create(c, c.body)
}

// deletePort takes no name, as in Ironic.
func deletePort(c *call) (any, error) {
	if _, err := uuidText("The identifier", c.param("id")); err != nil {
		return nil, err
	}
	return ports.remove(c)
}

// rewirable are the states in which it may change how a node is connected.
var rewirable = []model.State{model.Enroll, model.Inspecting, model.InspectWait, model.Manageable}

func admitPort(ch *change[port]) error {
	check := checkPortPatch
	if ch.before == nil {
		check = checkNewPort
	}
	if err := check(ch); err != nil {
		return err
	}
	joins := ch.before == nil || ch.changed["portgroup_uuid"] || ch.changed["physical_network"] || ch.changed["node_uuid"]
	if joins && ch.item.PortgroupUUID != nil {
		return checkMembership(ch)
	}
	return nil
}

func checkNewPort(ch *change[port]) error {
	link := ch.item.LocalLinkConnection
	switch {
	case link["network_type"] != nil && ch.version < 64:
		return ch.needs(64, "network_type in local_link_connection")
	case link[logicalSwitch] != nil && !ch.hasVTEP():
		return refuseVTEP()
	case ch.item.IsSmartNIC && len(link) > 0 && (link["port_id"] == nil || link["hostname"] == nil):
		return invalid("A Smart NIC port must have port_id and hostname in local_link_connection.")
	}
	return nil
}

func checkPortPatch(ch *change[port]) error {
	n := ch.node
	rewired := ch.changed["portgroup_uuid"] || ch.changed["pxe_enabled"] || ch.changed["local_link_connection"] || ch.changed["physical_network"]
	switch {
	case n.State == model.Inspecting && ch.version >= 39:
		return conflict("A port cannot be updated while node %s is inspecting.", n.Label())
	case ch.patch.touches("physical_network") && ch.item.PortgroupUUID != nil && ch.version >= 102:
		return invalid("physical_network cannot be changed while the port belongs to a portgroup. Change the portgroup's.")
	case n.Maintenance:
	case ch.changed["address"] && (n.State == model.Active || n.InstanceUUID != nil):
		return conflict("A port's address cannot change while node %s is active or has an instance, unless it is in maintenance.", n.Label())
	case rewired && !slices.Contains(rewirable, n.State):
		return conflict("A port's connectivity can change only while node %s is in maintenance or in one of the states %q; it is in %q.",
			n.Label(), rewirable, n.State)
	}
	return nil
}

// checkMembership checks a port against its portgroup and the other members.
func checkMembership(ch *change[port]) error {
	p := ch.item
	group, err := db.Portgroups.Find(ch.ctx, ch.tx, "uuid", *p.PortgroupUUID)
	if err != nil {
		return namedInBody(err)
	}
	if group.NodeID != p.NodeID {
		return invalid("A port cannot be in a portgroup of another node.")
	}
	// Ironic refuses only a pxe_enabled that the client gave, not its default.
	if body, _ := ch.body.(model.Object); body["pxe_enabled"] != nil && p.PXEEnabled && !group.StandalonePorts {
		return conflict("Portgroup %s does not support standalone ports, so its ports cannot have pxe_enabled.", group.UUID)
	}
	others, err := db.Ports.List(ch.ctx, ch.tx, db.Page{}, db.Equal("portgroup_uuid", group.UUID))
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(other *port) bool { return other.ID == p.ID })
	network := group.PhysicalNetwork
	if len(others) > 0 {
		network = others[0].PhysicalNetwork
	} else if network == nil {
		return nil
	}
	if !reflect.DeepEqual(network, p.PhysicalNetwork) {
		return conflict("The port cannot join portgroup %s, which is in another physical network.", group.UUID)
	}
	return nil
}
