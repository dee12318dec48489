package v1

import (
	"net/http"

	"unironic/api/auth"
	"unironic/api/rest"
	"unironic/conductor/steps"
)

func (h *Handlers) nmiRoutes() []rest.Route {
	return []rest.Route{{
		Method: http.MethodPut, Pattern: "/v1/nodes/{node}/management/inject_nmi", Rule: auth.Write,
		Status: http.StatusNoContent, Since: 29,
		Handle: h.onNode(func(r *rest.Request, n *node) (any, error) {
			return h.intake.AskBMC(r.Ctx, n.ID, steps.RequestInjectNMI, nil, r.Caller())
		}),
	}}
}
