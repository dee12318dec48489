package api

import (
	"net/http"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

var nodes = collection[node]{
	form: nodeForm, view: db.Nodes, path: "nodes", named: true, detailSince: 43,
	short: []string{"instance_uuid", "maintenance", "power_state", "provision_state", "uuid", "name"},
	filters: []filter{
		{name: "chassis_uuid", shape: uuidText},
		{name: "instance_uuid", shape: uuidText, where: equals("instance_uuid")},
		{name: "associated", shape: looseBool, where: isSet("instance_uuid"), carried: true},
		{name: "maintenance", shape: looseBool, where: equals("maintenance"), carried: true},
		{name: "retired", shape: looseBool, where: equals("retired"), carried: true},
		{name: "description_contains", shape: textOf(0, 4096), where: containedIn("description")},
		{name: "project", shape: anyText, where: ofProject},
		{name: "provision_state", since: 9, shape: anyText, where: equalsOneOf("provision_state", lifecycle.States()...)},
		{name: "driver", since: 16, shape: anyText, where: equals("driver")},
		{name: "resource_class", since: 21, shape: anyText, where: equals("resource_class")},
		{name: "fault", since: 42, shape: anyText, where: equalsOneOf("fault",
			model.PowerFailure, model.CleanFailure, model.RescueAbortFailure, model.ServiceFailure)},
		{name: "conductor_group", since: 46, shape: anyText, where: equals("conductor_group")},
		{name: "conductor", since: 49, shape: anyText, where: ofConductor},
		{name: "owner", since: 50, shape: anyText, where: equals("owner")},
		{name: "lessee", since: 65, shape: anyText, where: equals("lessee")},
		{name: "shard", since: 82, shape: commaList, where: func(_ *call, shards any) (db.Condition, error) {
			return db.OneOf("shard", listOfType[string](shards)), nil
		}},
		{name: "sharded", since: 82, shape: looseBool, where: isSet("shard")},
		{name: "include_children", since: 83, shape: looseBool},
		{name: "parent_node", since: 83, shape: anyText},
		{name: "instance_name", since: 104, shape: anyText, where: equals("instance_name")},
	},
	narrow: narrowNodes,
}

func nodeRoutes() []route {
	return slices.Concat(nodes.listRoutes(""), nodes.listRoutes("chassis/{chassis}/"), []route{
		{method: http.MethodPost, pattern: "/v1/nodes", status: http.StatusCreated, document: true, handle: createNode},
		{method: http.MethodGet, pattern: "/v1/nodes/{node}", status: http.StatusOK, takes: fieldsArgument, handle: onNode(nodes.renderRequested)},
		{
			method: http.MethodPatch, pattern: "/v1/nodes/{node}", status: http.StatusOK, document: true,
			takes: members{"reset_interfaces": looseBool}, handle: patchNode,
		},
		{method: http.MethodDelete, pattern: "/v1/nodes/{node}", status: http.StatusNoContent, handle: onNode(deleteNode)},
		{method: http.MethodGet, pattern: "/v1/nodes/{node}/children", status: http.StatusOK, since: 83, handle: onNode(listChildren)},
		{method: http.MethodGet, pattern: "/v1/shards", status: http.StatusOK, since: 82, handle: listShards},
	})
}

// findNode returns the node with a UUID or, if the version has names, a name.
func (c *call) findNode(from db.Reader, ident string) (*node, error) {
	column, _, err := identColumn(ident)
	switch {
	case err != nil:
		return nil, err
	case column == "name" && c.version < 5:
		return nil, missing("Node %s could not be found: names need API version 1.5 or later, named in the %s header.", ident, versionHeader)
	case column == "name" && c.version < 10 && !hostNamePattern.MatchString(ident):
		return nil, tooEarly(http.StatusBadRequest, "A name that is not a host name", 10)
	}
	return findIn(c, db.Nodes, from, ident)
}

// checkNodeArgument refuses a name as the argument "node" in a version that has no names.
func (c *call) checkNodeArgument() error {
	if _, isUUID := parseUUID(c.args.text("node")); c.args.has("node") && !isUUID {
		return c.needs(5, "A node's name")
	}
	return nil
}

// onNode makes a handler that is given the node in the path.
func onNode(handle func(*call, *node) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		n, err := c.findNode(c.store, c.param("node"))
		if err != nil {
			return nil, err
		}
		return handle(c, n)
	}
}

// editNode changes a node that is not busy.
func (c *call) editNode(n *node, edit func(*node) error) error {
	_, err := c.intake.EditNode(c.ctx, n.ID, c.actor(), func(_ *db.Tx, locked *node) error { return edit(locked) })
	return err
}

func deleteNode(c *call, n *node) (any, error) {
	return nil, c.intake.DeleteNode(c.ctx, n.ID, c.actor())
}

func isSet(column string) func(*call, any) (db.Condition, error) {
	return func(_ *call, set any) (db.Condition, error) { return db.IsSet(column, set.(bool)), nil }
}

// equalsOneOf checks the value late, since a version too old for the filter is refused first.
func equalsOneOf[V ~string](column string, choices ...V) func(*call, any) (db.Condition, error) {
	return func(_ *call, value any) (db.Condition, error) {
		_, err := oneOf(choices...)(column, value)
		return db.Equal(column, value), err
	}
}

func ofProject(_ *call, project any) (db.Condition, error) {
	return db.Either(db.Equal("owner", project), db.Equal("lessee", project)), nil
}

func ofConductor(c *call, name any) (db.Condition, error) {
	serving, err := c.store.ServingConductors(c.ctx)
	groups := []string{}
	for group, conductor := range serving {
		if conductor == name {
			groups = append(groups, group)
		}
	}
	return db.OneOf("conductor_group", groups), err
}

func narrowNodes(c *call) ([]db.Condition, error) {
	var conditions []db.Condition
	for _, ident := range []string{c.param("chassis"), c.args.text("chassis_uuid")} {
		if ident != "" {
			found, err := chassis.find(c, c.store, ident)
			if err != nil {
				return nil, err
			}
			conditions = append(conditions, db.Equal("chassis_uuid", found.UUID))
		}
	}
	switch parent, isUUID := parseUUID(c.args.text("parent_node")); {
	case c.args.flag("include_children"):
	case !c.args.has("parent_node"):
		conditions = append(conditions, db.IsSet("parent_node", false))
	case isUUID:
		conditions = append(conditions, db.Equal("parent_node", parent))
	default: // Ironic compares it with UUIDs, and so finds nothing
		conditions = append(conditions, db.IsSet("uuid", false))
	}
	return conditions, nil
}

func listChildren(c *call, n *node) (any, error) {
	children, err := db.Nodes.List(c.ctx, c.store, db.Page{}, db.Equal("parent_node", n.UUID))
	uuids := make([]any, len(children))
	for i, child := range children {
		uuids[i] = child.UUID
	}
	link := model.Object{"href": c.baseURL() + "/v1/nodes?parent_node=" + n.UUID, "rel": "children"}
	return model.Object{"children": uuids, "links": link}, err
}

func listShards(c *call) (any, error) {
	shards, err := c.store.Shards(c.ctx)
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
