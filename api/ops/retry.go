package ops

import (
	"net/http"

	"unironic/api/rest"
	"unironic/internal/access"
)

// retryRoute repeats steps whose arguments no answer shows, so that no client could send them again.
func (h *Handlers) retryRoute() rest.Route {
	return rest.Route{
		Method: http.MethodPost, Pattern: "/unironic/nodes/{node}/retry", Rule: access.Provision,
		Status: http.StatusAccepted, Handle: h.retry,
	}
}

func (h *Handlers) retry(r *rest.Request) (any, error) {
	node, err := h.permittedNode(r)
	if err != nil {
		return nil, err
	}
	return nil, h.intake.Retry(r.Ctx, node, r.Caller())
}
