package api

import "net/http"

// indicatorRoutes answer as for a management interface that has no indicators.
func indicatorRoutes() []route {
	const path = "/v1/nodes/{node}/management/indicators"
	refuse := onNode(func(_ *call, n *node) (any, error) { return nil, unsupported(n, "management", "indicators") })
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, handle: refuse},
		{method: http.MethodGet, pattern: path + "/{indicator}", status: http.StatusOK, handle: refuse},
		{
			method: http.MethodPut, pattern: path + "/{indicator}", status: http.StatusNoContent, handle: refuse,
			takes: members{"state": label}, needs: []string{"state"},
		},
	}
}
