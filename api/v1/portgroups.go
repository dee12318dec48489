package v1

import (
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
)

type portgroup = model.Portgroup

var PortgroupForm = rest.Form[portgroup]{
	Defaults:         func() *portgroup { return &portgroup{Mode: intake.DefaultBondMode, StandalonePorts: true} },
	ClearsAnyVersion: true,
	Fields: withRecord("portgroups", []rest.Field[portgroup]{
		{Name: "address", Set: rest.OnWrite, Value: rest.Optional(rest.MACAddress, func(g *portgroup) **string { return &g.Address })},
		{Name: "name", Set: rest.OnWrite, Value: rest.Optional(rest.OptionalName, func(g *portgroup) **string { return &g.Name })},
		{Name: "node_uuid", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.UUID, func(g *portgroup) *string { return &g.NodeUUID })},
		{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(g *portgroup) *model.Object { return &g.Extra })},
		{Name: "standalone_ports_supported", Set: rest.OnWrite, Value: rest.Plain(rest.BoolOrText, func(g *portgroup) *bool { return &g.StandalonePorts })},
		{Name: "mode", Since: 26, Set: rest.OnWrite, NotNull: true, Value: rest.Plain(rest.ShortText, func(g *portgroup) *string { return &g.Mode })},
		{Name: "properties", Since: 26, Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(g *portgroup) *model.Object { return &g.Properties })},
		{
			Name: "physical_network", Since: 102, Ungated: rest.OnAny, Set: rest.OnWrite,
			Value: rest.Optional(rest.TextOf(0, 64), func(g *portgroup) **string { return &g.PhysicalNetwork }),
		},
		{Name: "category", Since: 103, Ungated: rest.OnAny, Set: rest.OnWrite, Value: rest.Optional(rest.TextOf(0, 80), func(g *portgroup) **string { return &g.Category })},
		{Name: "ports", Value: rest.Computed(func(r *rest.Request, g *portgroup) any { return r.Links("portgroups/" + g.UUID + "/ports") })},
		// Only a network interface that attaches VIFs fills these two, and noop does not.
		{Name: "internal_info", Value: rest.Computed(func(*rest.Request, *portgroup) any { return model.Object{} })},
		{Name: "dynamic_portgroup", Since: 111, Value: rest.Computed(func(*rest.Request, *portgroup) any { return false })},
	}),
}

var portgroups = resource[portgroup]{
	list: list[portgroup]{
		Form: &PortgroupForm, Path: "portgroups", Short: []string{"uuid", "address", "name"}, DetailSince: 43,
		Filters: []filter[portgroup]{
			{Name: "node", Shape: rest.UUIDOrName},
			{Name: "address", Shape: rest.MACAddress, Where: by(catalog.PortgroupAddress.Is)},
			{Name: "shard", Since: 106, Shape: rest.CommaList, Where: byNodesIn(catalog.PortgroupNode, catalog.NodeShard)},
			{Name: "conductor_groups", Shape: rest.CommaList, Where: byNodesIn(catalog.PortgroupNode, catalog.NodeConductorGroup)},
		},
	},
	kind: catalog.Portgroups, named: true, narrow: (*Handlers).narrowPortgroups,
	access: ofPorts, rules: intake.Portgroups, nodeUUID: func(g *portgroup) string { return g.NodeUUID },
}

func (h *Handlers) portgroupRoutes() []rest.Route {
	return rest.Since(23, slices.Concat(
		portgroups.listRoutes(h, ""), portgroups.itemRoutes(h),
		rest.Since(24, portgroups.listRoutes(h, "nodes/{node}/")...))...)
}

func (h *Handlers) narrowPortgroups(r *rest.Request) ([]catalog.Filter[portgroup], error) {
	byNode := r.Param("node") != "" || r.Args.Has("node")
	byShard, byGroup := !model.IsEmpty(r.Args["shard"]), !model.IsEmpty(r.Args["conductor_groups"])
	if countTrue(byNode, r.Args.Has("address"), byShard, byGroup) > 1 {
		return nil, rest.Invalid("Portgroups can be filtered by only one of node, address, shard and conductor_groups.")
	}
	return ofNode(catalog.PortgroupNode, "node")(h, r)
}
