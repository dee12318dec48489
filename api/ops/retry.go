package ops

import (
	"net/http"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/db/catalog"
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
	key, err := v1.KeyOf(r.Param("node"))
	if err != nil {
		return nil, err
	}
	node, err := catalog.Nodes.Find(r.Ctx, h.scope(r), key)
	if err != nil {
		return nil, err
	}
	if err := r.Permit(node.Holders()); err != nil {
		return nil, err
	}
	return nil, h.intake.Retry(r.Ctx, node, r.Caller())
}
