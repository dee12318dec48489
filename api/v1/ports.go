package v1

import (
	"cmp"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
)

type port = model.Port

var physicalNetwork = rest.TextOf(1, 64)

var PortForm = rest.Form[port]{
	Defaults: func() *port { return &port{PXEEnabled: true, ForDynamicPortgroup: true} },
	Fields: withRecord("ports", []rest.Field[port]{
		{Name: "address", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.MACAddress, func(p *port) *string { return &p.Address })},
		{Name: "node_uuid", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.UUID, func(p *port) *string { return &p.NodeUUID })},
		{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(p *port) *model.Object { return &p.Extra })},
		{Name: "internal_info", Since: 18, Ungated: rest.OnAny, Value: rest.Object(nil, func(p *port) *model.Object { return &p.InternalInfo })},
		{Name: "pxe_enabled", Since: 19, Set: rest.OnWrite, Value: rest.Plain(rest.BoolOrText, func(p *port) *bool { return &p.PXEEnabled })},
		{Name: "local_link_connection", Since: 19, Set: rest.OnWrite, Value: localLinkBinding()},
		{Name: "portgroup_uuid", Since: 24, Set: rest.OnWrite, Value: rest.Optional(rest.UUID, func(p *port) **string { return &p.PortgroupUUID })},
		{Name: "physical_network", Since: 34, Set: rest.OnWrite, Value: rest.Optional(physicalNetwork, func(p *port) **string { return &p.PhysicalNetwork })},
		{Name: "is_smartnic", Since: 53, Set: rest.OnWrite, Value: rest.Plain(rest.BoolOrText, func(p *port) *bool { return &p.IsSmartNIC })},
		{Name: "name", Since: 88, Ungated: rest.OnPatch, Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(p *port) **string { return &p.Name })},
		{Name: "description", Since: 97, Ungated: rest.OnPatch, Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(p *port) **string { return &p.Description })},
		{Name: "vendor", Since: 100, Ungated: rest.OnPatch, Set: rest.OnWrite, Value: rest.Optional(rest.TextOf(0, 32), func(p *port) **string { return &p.Vendor })},
		{Name: "category", Since: 101, Ungated: rest.OnPatch, Set: rest.OnWrite, Value: rest.Optional(rest.TextOf(0, 80), func(p *port) **string { return &p.Category })},
		{
			Name: "available_for_dynamic_portgroup", Since: 111, Ungated: rest.OnPatch, Set: rest.OnWrite,
			Value: rest.Plain(rest.StrictBool, func(p *port) *bool { return &p.ForDynamicPortgroup }),
		},
	}),
}

var ports = resource[port]{
	list: list[port]{
		Form: &PortForm, Path: "ports", Short: []string{"uuid", "address"}, DetailSince: 43,
		Filters: []filter[port]{
			{Name: "node", Shape: rest.UUIDOrName},
			{Name: "node_uuid", Shape: rest.UUID},
			{Name: "portgroup", Since: 24, Shape: rest.UUIDOrName},
			{Name: "address", Shape: rest.MACAddress, Where: by(catalog.PortAddress.Is)},
			{Name: "description_contains", Shape: rest.ShortText, Where: by(catalog.PortDescription.Contains)},
			{Name: "shard", Since: 82, Shape: rest.CommaList, Where: byNodesIn(catalog.PortNode, catalog.NodeShard)},
			{Name: "conductor_groups", Shape: rest.CommaList, Where: byNodesIn(catalog.PortNode, catalog.NodeConductorGroup)},
		},
	},
	kind: catalog.Ports, named: true, narrow: (*Handlers).narrowPorts,
	access: ofPorts, rules: intake.Ports, nodeUUID: func(p *port) string { return p.NodeUUID },
	checkNew: CheckLinkVersion, checkPatch: checkLinkPatchVersion,
}

func (h *Handlers) portRoutes() []rest.Route {
	create, remove := ports.createRoute(h), ports.deleteRoute(h)
	create.Handle, remove.Handle = h.createPort, h.deletePort
	return slices.Concat(
		ports.listRoutes(h, ""), ports.listRoutes(h, "nodes/{node}/"),
		rest.Since(24, ports.listRoutes(h, "portgroups/{portgroup}/")...),
		[]rest.Route{create, ports.showRoute(h), ports.patchRoute(h), remove})
}

func (h *Handlers) narrowPorts(r *rest.Request) ([]catalog.Filter[port], error) {
	byNode := r.Param("node") != "" || r.Args.Has("node") || r.Args.Has("node_uuid")
	group := cmp.Or(r.Param("portgroup"), r.Args.Text("portgroup"))
	if err := checkNodeArgument(r); err != nil {
		return nil, err
	}
	switch {
	case countTrue(byNode, group != "", !model.IsEmpty(r.Args["shard"])) > 1:
		return nil, model.Refuse(model.Forbidden, "Ports can be filtered by only one of node, portgroup and shard.")
	case !model.IsEmpty(r.Args["conductor_groups"]) && (byNode || group != "" || r.Args.Has("address")):
		return nil, rest.Invalid("conductor_groups cannot be combined with a node, a portgroup or an address.")
	case group == "":
		return ofNode(catalog.PortNode, "node_uuid", "node")(h, r)
	}
	found, err := findIn(h, r, catalog.Portgroups, group)
	if err != nil {
		return nil, err
	}
	return []catalog.Filter[port]{catalog.PortPortgroup.Is(found.UUID)}, nil
}

func countTrue(flags ...bool) int {
	return len(slices.DeleteFunc(flags, func(flag bool) bool { return !flag }))
}

// createPort takes node_ident, a UUID or a name, in place of node_uuid.
func (h *Handlers) createPort(r *rest.Request) (any, error) {
	body, _ := r.Body.(model.Object)
	if ident, given := body["node_ident"]; given {
		if _, both := body["node_uuid"]; both {
			return nil, rest.Invalid("Give either node_ident or node_uuid, not both.")
		}
		if _, err := rest.AnyText("node_ident", ident); err != nil {
			return nil, err
		}
		if err := r.RequireVersion(94, "The field node_ident"); err != nil {
			return nil, err
		}
		n, err := h.nodeOfNewPart(r, ident.(string))
		if err != nil {
			return nil, err
		}
		delete(body, "node_ident")
		body["node_uuid"] = n.UUID
	}
	return ports.create(h, r)
}

// deletePort takes no name, as in Ironic.
func (h *Handlers) deletePort(r *rest.Request) (any, error) {
	if _, err := rest.UUID("The identifier", r.Param("id")); err != nil {
		return nil, err
	}
	return ports.delete(h, r)
}
