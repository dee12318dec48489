package v1

import (
	"net/http"
	"strings"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/redact"
)

func (h *Handlers) agentRoutes() []rest.Route {
	return rest.Since(22,
		rest.Route{
			Method: http.MethodGet, Pattern: "/v1/lookup", Rule: access.Open,
			Status: http.StatusOK, Args: rest.Members{"addresses": rest.CommaList, "node_uuid": rest.UUID},
			Handle: h.lookup,
		},
		rest.Route{
			Method: http.MethodPost, Pattern: "/v1/heartbeat/{node}", Rule: access.Open,
			Status: http.StatusAccepted, Frequent: true,
			Args: rest.Members{
				"callback_url": rest.TextOf(0, 2048), "agent_version": rest.ShortText, "agent_token": rest.AnyText,
				"agent_verify_ca": rest.TextOf(0, 64<<10), "agent_status": rest.OneOf("start", "end", "error"),
				"agent_status_message": rest.AnyText,
			},
			Required: []string{"callback_url"}, Handle: h.heartbeat,
		})
}

func (h *Handlers) lookup(r *rest.Request) (any, error) {
	request := intake.LookupRequest{NodeUUID: r.Args.Text("node_uuid"), WantsToken: r.Version >= 62, Caller: r.Caller().Actor}
	for _, text := range r.Args.Texts("addresses") {
		// An agent also reports addresses that are not Ethernet's, such as InfiniBand's.
		if address, ok := rest.ParseMAC(text); ok {
			request.Addresses = append(request.Addresses, address)
		}
	}
	if request.NodeUUID == "" && request.Addresses == nil {
		return nil, rest.Invalid("A lookup needs node_uuid, or at least one valid MAC in addresses.")
	}
	found, err := h.intake.Lookup(r.Ctx, request)
	if model.Refused(err, model.NotFound) {
		// The route needs no password, so the answer must not reveal whether the node exists. The log has the cause.
		r.Log.Info().Str("request_id", r.ID).Str("cause", model.Brief(err.Error())).
			Msg("an agent's lookup found no node")
		return nil, rest.NotFound("No node is waiting for this agent.")
	} else if err != nil {
		return nil, err
	}
	return agentAnswer(r, found), nil
}

// agentAnswer goes to a caller who has not logged in. Its one secret is the token, which only the first lookup gets.
func agentAnswer(r *rest.Request, found intake.LookupResult) rest.RawJSON {
	n := found.Node
	known := n.Secrets()
	return rest.AppendJSON(nil, model.Object{
		"node": model.Object{
			"uuid": n.UUID, "links": r.Links("nodes/" + n.UUID),
			"properties":           forAgent(n.Properties, known),
			"instance_info":        forAgent(n.InstanceInfo, known),
			"driver_internal_info": redact.Object(n.InternalInfo(), known...),
		},
		"config": found.Config,
	})
}

// forAgent hides the secrets in properties or instance_info, and spares what the agent chooses and partitions its disk
// by. A disk's serial number may also be the BMC's password, and a masked hint would not keep that disk from erasure.
func forAgent(stored model.Object, known []string) model.Object {
	shown := redact.Object(redact.AsIronic(stored), known...)
	for _, hints := range []string{"root_device", "skip_block_devices"} {
		if value, given := stored[hints]; given {
			shown[hints] = value
		}
	}
	if capabilities, isText := stored["capabilities"].(string); isText {
		each := strings.Split(capabilities, ",")
		for i, capability := range each {
			each[i] = redact.Text(capability)
		}
		shown["capabilities"] = strings.Join(each, ",")
	}
	return shown
}

var heartbeatFieldsSince = map[string]int{
	"agent_version": 36, "agent_verify_ca": 68, "agent_status": 72, "agent_status_message": 72,
}

func (h *Handlers) heartbeat(r *rest.Request) (any, error) {
	for name, since := range heartbeatFieldsSince {
		if !model.IsEmpty(r.Args[name]) && r.Version < since {
			return nil, rest.TooEarly(http.StatusBadRequest, "The field "+name, since)
		}
	}
	id, isUUID := rest.ParseUUID(r.Param("node"))
	if !isUUID {
		r.Rights = access.Unlimited // An agent has no role. Its token is checked next.
		n, err := h.findNode(r, r.Param("node"))
		if err != nil {
			return nil, err
		}
		id = n.UUID
	}
	return nil, h.intake.Heartbeat(r.Ctx, id, intake.Heartbeat{
		CallbackURL: r.Args.Text("callback_url"), Version: r.Args.Text("agent_version"),
		Token: r.Args.Text("agent_token"), VerifyCA: r.Args.Text("agent_verify_ca"),
	})
}
