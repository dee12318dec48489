package api

import (
	"net/http"

	"unironic/conductor/intake"
	"unironic/db/model"
)

func agentRoutes() []route {
	return since(22,
		route{
			method: http.MethodGet, pattern: "/v1/lookup", status: http.StatusOK, open: true, handle: lookup,
			takes: members{"addresses": commaList, "node_uuid": uuidText},
		},
		route{
			method: http.MethodPost, pattern: "/v1/heartbeat/{node}", status: http.StatusAccepted, open: true, frequent: true, handle: heartbeat,
			takes: members{
				"callback_url": textOf(0, 2048), "agent_version": label, "agent_token": anyText, "agent_verify_ca": textOf(0, 64<<10),
				"agent_status": oneOf("start", "end", "error"), "agent_status_message": anyText,
			},
			needs: []string{"callback_url"},
		})
}

func lookup(c *call) (any, error) {
	request := intake.LookupRequest{NodeUUID: c.args.text("node_uuid"), WantsToken: c.version >= 62}
	for _, text := range c.args.texts("addresses") {
		// An agent also reports addresses that are not Ethernet's, such as InfiniBand's.
		if address, ok := parseMAC(text); ok {
			request.Addresses = append(request.Addresses, address)
		}
	}
	if request.NodeUUID == "" && request.Addresses == nil {
		return nil, invalid("A lookup needs node_uuid, or at least one valid MAC in addresses.")
	}
	found, err := c.intake.Lookup(c.ctx, request)
	if model.Refused(err, model.NotFound) {
		// Anyone may ask, so only the log tells an unknown node from one that expects no agent.
		c.log.Info().Str("request_id", c.requestID).Str("cause", brief(err.Error())).Msg("an agent's lookup found no node")
		return nil, missing("No node is waiting for this agent.")
	} else if err != nil {
		return nil, err
	}
	return c.agentAnswer(found), nil
}

func (c *call) agentAnswer(found intake.LookupResult) model.Object {
	return model.Object{
		"node":   nodeForm.render(c, found.Node, "uuid", "properties", "instance_info", "driver_internal_info"),
		"config": found.Config,
	}
}

var heartbeatFieldsSince = map[string]int{"agent_version": 36, "agent_verify_ca": 68, "agent_status": 72, "agent_status_message": 72}

func heartbeat(c *call) (any, error) {
	for name, since := range heartbeatFieldsSince {
		if !model.IsEmpty(c.args[name]) && c.version < since {
			return nil, tooEarly(http.StatusBadRequest, "The field "+name, since)
		}
	}
	id, isUUID := parseUUID(c.param("node"))
	if !isUUID {
		n, err := c.findNode(c.store, c.param("node"))
		if err != nil {
			return nil, err
		}
		id = n.UUID
	}
	return nil, c.intake.Heartbeat(c.ctx, id, intake.Heartbeat{
		CallbackURL: c.args.text("callback_url"), Version: c.args.text("agent_version"),
		Token: c.args.text("agent_token"), VerifyCA: c.args.text("agent_verify_ca"),
	})
}
