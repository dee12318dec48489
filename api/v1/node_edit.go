package v1

import (
	"reflect"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) createNode(r *rest.Request) (any, error) {
	n, err := NodeForm.ReadNew(r, r.Body)
	if err != nil {
		return nil, err
	}
	n.State = model.Enroll
	if r.Version < 11 {
		n.State = model.Available
	}
	if err := checkNodeName(r, n.Name); err != nil {
		return nil, err
	}
	if n.Owner, err = r.OwnerOfNew(n.Owner, model.Invalid); err != nil {
		return nil, err
	}
	if err := h.intake.CreateNode(r.Ctx, n, r.Caller()); err != nil {
		return nil, err
	}
	r.Locate("nodes/" + n.UUID)
	h.loadConductors(r)
	return NodeForm.Render(r, n), nil
}

func (h *Handlers) patchNode(r *rest.Request) (any, error) {
	if r.Args.Has("reset_interfaces") {
		if err := r.RequireVersion(45, "The parameter reset_interfaces"); err != nil {
			return nil, err
		}
	}
	operations, err := NodeForm.ReadPatch(r)
	if err != nil {
		return nil, err
	}
	if r.Args.Flag("reset_interfaces") && operations.Setting("driver") == nil {
		return nil, rest.Invalid("reset_interfaces can only be used when changing the node's driver.")
	}
	setsNothing := func(o *rest.PatchOperation) bool { return model.IsEmpty(o.Value) }
	for _, name := range []string{"name", "parent_node", "network_data"} {
		if slices.ContainsFunc(operations.Setting(name), setsNothing) {
			return nil, rest.Invalid("%s cannot be set to nothing. Remove it instead.", name)
		}
	}
	patch := h.patchFields
	if named := operations.Fields(); len(named) == 1 && named["maintenance"] {
		patch = h.patchMaintenance
	}
	n, err := patch(r, operations)
	if err != nil {
		return nil, err
	}
	h.loadConductors(r)
	return NodeForm.Render(r, n), nil
}

func (h *Handlers) patchMaintenance(r *rest.Request, operations rest.Patch) (*node, error) {
	n, err := h.permittedNode(r, r.Param("node"), nodePatchRules(operations)...)
	if err != nil {
		return nil, err
	}
	apply := func(n *node) (intake.Fields, error) { return applyNodePatch(r, n, operations) }
	return h.intake.PatchMaintenance(r.Ctx, n, apply, r.Caller())
}

func (h *Handlers) patchFields(r *rest.Request, operations rest.Patch) (*node, error) {
	uuid, isUUID := rest.ParseUUID(r.Param("node"))
	if !isUUID {
		named, err := h.findNodeAs(r, catalog.BareNodes, r.Param("node"))
		if err != nil {
			return nil, err
		}
		uuid = named.UUID
	}
	permit := func(holders access.Holders) (model.Caller, error) {
		err := r.Permit(holders, nodePatchRules(operations)...)
		return r.Caller(), err
	}
	removeInstance := rest.Patch{{Op: "remove", Path: []string{"instance_uuid"}}}
	return h.intake.PatchNode(r.Ctx, h.scope(r), uuid, intake.NodePatch{
		Apply: func(n *node) (intake.Fields, error) {
			r.KnowSecrets(new(*n).Secrets) // The patch replaces the node's objects, and leaves the copy's alone.
			return applyNodePatch(r, n, operations)
		},
		OnlyRemovesInstance: reflect.DeepEqual(operations, removeInstance),
		ResetInterfaces:     r.Args.Flag("reset_interfaces"),
		SetsImageType: slices.ContainsFunc(operations, func(operation rest.PatchOperation) bool {
			return slices.Equal(operation.Path, []string{"instance_info", "image_type"})
		}),
		AllowInspecting: r.Version < inspectWaitSince,
	}, permit)
}

// applyNodePatch also refuses the results that the request's version does not allow.
func applyNodePatch(r *rest.Request, n *node, operations rest.Patch) (intake.Fields, error) {
	changed, err := NodeForm.Apply(r, n, operations)
	if err == nil && changed["name"] {
		err = checkNodeName(r, n.Name)
	}
	if err == nil && changed["chassis_uuid"] && n.ChassisUUID == nil {
		err = r.RequireVersion(25, "Removing chassis_uuid")
	}
	return changed, err
}
