package v1

import (
	"cmp"
	"errors"
	"net/http"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/access"
	"unironic/internal/boolean"
)

// vendorMethod is one method of a node's vendor interface. Drivers have none of their own.
type vendorMethod struct {
	http, description string
	// async methods are answered with 202 and no body.
	async, sharedLock bool
	// needs names an argument that must be given.
	needs string
	run   vendorAction
}

type vendorAction func(h *Handlers, r *rest.Request, n *node, args model.Object) (any, error)

var eventMethods = map[string]vendorMethod{
	steps.RequestSubscribe: {
		http: http.MethodPost, needs: "Destination", run: askConductor(steps.RequestSubscribe),
		description: "Subscribe a Destination to the BMC's events. Optional: Context, Protocol, EventTypes, " +
			"HttpHeaders.",
	},
	steps.RequestUnsubscribe: {
		http: http.MethodDelete, needs: "id", run: askConductor(steps.RequestUnsubscribe),
		description: "End the subscription with this id.",
	},
	steps.RequestSubscription: {
		http: http.MethodGet, needs: "id", run: askConductor(steps.RequestSubscription),
		description: "Show the subscription with this id.",
	},
	steps.RequestSubscriptions: {
		http: http.MethodGet, run: askConductor(steps.RequestSubscriptions),
		description: "List the BMC's subscriptions.",
	},
	"eject_vmedia": {
		http: http.MethodPost, async: true, run: (*Handlers).ejectMedia,
		description: "Empty every virtual drive, or those of one boot_device: cd, dvd, usb or floppy.",
	},
}

var rawMethods = map[string]vendorMethod{
	steps.RequestSendRaw: {
		http: http.MethodPost, async: true, needs: "raw_bytes", run: (*Handlers).sendRaw,
		description: `Send the BMC one raw command, given as raw_bytes: "0x06 0x01". A failure goes to the history.`,
	},
	steps.RequestResetBMC: {
		http: http.MethodPost, async: true, run: (*Handlers).resetBMC,
		description: "Restart the BMC: cold if warm is false. A failure goes to the history.",
	},
}

// fakeMethods are those of Ironic's fake vendor interface. None has an effect.
var fakeMethods = map[string]vendorMethod{
	"second_method": {
		http: http.MethodPost, async: true, needs: "bar", run: doNothing, description: "Take bar, and do nothing.",
	},
	"fourth_method_shared_lock": {
		http: http.MethodPost, async: true, sharedLock: true, needs: "bar", run: doNothing,
		description: "Take bar, and do nothing.",
	},
	"log_passthrough": {http: http.MethodPost, async: true, run: doNothing, description: "Do nothing."},
	"third_method_sync": {
		http: http.MethodPost, needs: "bar", description: `Answer whether bar is "meow".`,
		run: func(_ *Handlers, _ *rest.Request, _ *node, args model.Object) (any, error) {
			return args["bar"] == "meow", nil
		},
	},
}

func (h *Handlers) vendorRoutes() []rest.Route {
	const ofNode, ofDriver = "/v1/nodes/{node}/vendor_passthru", "/v1/drivers/{driver}/vendor_passthru"
	routes := []rest.Route{
		{
			Method: http.MethodGet, Pattern: ofNode + "/methods", Rule: access.Administer,
			Status: http.StatusOK, Handle: h.onNode(listNodeMethods),
		},
		{
			Method: http.MethodGet, Pattern: ofDriver + "/methods", Rule: access.WriteSystem,
			Status: http.StatusOK, Handle: h.onDriver(listDriverMethods),
		},
	}
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	for _, method := range methods {
		add := func(pattern string, rule *access.Rule, handle rest.Handler, args rest.Members, required ...string) {
			routes = append(routes, rest.Route{
				Method: method, Pattern: pattern, Rule: rule,
				Status: http.StatusOK, Document: true, Acts: true, Args: args, Required: required, Handle: handle,
			})
		}
		// gophercloud names the method in the query, and python-ironicclient in the path.
		add(ofNode, access.Administer, h.onNode(h.callNodeMethod), rest.Members{"method": rest.ShortText, "id": rest.ShortText}, "method")
		add(ofNode+"/{method}", access.Administer, h.onNode(h.callNodeMethod), rest.Members{"id": rest.ShortText})
		add(ofDriver, access.WriteSystem, h.onDriver(callDriverMethod), rest.Members{"method": rest.ShortText}, "method")
		add(ofDriver+"/{method}", access.WriteSystem, h.onDriver(callDriverMethod), nil)
	}
	return routes
}

func vendorMethodName(r *rest.Request) string {
	return model.Brief(cmp.Or(r.Param("method"), r.Args.Text("method")))
}

func listDriverMethods(*rest.Request, *driver) (any, error) { return model.Object{}, nil }

func callDriverMethod(r *rest.Request, _ *driver) (any, error) {
	return nil, rest.Invalid("No handler for method %q: drivers have no methods of their own.", vendorMethodName(r))
}

func vendorMethods(n *node) map[string]vendorMethod {
	switch {
	case n.Interface("vendor") == plan.FakeInterface:
		return fakeMethods
	case plan.Offers[drivers.Events](n, "vendor"):
		return eventMethods
	case plan.Offers[drivers.RawCommands](n, "vendor"):
		return rawMethods
	default:
		return nil
	}
}

func listNodeMethods(_ *rest.Request, n *node) (any, error) {
	listed := model.Object{}
	for name, method := range vendorMethods(n) {
		listed[name] = model.Object{
			"http_methods": []any{method.http}, "description": method.description,
			"async": method.async, "attach": false, "require_exclusive_lock": !method.sharedLock,
		}
	}
	return listed, nil
}

func (h *Handlers) callNodeMethod(r *rest.Request, n *node) (any, error) {
	name := vendorMethodName(r)
	method, known := vendorMethods(n)[name]
	if !known {
		return nil, rest.Invalid("No handler for method %q in the vendor interface %s.", name, n.Interface("vendor"))
	}
	if method.http != r.HTTP.Method {
		return nil, rest.Invalid("The method %s does not support %s, only %s.", name, r.HTTP.Method, method.http)
	}
	args, isObject := r.Body.(model.Object)
	if !isObject {
		return nil, rest.Invalid("The request body must be a JSON object.")
	}
	if r.Args.Has("id") {
		args["id"] = r.Args.Text("id")
	}
	if method.needs != "" && model.IsEmpty(args[method.needs]) {
		return nil, rest.Invalid("The method %s needs the argument %s.", name, method.needs)
	}
	result, err := method.run(h, r, n, args)
	if method.async {
		r.Status = http.StatusAccepted
	} else if result == nil {
		result = rest.RawJSON("null")
	}
	return result, err
}

func askConductor(name string) vendorAction {
	return func(h *Handlers, r *rest.Request, n *node, args model.Object) (any, error) {
		return h.intake.AskBMC(r.Ctx, n.ID, name, args, r.Caller())
	}
}

func (h *Handlers) sendRaw(r *rest.Request, n *node, args model.Object) (any, error) {
	if err := steps.CheckRawBytes(n, args); err != nil {
		return nil, err
	}
	return nil, h.askOnce(r, n, steps.RequestSendRaw, model.Object{"raw_bytes": args["raw_bytes"]})
}

func (h *Handlers) resetBMC(r *rest.Request, n *node, args model.Object) (any, error) {
	warm, isBool := boolean.Parse(args["warm"])
	if !isBool && !model.IsEmpty(args["warm"]) {
		return nil, rest.Invalid("The argument warm must be true or false.")
	}
	return nil, h.askOnce(r, n, steps.RequestResetBMC, model.Object{"warm": warm || !isBool})
}

// askOnce is for a BMC request that must not run twice. Clients retry a 503, so one that may have run gets a 500.
func (h *Handlers) askOnce(r *rest.Request, n *node, name string, args model.Object) error {
	_, err := h.intake.AskBMC(r.Ctx, n.ID, name, args, r.Caller())
	if model.Refused(err, model.Unavailable) && !errors.Is(err, intake.ErrNotQueued) {
		return rest.Refuse(http.StatusInternalServerError, "%v", err)
	}
	return err
}

func doNothing(*Handlers, *rest.Request, *node, model.Object) (any, error) { return nil, nil }

func (h *Handlers) ejectMedia(r *rest.Request, n *node, args model.Object) (any, error) {
	var kinds []string
	if device := args["boot_device"]; !model.IsEmpty(device) {
		if _, err := rest.OneOf("cd", "dvd", "usb", "floppy")("boot_device", device); err != nil {
			return nil, err
		}
		kinds = []string{map[any]string{"cd": "cdrom", "dvd": "cdrom", "usb": "disk", "floppy": "floppy"}[device]}
	}
	return nil, h.intake.DetachMedia(r.Ctx, n.ID, kinds, r.Caller())
}
