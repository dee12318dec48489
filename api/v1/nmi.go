package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/conductor/steps"
	"unironic/internal/access"
)

func (h *Handlers) nmiRoutes() []rest.Route {
	return []rest.Route{{
		Method: http.MethodPut, Pattern: "/v1/nodes/{node}/management/inject_nmi", Rule: access.Manage,
		Status: http.StatusNoContent, Since: 29,
		Handle: h.onNode(func(r *rest.Request, n *node) (any, error) {
			return h.intake.AskBMC(r.Ctx, n.ID, steps.RequestInjectNMI, nil, r.Caller())
		}),
	}}
}
