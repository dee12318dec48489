package v1

import (
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

type allocation = model.Allocation

var AllocationForm = rest.Form[allocation]{Fields: withRecord("allocations", []rest.Field[allocation]{
	{Name: "name", Set: rest.OnWrite, Value: rest.Optional(rest.OptionalName, func(a *allocation) **string { return &a.Name })},
	{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(a *allocation) *model.Object { return &a.Extra })},
	{Name: "resource_class", Set: rest.OnCreate, Value: rest.Optional(resourceClass, func(a *allocation) **string { return &a.ResourceClass })},
	{Name: "traits", Set: rest.OnCreate, Value: rest.Items(rest.ListOf(0, TraitName), func(a *allocation) *[]string { return &a.Traits })},
	{Name: "candidate_nodes", Set: rest.OnCreate, Value: rest.Items(rest.ListOf(0, rest.UUIDOrName), func(a *allocation) *[]string { return &a.CandidateNodes })},
	{Name: "owner", Since: 60, Set: rest.OnCreate, Value: rest.Optional(rest.ShortText, func(a *allocation) **string { return &a.Owner })},
	{Name: "node_uuid", Value: rest.Optional(nil, func(a *allocation) **string { return &a.NodeUUID })},
	{Name: "state", Value: rest.Plain(nil, func(a *allocation) *string { return &a.State })},
	{Name: "last_error", Value: rest.Blankable(nil, func(a *allocation) *string { return &a.LastError })},
})}

var allocations = resource[allocation]{
	list: list[allocation]{
		Form: &AllocationForm, Path: "allocations",
		Filters: []filter[allocation]{
			{Name: "node", Shape: rest.UUIDOrName},
			{Name: "resource_class", Shape: rest.AnyText, Where: by(catalog.AllocationResourceClass.Is)},
			{Name: "state", Shape: rest.AnyText, Where: by(catalog.AllocationState.Is)},
			{Name: "owner", Since: 60, Shape: rest.AnyText, Where: by(catalog.AllocationOwner.Is)},
		},
	},
	kind: catalog.Allocations, named: true, rules: intake.Allocations,
	access: accessRules{access.Browse, access.CreateAllocation, access.WriteAllocation, access.WriteAllocation},
	owner:  func(a *allocation) *string { return a.Owner },
	narrow: func(h *Handlers, r *rest.Request) ([]catalog.Filter[allocation], error) {
		if err := requireOwnProject(r, "owner"); err != nil {
			return nil, err
		}
		filters, err := ofNode(catalog.AllocationNode, "node")(h, r)
		return filters, namedInBody(err)
	},
}

func (h *Handlers) allocationRoutes() []rest.Route {
	create, remove := allocations.createRoute(h), allocations.deleteRoute(h)
	create.Handle, remove.Handle = h.createAllocation, h.deleteAllocation
	const underNode = "/v1/nodes/{node}/allocation"
	return slices.Concat(
		rest.SinceOrNotAllowed(52, allocations.listRoute(h, ""), allocations.showRoute(h), create, remove),
		rest.SinceOrNotAllowed(57, allocations.patchRoute(h)),
		rest.Since(52,
			rest.Route{
				Method: http.MethodGet, Pattern: underNode, Rule: access.Browse,
				Status: http.StatusOK, Args: rest.FieldsArgument, Handle: h.showNodeAllocation,
			},
			rest.Route{
				Method: http.MethodDelete, Pattern: underNode, Rule: access.WriteAllocation,
				Status: http.StatusNoContent, Handle: h.deleteNodeAllocation,
			}))
}

// createAllocation settles an allocation before it answers. Finding no node is the allocation's
// error, and not the request's.
func (h *Handlers) createAllocation(r *rest.Request) (any, error) {
	backfill, err := h.takeBackfillNode(r)
	if err != nil {
		return nil, err
	}
	a, err := AllocationForm.ReadNew(r, r.Body)
	if err != nil {
		return nil, err
	}
	if a.Owner, err = r.OwnerOfNew(a.Owner, model.Forbidden); err != nil {
		return nil, err
	}
	if backfill != nil {
		err = h.intake.Backfill(r.Ctx, a, backfill, r.Caller())
	} else {
		err = h.intake.Allocate(r.Ctx, a, r.Caller())
		// Clients expect to be shown the request as it was accepted, and to ask for the outcome.
		a.State, a.NodeUUID, a.LastError = "allocating", nil, ""
	}
	if err != nil {
		return nil, err
	}
	return allocations.created(r, a), nil
}

// takeBackfillNode removes "node" from the body, and returns the deployed node that it names.
func (h *Handlers) takeBackfillNode(r *rest.Request) (*node, error) {
	body, _ := r.Body.(model.Object)
	ident, given := body["node"]
	delete(body, "node")
	if given && r.Version < 58 {
		return nil, rest.TooEarly(http.StatusBadRequest, "The field node", 58)
	}
	if ident == nil || ident == "" {
		return nil, nil
	}
	if _, err := rest.UUIDOrName("node", ident); err != nil {
		return nil, err
	}
	n, err := h.findNode(r, ident.(string))
	return n, namedInBody(err)
}

func (h *Handlers) allocationOf(r *rest.Request, n *node) (*allocation, error) {
	if n.AllocationUUID == nil {
		return nil, rest.NotFound("Node %s has no allocation.", n.Label())
	}
	return catalog.Allocations.Find(r.Ctx, h.scope(r), catalog.ByUUID(*n.AllocationUUID))
}

func (h *Handlers) showNodeAllocation(r *rest.Request) (any, error) {
	n, err := h.findNode(r, r.Param("node"))
	if err != nil && r.Rights.System != 0 {
		return nil, namedInBody(err) // Ironic answers 400 here, though the path names the node.
	} else if err != nil {
		return nil, err
	}
	a, err := h.allocationOf(r, n)
	if err != nil {
		return nil, err
	}
	return allocations.RenderRequested(r, a)
}

func (h *Handlers) deleteNodeAllocation(r *rest.Request) (any, error) {
	n, err := h.findNode(r, r.Param("node"))
	if err != nil {
		return nil, err
	}
	a, err := h.allocationOf(r, n)
	if err == nil {
		err = r.Permit(access.HoldersOf(a.Owner, nil))
	}
	if err != nil {
		return nil, err
	}
	return nil, h.intake.Deallocate(r.Ctx, a, r.Caller())
}

func (h *Handlers) deleteAllocation(r *rest.Request) (any, error) {
	a, err := allocations.permitted(h, r)
	if err != nil {
		return nil, err
	}
	return nil, h.intake.Deallocate(r.Ctx, a, r.Caller())
}
