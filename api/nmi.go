package api

import (
	"net/http"

	"unironic/conductor/steps"
)

func nmiRoutes() []route {
	return []route{{
		method: http.MethodPut, pattern: "/v1/nodes/{node}/management/inject_nmi", status: http.StatusNoContent, since: 29,
		handle: onNode(func(c *call, n *node) (any, error) {
			return c.intake.Ask(c.ctx, n.ID, steps.RequestInjectNMI, nil, c.actor())
		}),
	}}
}
