package api

import (
	"net/http"

	"unironic/db/model"
)

// vendorRoutes answer as for a vendor interface with no methods.
func vendorRoutes() []route {
	const ofNode, ofDriver = "/v1/nodes/{node}/vendor_passthru", "/v1/drivers/{driver}/vendor_passthru"
	routes := []route{
		{method: http.MethodGet, pattern: ofNode + "/methods", status: http.StatusOK, handle: onNode(listVendorMethods[node])},
		{method: http.MethodGet, pattern: ofDriver + "/methods", status: http.StatusOK, handle: onDriver(listVendorMethods[driver])},
	}
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		for pattern, handle := range map[string]func(*call) (any, error){
			ofNode: onNode(callVendorMethod[node]), ofDriver: onDriver(callVendorMethod[driver]),
		} {
			routes = append(routes, route{
				method: method, pattern: pattern, status: http.StatusOK, document: true, acts: true,
				takes: members{"method": label}, needs: []string{"method"}, handle: handle,
			})
		}
	}
	return routes
}

func listVendorMethods[T any](*call, *T) (any, error) { return model.Object{}, nil }

func callVendorMethod[T any](c *call, _ *T) (any, error) {
	return nil, invalid("No handler for method %q: the vendor interface has no methods.", c.args.text("method"))
}
