package api

import "net/http"

// nmiRoutes answer as for a management interface that cannot inject an NMI.
func nmiRoutes() []route {
	return []route{{
		method: http.MethodPut, pattern: "/v1/nodes/{node}/management/inject_nmi", status: http.StatusNoContent, since: 29,
		handle: onNode(func(_ *call, n *node) (any, error) { return nil, unsupported(n, "management", "injecting an NMI") }),
	}}
}
