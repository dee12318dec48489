package api

import (
	"cmp"
	"net/http"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/drivers"
)

// vendorMethod is one method of a node's vendor interface. Drivers have none of their own.
type vendorMethod struct {
	http, description string
	// async methods are answered with 202 and no body.
	async, sharedLock bool
	// needs names an argument that must be given.
	needs string
	run   func(c *call, n *node, args model.Object) (any, error)
}

var eventMethods = map[string]vendorMethod{
	steps.RequestSubscribe: {
		http: http.MethodPost, needs: "Destination", run: askConductor(steps.RequestSubscribe),
		description: "Subscribe a Destination to the BMC's events. Optional: Context, Protocol, EventTypes, HttpHeaders.",
	},
	steps.RequestUnsubscribe:   {http: http.MethodDelete, needs: "id", run: askConductor(steps.RequestUnsubscribe), description: "End the subscription with this id."},
	steps.RequestSubscription:  {http: http.MethodGet, needs: "id", run: askConductor(steps.RequestSubscription), description: "Show the subscription with this id."},
	steps.RequestSubscriptions: {http: http.MethodGet, run: askConductor(steps.RequestSubscriptions), description: "List the BMC's subscriptions."},
	"eject_vmedia": {
		http: http.MethodPost, async: true, run: ejectMedia,
		description: "Empty every virtual drive, or those of one boot_device: cd, dvd, usb or floppy.",
	},
}

var rawMethods = map[string]vendorMethod{
	steps.RequestSendRaw: {
		http: http.MethodPost, async: true, needs: "raw_bytes", run: sendRaw,
		description: `Send the BMC one raw command, given as raw_bytes: "0x06 0x01". A failure goes to the history.`,
	},
	steps.RequestResetBMC: {
		http: http.MethodPost, async: true, run: resetBMC,
		description: "Restart the BMC: cold if warm is false. A failure goes to the history.",
	},
}

// fakeMethods are those of Ironic's fake vendor interface. None has an effect.
var fakeMethods = map[string]vendorMethod{
	"second_method":             {http: http.MethodPost, async: true, needs: "bar", run: doNothing, description: "Take bar, and do nothing."},
	"fourth_method_shared_lock": {http: http.MethodPost, async: true, sharedLock: true, needs: "bar", run: doNothing, description: "Take bar, and do nothing."},
	"log_passthrough":           {http: http.MethodPost, async: true, run: doNothing, description: "Do nothing."},
	"third_method_sync": {
		http: http.MethodPost, needs: "bar", description: `Answer whether bar is "meow".`,
		run: func(_ *call, _ *node, args model.Object) (any, error) { return args["bar"] == "meow", nil },
	},
}

func vendorRoutes() []route {
	const ofNode, ofDriver = "/v1/nodes/{node}/vendor_passthru", "/v1/drivers/{driver}/vendor_passthru"
	routes := []route{
		{method: http.MethodGet, pattern: ofNode + "/methods", status: http.StatusOK, handle: onNode(listNodeMethods)},
		{method: http.MethodGet, pattern: ofDriver + "/methods", status: http.StatusOK, handle: onDriver(listDriverMethods)},
	}
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		add := func(pattern string, handle func(*call) (any, error), takes members, needs ...string) {
			routes = append(routes, route{
				method: method, pattern: pattern, status: http.StatusOK, document: true, acts: true, takes: takes, needs: needs, handle: handle,
			})
		}
		// gophercloud names the method in the query, and python-ironicclient in the path.
		add(ofNode, onNode(callNodeMethod), members{"method": label, "id": label}, "method")
		add(ofNode+"/{method}", onNode(callNodeMethod), members{"id": label})
		add(ofDriver, onDriver(callDriverMethod), members{"method": label}, "method")
		add(ofDriver+"/{method}", onDriver(callDriverMethod), nil)
	}
	return routes
}

func (c *call) vendorMethodName() string {
	return brief(cmp.Or(c.param("method"), c.args.text("method")))
}

func listDriverMethods(*call, *driver) (any, error) { return model.Object{}, nil }

func callDriverMethod(c *call, _ *driver) (any, error) {
	return nil, invalid("No handler for method %q: drivers have no methods of their own.", c.vendorMethodName())
}

func vendorMethods(n *node) map[string]vendorMethod {
	switch {
	case n.Interface("vendor") == fakeInterface:
		return fakeMethods
	case plan.Offers[drivers.Events](n, "vendor"):
		return eventMethods
	case plan.Offers[drivers.RawCommands](n, "vendor"):
		return rawMethods
	default:
		return nil
	}
}

func listNodeMethods(_ *call, n *node) (any, error) {
	listed := model.Object{}
	for name, method := range vendorMethods(n) {
		listed[name] = model.Object{
			"http_methods": []any{method.http}, "description": method.description,
			"async": method.async, "attach": false, "require_exclusive_lock": !method.sharedLock,
		}
	}
	return listed, nil
}

func callNodeMethod(c *call, n *node) (any, error) {
	name := c.vendorMethodName()
	method, known := vendorMethods(n)[name]
	if !known {
		return nil, invalid("No handler for method %q in the vendor interface %s.", name, n.Interface("vendor"))
	}
	if method.http != c.request.Method {
		return nil, invalid("The method %s does not support %s, only %s.", name, c.request.Method, method.http)
	}
	args, isObject := c.body.(model.Object)
	if !isObject {
		return nil, invalid("The request body must be a JSON object.")
	}
	if c.args.has("id") {
		args["id"] = c.args.text("id")
	}
	if method.needs != "" && model.IsEmpty(args[method.needs]) {
		return nil, invalid("The method %s needs the argument %s.", name, method.needs)
	}
	result, err := method.run(c, n, args)
	if method.async {
		c.status = http.StatusAccepted
	} else if result == nil {
		result = rawJSON("null")
	}
	return result, err
}

func askConductor(name string) func(*call, *node, model.Object) (any, error) {
	return func(c *call, n *node, args model.Object) (any, error) {
		return c.intake.Ask(c.ctx, n.ID, name, args, c.actor())
	}
}

func sendRaw(c *call, n *node, args model.Object) (any, error) {
	if err := steps.CheckRawBytes(n, args); err != nil {
		return nil, err
	}
	return nil, askOnce(c, n, steps.RequestSendRaw, model.Object{"raw_bytes": args["raw_bytes"]})
}

func resetBMC(c *call, n *node, args model.Object) (any, error) {
	warm, isBool := model.ParseBool(args["warm"])
	if !isBool && !model.IsEmpty(args["warm"]) {
		return nil, invalid("The argument warm must be true or false.")
	}
	return nil, askOnce(c, n, steps.RequestResetBMC, model.Object{"warm": warm || !isBool})
}

// askOnce is for a call that must not run twice. Clients repeat a request that is answered with 503.
func askOnce(c *call, n *node, name string, args model.Object) error {
	_, err := c.intake.Ask(c.ctx, n.ID, name, args, c.actor())
	if model.Refused(err, model.Unavailable) {
		return refuse(http.StatusInternalServerError, "%v", err)
	}
	return err
}

func doNothing(*call, *node, model.Object) (any, error) { return nil, nil }

func ejectMedia(c *call, n *node, args model.Object) (any, error) {
	var kinds []string
	if device := args["boot_device"]; !model.IsEmpty(device) {
		if _, err := oneOf("cd", "dvd", "usb", "floppy")("boot_device", device); err != nil {
			return nil, err
		}
		kinds = []string{map[any]string{"cd": "cdrom", "dvd": "cdrom", "usb": "disk", "floppy": "floppy"}[device]}
	}
	return nil, c.intake.DetachMedia(c.ctx, n.ID, kinds, c.actor())
}
