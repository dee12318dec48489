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
	id, err := h.permittedNodeID(r, r.Param("node"), nodePatchRules(operations)...)
	if err != nil {
		return nil, err
	}
	removeInstance := rest.Patch{{Op: "remove", Path: []string{"instance_uuid"}}}
	return h.intake.PatchNode(r.Ctx, id, intake.NodePatch{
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
	}, r.Caller())
}

// permittedNodeID is permittedNode for a handler that reads the node under its lock. Only a name needs it read before.
func (h *Handlers) permittedNodeID(r *rest.Request, ident string, others ...*access.Rule) (int64, error) {
	uuid, isUUID := rest.ParseUUID(ident)
	if !isUUID {
		n, err := h.permittedNode(r, ident, others...)
		if err != nil {
			return 0, err
		}
		return n.ID, nil
	}
	found, err := h.scope(r).NodeRef(r.Ctx, catalog.ByUUID(uuid))
	if err != nil {
		return 0, err
	}
	return found.ID, r.Permit(found.Holders, others...)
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
