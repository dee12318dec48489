package api

import (
	"net/http"

	"unironic/conductor/steps"
	"unironic/db/model"
)

// redfishMethods are the methods of a node's Redfish vendor interface. Drivers have none.
var redfishMethods = map[string]struct{ http, description string }{
	steps.CallSubscribe:     {http.MethodPost, "Subscribe a Destination to the BMC's events. Optional: Context, Protocol, EventTypes, HttpHeaders."},
	steps.CallUnsubscribe:   {http.MethodDelete, "End the subscription with this id."},
	steps.CallSubscription:  {http.MethodGet, "Show the subscription with this id."},
	steps.CallSubscriptions: {http.MethodGet, "List the BMC's subscriptions."},
}

func vendorRoutes() []route {
	const ofNode, ofDriver = "/v1/nodes/{node}/vendor_passthru", "/v1/drivers/{driver}/vendor_passthru"
	routes := []route{
		{method: http.MethodGet, pattern: ofNode + "/methods", status: http.StatusOK, handle: onNode(listNodeMethods)},
		{method: http.MethodGet, pattern: ofDriver + "/methods", status: http.StatusOK, handle: onDriver(listDriverMethods)},
	}
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		for pattern, handle := range map[string]func(*call) (any, error){
			ofNode: onNode(callNodeMethod), ofDriver: onDriver(callDriverMethod),
		} {
			routes = append(routes, route{
				method: method, pattern: pattern, status: http.StatusOK, document: true, acts: true,
				takes: members{"method": label, "id": label}, needs: []string{"method"}, handle: handle,
			})
		}
	}
	return routes
}

func listDriverMethods(*call, *driver) (any, error) { return model.Object{}, nil }

func callDriverMethod(c *call, _ *driver) (any, error) {
	return nil, invalid("No handler for method %q: drivers have no methods of their own.", c.args.text("method"))
}

func listNodeMethods(_ *call, n *node) (any, error) {
	listed := model.Object{}
	if steps.RequireRedfish(n, "vendor", "methods") != nil {
		return listed, nil //nolint:nilerr // another interface simply has none
	}
	for name, method := range redfishMethods {
		listed[name] = model.Object{
			"http_methods": []any{method.http}, "description": method.description, "async": false, "attach": false, "require_exclusive_lock": true,
		}
	}
	return listed, nil
}

func callNodeMethod(c *call, n *node) (any, error) {
	name := c.args.text("method")
	method, known := redfishMethods[name]
	if !known {
		return nil, invalid("No handler for method %q.", name)
	}
	if method.http != c.request.Method {
		return nil, invalid("The method %s does not support %s, only %s.", name, c.request.Method, method.http)
	}
	body, _ := c.body.(model.Object)
	args := model.CloneObject(body)
	if c.args.has("id") {
		args["id"] = c.args.text("id")
	}
	result, err := c.intake.Ask(c.ctx, n.ID, name, args, c.actor())
	if result == nil {
		result = rawJSON("null")
	}
	return result, err
}
