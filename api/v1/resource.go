package v1

import (
	"cmp"
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

// resource is a kind of item that clients can list and show, and perhaps create, patch and delete.
type resource[T any] struct {
	list[T]
	kind   catalog.Kind[T]
	access accessRules
	// named items may be asked for by name.
	named bool
	// narrow may be nil.
	narrow narrower[T]

	// rules is nil for a resource that has no routes to write it, or its own.
	rules *intake.Resource[T]
	// nodeUUID is set if each item belongs to a node.
	nodeUUID func(*T) string
	// owner is set if each item may belong to a project.
	owner func(*T) *string
	// checkNew and checkPatch, if set, refuse what the request's version or its caller does not allow beyond its fields.
	checkNew   func(*rest.Request, *T) error
	checkPatch func(*rest.Request, rest.Patch) error
}

// accessRules are those of a resource's routes. The catalog narrows what the rule for reading lets a caller ask for.
type accessRules struct {
	read, create, update, delete *access.Rule
}

var (
	ofSystem  = accessRules{access.ReadSystem, access.WriteSystem, access.WriteSystem, access.WriteSystem}
	ofPorts   = accessRules{access.Browse, access.AddPorts, access.Manage, access.AddPorts}
	ofVolumes = accessRules{access.Browse, access.AddVolumes, access.Provision, access.AddVolumes}
)

// bind makes a route's handler of one that needs the Handlers.
func (h *Handlers) bind(handle func(*Handlers, *rest.Request) (any, error)) rest.Handler {
	return func(r *rest.Request) (any, error) { return handle(h, r) }
}

// listRoute serves the list under a parent, such as "" or "nodes/{node}/".
func (res *resource[T]) listRoute(h *Handlers, parent string) rest.Route {
	args := res.Args()
	args["fields"] = rest.CommaList
	if res.Short != nil {
		args["detail"] = rest.LooseBool
	}
	return rest.Route{
		Method: http.MethodGet, Pattern: "/v1/" + parent + res.Path, Rule: res.access.read,
		Status: http.StatusOK, Args: args,
		Handle: func(r *rest.Request) (any, error) { return res.Serve(r, res.source(h)) },
	}
}

// listRoutes is listRoute and its /detail form.
func (res *resource[T]) listRoutes(h *Handlers, parent string) []rest.Route {
	path := res.Path + "/detail"
	return []rest.Route{res.listRoute(h, parent), {
		Method: http.MethodGet, Pattern: "/v1/" + parent + path, Rule: res.access.read,
		Status: http.StatusOK, Args: res.Args(),
		Handle: func(r *rest.Request) (any, error) { return res.ServePage(r, res.source(h), path, nil) },
	}}
}

func (res *resource[T]) showRoute(h *Handlers) rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: "/v1/" + res.Path + "/{id}", Rule: res.access.read,
		Status: http.StatusOK, Args: rest.FieldsArgument, Handle: h.bind(res.show),
	}
}

func (res *resource[T]) createRoute(h *Handlers) rest.Route {
	return rest.Route{
		Method: http.MethodPost, Pattern: "/v1/" + res.Path, Rule: res.access.create,
		Status: http.StatusCreated, Document: true, Handle: h.bind(res.create),
	}
}

func (res *resource[T]) patchRoute(h *Handlers) rest.Route {
	return rest.Route{
		Method: http.MethodPatch, Pattern: "/v1/" + res.Path + "/{id}", Rule: res.access.update,
		Status: http.StatusOK, Document: true, Handle: h.bind(res.patch),
	}
}

func (res *resource[T]) deleteRoute(h *Handlers) rest.Route {
	return rest.Route{
		Method: http.MethodDelete, Pattern: "/v1/" + res.Path + "/{id}", Rule: res.access.delete,
		Status: http.StatusNoContent, Handle: h.bind(res.delete),
	}
}

// itemRoutes are all but the lists.
func (res *resource[T]) itemRoutes(h *Handlers) []rest.Route {
	return []rest.Route{res.createRoute(h), res.showRoute(h), res.patchRoute(h), res.deleteRoute(h)}
}

func (res *resource[T]) source(h *Handlers) rest.Source[T, catalog.Filter[T]] {
	return func(r *rest.Request, page rest.Page, filters []catalog.Filter[T]) (rest.Cursor[T], error) {
		if res.narrow != nil {
			more, err := res.narrow(h, r)
			if err != nil {
				return nil, err
			}
			filters = append(filters, more...)
		}
		return res.kind.Open(r.Ctx, h.scope(r), PageOf(page), filters...)
	}
}

// find returns the item with an identifier.
func (res *resource[T]) find(h *Handlers, r *rest.Request, ident string) (*T, error) {
	if !res.named {
		if _, err := rest.UUID("The identifier", ident); err != nil {
			return nil, err
		}
	}
	return findIn(h, r, res.kind, ident)
}

// permitted is find for a caller who meets the route's rule on the item's node or owner.
func (res *resource[T]) permitted(h *Handlers, r *rest.Request) (*T, error) {
	item, err := res.find(h, r, r.Param("id"))
	switch {
	case err != nil:
		return nil, err
	case res.owner != nil:
		return item, r.Permit(access.HoldersOf(res.owner(item), nil))
	case res.nodeUUID != nil && !r.Rights.MayEverywhere(r.Route.Rule):
		_, err = h.permittedNode(r, res.nodeUUID(item))
	}
	return item, err
}

// nodeOfNewPart answers a project as Ironic does: with 403, whether the node is another's or nobody's.
func (h *Handlers) nodeOfNewPart(r *rest.Request, ident string) (*node, error) {
	n, err := h.permittedNode(r, ident)
	if model.Refused(err, model.NotFound) {
		return nil, cmp.Or(r.Permit(access.Holders{}), namedInBody(err))
	}
	return n, err
}

func (res *resource[T]) show(h *Handlers, r *rest.Request) (any, error) {
	item, err := res.find(h, r, r.Param("id"))
	if err != nil {
		return nil, err
	}
	return res.RenderRequested(r, item)
}

func (res *resource[T]) create(h *Handlers, r *rest.Request) (any, error) {
	item, err := res.ReadNew(r, r.Body)
	if err != nil {
		return nil, err
	}
	creation := intake.Creation{Given: intake.Fields{}}
	for name, value := range r.Body.(model.Object) {
		creation.Given[name] = value != nil
	}
	if res.nodeUUID != nil {
		if creation.Node, err = h.nodeOfNewPart(r, res.nodeUUID(item)); err != nil {
			return nil, err
		}
	}
	if res.checkNew != nil {
		if err := res.checkNew(r, item); err != nil {
			return nil, err
		}
	}
	if err := res.rules.Create(r.Ctx, h.intake, item, creation, r.Caller()); err != nil {
		return nil, err
	}
	return res.created(r, item), nil
}

// created is the answer to a creation.
func (res *resource[T]) created(r *rest.Request, item *T) rest.RawJSON {
	r.Locate(res.Path + "/" + res.Field("uuid").Value.Get(r, item).(string))
	return res.Render(r, item)
}

func (res *resource[T]) patch(h *Handlers, r *rest.Request) (any, error) {
	operations, err := res.ReadPatch(r)
	if err == nil && res.checkPatch != nil {
		err = res.checkPatch(r, operations)
	}
	if err != nil {
		return nil, err
	}
	item, err := res.permitted(h, r)
	if err != nil {
		return nil, err
	}
	// Ironic ignores the removal of an item's node.
	operations = slices.DeleteFunc(operations, func(o rest.PatchOperation) bool {
		return o.Op == "remove" && o.Path[0] == "node_uuid"
	})
	patch := intake.Patch[T]{
		Apply: func(locked *T) (intake.Fields, error) { return res.Apply(r, locked, operations) },
		Named: operations.Fields(), AllowInspecting: r.Version < inspectWaitSince, AllowOwnNetwork: r.Version < 102,
	}
	if patch.NewNode, err = h.resolveNewNode(r, operations); err != nil {
		return nil, err
	}
	if err := res.rules.Patch(r.Ctx, h.intake, item, patch, r.Caller()); err != nil {
		return nil, err
	}
	return res.Render(r, item), nil
}

// resolveNewNode returns the node that a patch gives an item to, if any, and puts its UUID in the patch.
func (h *Handlers) resolveNewNode(r *rest.Request, operations rest.Patch) (n *node, err error) {
	for _, operation := range operations.Setting("node_uuid") {
		if _, err := rest.UUIDOrName("node_uuid", operation.Value); err != nil {
			return nil, err
		}
		if n, err = h.permittedNode(r, operation.Value.(string)); err != nil {
			return nil, namedInBody(err)
		}
		operation.Value = n.UUID
	}
	return n, nil
}

func (res *resource[T]) delete(h *Handlers, r *rest.Request) (any, error) {
	item, err := res.permitted(h, r)
	if err != nil {
		return nil, err
	}
	return nil, res.rules.Delete(r.Ctx, h.intake, item, r.Caller())
}
