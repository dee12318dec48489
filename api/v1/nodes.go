package v1

import (
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/lifecycle"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

var nodes = resource[node]{
	list: list[node]{
		Form: &NodeForm, Path: "nodes", DetailSince: 43,
		Short: []string{"instance_uuid", "maintenance", "power_state", "provision_state", "uuid", "name"},
		Filters: []filter[node]{
			{Name: "chassis_uuid", Shape: rest.UUID},
			{Name: "instance_uuid", Shape: rest.UUID, Where: by(catalog.NodeInstanceUUID.Is), Unique: true},
			{Name: "associated", Shape: rest.LooseBool, Where: by(catalog.NodeInstanceUUID.IsSet), Carried: true},
			{Name: "maintenance", Shape: rest.LooseBool, Where: by(catalog.NodeMaintenance.Is), Carried: true},
			{Name: "retired", Shape: rest.LooseBool, Where: by(catalog.NodeRetired.Is), Carried: true},
			{Name: "description_contains", Shape: rest.TextOf(0, 4096), Where: by(catalog.NodeDescription.Contains)},
			{Name: "project", Shape: rest.AnyText, Where: by(catalog.NodesOfProject)},
			{Name: "provision_state", Since: 9, Shape: rest.AnyText, Where: byChoice("provision_state", catalog.NodeState, lifecycle.States()...)},
			{Name: "driver", Since: 16, Shape: rest.AnyText, Where: by(catalog.NodeDriver.Is)},
			{Name: "resource_class", Since: 21, Shape: rest.AnyText, Where: by(catalog.NodeResourceClass.Is)},
			{Name: "fault", Since: 42, Shape: rest.AnyText, Where: byChoice("fault", catalog.NodeFault,
				model.PowerFailure, model.CleanFailure, model.RescueAbortFailure, model.ServiceFailure)},
			{Name: "conductor_group", Since: 46, Shape: rest.AnyText, Where: by(catalog.NodeConductorGroup.Is)},
			{Name: "conductor", Since: 49, Shape: rest.AnyText},
			{Name: "owner", Since: 50, Shape: rest.AnyText, Where: by(catalog.NodeOwner.Is)},
			{Name: "lessee", Since: 65, Shape: rest.AnyText, Where: by(catalog.NodeLessee.Is)},
			{Name: "shard", Since: 82, Shape: rest.CommaList, Where: func(shards any) (catalog.Filter[node], error) {
				return catalog.NodeShard.OneOf(rest.ListOfType[string](shards)), nil
			}},
			{Name: "sharded", Since: 82, Shape: rest.LooseBool, Where: by(catalog.NodeShard.IsSet)},
			{Name: "include_children", Since: 83, Shape: rest.LooseBool},
			{Name: "parent_node", Since: 83, Shape: rest.AnyText},
			{Name: "instance_name", Since: 104, Shape: rest.AnyText, Where: by(catalog.NodeInstanceName.Is)},
		},
	},
	kind: catalog.Nodes, named: true, narrow: (*Handlers).narrowNodes, access: accessRules{read: access.Browse},
}

func (h *Handlers) nodeRoutes() []rest.Route {
	lists := append(nodes.listRoutes(h, ""), nodes.listRoutes(h, "chassis/{chassis}/")...)
	for i, route := range lists {
		lists[i].Handle = func(r *rest.Request) (any, error) {
			h.loadConductors(r)
			return route.Handle(r)
		}
	}
	return slices.Concat(lists, []rest.Route{
		{
			Method: http.MethodPost, Pattern: "/v1/nodes", Rule: access.CreateNode,
			Status: http.StatusCreated, Document: true, Handle: h.createNode,
		},
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}", Rule: access.ReadNode,
			Status: http.StatusOK, Args: rest.FieldsArgument, Handle: h.onNode(h.showNode),
		},
		// Each field has a further rule.
		{
			Method: http.MethodPatch, Pattern: "/v1/nodes/{node}", Rule: access.ReadNode,
			Status: http.StatusOK, Document: true, Args: rest.Members{"reset_interfaces": rest.LooseBool},
			Handle: h.patchNode,
		},
		{
			Method: http.MethodDelete, Pattern: "/v1/nodes/{node}", Rule: access.DeleteNode,
			Status: http.StatusNoContent, Handle: h.onNode(h.deleteNode),
		},
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/children", Rule: access.ReadNode,
			Status: http.StatusOK, Since: 83, Handle: h.onNode(h.listChildren),
		},
		{
			Method: http.MethodGet, Pattern: "/v1/shards", Rule: access.ReadSystem,
			Status: http.StatusOK, Since: 82, Handle: h.listShards,
		},
	})
}

// checkNodeArgument refuses a name as the argument "node" in a version that has no names.
func checkNodeArgument(r *rest.Request) error {
	if r.Args.Has("node") && !isUUID(r.Args.Text("node")) {
		return r.RequireVersion(5, "A node's name")
	}
	return nil
}

// onNode makes a handler that is given the node in the path, if the caller meets the route's rule on it.
func (h *Handlers) onNode(handle func(*rest.Request, *node) (any, error)) rest.Handler {
	return func(r *rest.Request) (any, error) {
		n, err := h.permittedNode(r, r.Param("node"))
		if err != nil {
			return nil, err
		}
		return handle(r, n)
	}
}

// permittedNode is findNode for a caller who meets the route's rule on it, and any others.
func (h *Handlers) permittedNode(r *rest.Request, ident string, others ...*access.Rule) (*node, error) {
	n, err := h.findNode(r, ident)
	if err != nil {
		return nil, err
	}
	return n, r.Permit(n.Holders(), others...)
}

func (h *Handlers) showNode(r *rest.Request, n *node) (any, error) {
	h.loadConductors(r)
	return NodeForm.RenderRequested(r, n)
}

func (h *Handlers) deleteNode(r *rest.Request, n *node) (any, error) {
	return nil, h.intake.DeleteNode(r.Ctx, n.ID, r.Caller())
}

func (h *Handlers) narrowNodes(r *rest.Request) ([]catalog.Filter[node], error) {
	if err := requireOwnProject(r, "project"); err != nil {
		return nil, err
	}
	var filters []catalog.Filter[node]
	if r.Args.Has("instance_name") && !r.Rights.MayEverywhere(access.ReadInternals) {
		filters = append(filters, catalog.NodesWithInstanceShownTo(r.Rights.Where(access.Browse.Owner)))
	}
	if r.Args.Has("conductor") {
		serving, err := h.scope(r).ServingConductors(r.Ctx)
		if err != nil {
			return nil, err
		}
		groups := []string{}
		for group, conductor := range serving {
			if conductor == r.Args.Text("conductor") {
				groups = append(groups, group)
			}
		}
		filters = append(filters, catalog.NodeConductorGroup.OneOf(groups))
	}
	for _, ident := range []string{r.Param("chassis"), r.Args.Text("chassis_uuid")} {
		if ident != "" {
			found, err := chassis.find(h, r, ident)
			if err != nil {
				return nil, err
			}
			filters = append(filters, catalog.NodeChassis.Is(found.UUID))
		}
	}
	switch parent, isUUID := rest.ParseUUID(r.Args.Text("parent_node")); {
	case r.Args.Flag("include_children"):
	case !r.Args.Has("parent_node"):
		filters = append(filters, catalog.NodeParent.IsSet(false))
	case isUUID:
		filters = append(filters, catalog.NodeParent.Is(parent))
	default: // Ironic compares it with UUIDs, and so finds nothing
		filters = append(filters, catalog.NodeUUID.IsSet(false))
	}
	return filters, nil
}

func (h *Handlers) listChildren(r *rest.Request, n *node) (any, error) {
	children, err := catalog.Nodes.Open(r.Ctx, h.scope(r), catalog.Page{}, catalog.NodeParent.Is(n.UUID))
	if err == nil {
		err = children.MeasureRest(r.Ctx)
	}
	if err != nil {
		return nil, err
	}
	uuids := rest.AnyList(children.Keys())
	link := model.Object{"href": r.BaseURL() + "/v1/nodes?parent_node=" + n.UUID, "rel": "children"}
	return model.Object{"children": uuids, "links": link}, nil
}

func (h *Handlers) listShards(r *rest.Request) (any, error) {
	shards, err := h.scope(r).Shards(r.Ctx)
	counts := make([]any, len(shards))
	for i, shard := range shards {
		name := "None" // Ironic's word for the nodes that have no shard
		if shard.Name != nil {
			name = *shard.Name
		}
		counts[i] = model.Object{"name": name, "count": shard.Nodes}
	}
	return model.Object{"shards": counts}, err
}
