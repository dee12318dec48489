package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

// vifRoutes answer as Ironic does for noop, the only network interface: it accepts a VIF and
// attaches nothing.
func (h *Handlers) vifRoutes() []rest.Route {
	const path = "/v1/nodes/{node}/vifs"
	return rest.Since(28,
		rest.Route{
			Method: http.MethodGet, Pattern: path, Rule: access.ReadNode,
			Status: http.StatusOK,
			Handle: h.onNode(func(*rest.Request, *node) (any, error) { return model.Object{"vifs": []any{}}, nil }),
		},
		rest.Route{
			Method: http.MethodPost, Pattern: path, Rule: access.Provision,
			Status: http.StatusNoContent, Document: true, Handle: h.onNode(h.attachVIF),
		},
		rest.Route{
			Method: http.MethodDelete, Pattern: path + "/{id}", Rule: access.Provision,
			Status: http.StatusNoContent, Handle: h.onNode(h.detachVIF),
		})
}

func (h *Handlers) attachVIF(r *rest.Request, n *node) (any, error) {
	if _, err := rest.ObjectWith(rest.Members{"id": rest.UUIDOrName}, "id")("vif", r.Body); err != nil {
		return nil, err
	}
	if vif := rest.Values(r.Body.(model.Object)); r.Version >= 67 && vif.Has("port_uuid") && vif.Has("portgroup_uuid") {
		return nil, rest.Invalid("Give either port_uuid or portgroup_uuid, not both.")
	}
	return nil, h.intake.RequireIdle(r.Ctx, n.ID, r.Caller())
}

func (h *Handlers) detachVIF(r *rest.Request, n *node) (any, error) {
	if _, err := rest.UUIDOrName("The VIF's id", r.Param("id")); err != nil {
		return nil, err
	}
	return nil, h.intake.RequireIdle(r.Ctx, n.ID, r.Caller())
}
