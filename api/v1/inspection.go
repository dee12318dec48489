package v1

import (
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) inspectionRoutes() []rest.Route {
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/inventory", Rule: access.ReadInternals,
			Status: http.StatusOK, Since: 81, Handle: h.onNode(h.showInventory),
		},
		{
			Method: http.MethodPost, Pattern: "/v1/continue_inspection", Rule: access.Open,
			Status: http.StatusAccepted, Document: true, MaxBody: 16 * rest.MiB,
			Args: rest.Members{"node_uuid": rest.UUID}, Handle: h.continueInspection,
		},
	}
}

func (h *Handlers) showInventory(r *rest.Request, n *node) (any, error) {
	report, err := h.storedReport(r, n)
	return model.Object{"inventory": report.Inventory, "plugin_data": report.PluginData}, err
}

func (h *Handlers) storedReport(r *rest.Request, n *node) (report model.Report, err error) {
	facts, err := readFacts(h, r, n, model.FactInventory, &report)
	if err == nil && facts.Content == nil {
		err = rest.NotFound("Node %s has no inventory.", n.Label())
	}
	return report, err
}

var inspectionData = rest.ObjectWith(rest.Members{
	"inventory": rest.ObjectWith(rest.Members{
		"bmc_address": rest.Nullable(rest.AnyText), "bmc_v6address": rest.Nullable(rest.AnyText),
		"interfaces": rest.ListOf(1, rest.ObjectWith(rest.Members{"mac_address": rest.AnyText}, "mac_address")),
	}, "interfaces"),
}, "inventory")

func namesAMachine(inventory model.Object) bool {
	return model.Text(inventory, "bmc_address") != "" || model.Text(inventory, "bmc_v6address") != "" ||
		slices.ContainsFunc(rest.ListOfType[model.Object](inventory["interfaces"]), func(card model.Object) bool {
			_, valid := rest.ParseMAC(model.Text(card, "mac_address"))
			return valid
		})
}

func (h *Handlers) continueInspection(r *rest.Request) (any, error) {
	if _, err := inspectionData("data", r.Body); err != nil {
		return nil, h.intake.RefuseInventory(r.Ctx, r.Args.Text("node_uuid"), err)
	}
	// Agents send no version header here, which reads as the first version.
	if r.Version < 84 && r.Version != rest.MinVersion {
		return nil, rest.TooEarly(http.StatusNotFound, "This request", 84)
	}
	body, _ := r.Body.(model.Object)
	if !r.Args.Has("node_uuid") && !namesAMachine(body["inventory"].(model.Object)) {
		return nil, h.intake.RefuseInventory(r.Ctx, "", rest.Invalid(
			"The inventory has no valid MAC and no BMC address to find its node by, and there is no node_uuid."))
	}
	n, err := h.intake.ContinueInspection(r.Ctx, r.Args.Text("node_uuid"), body, r.Caller().Actor)
	if model.Refused(err, model.NotFound) {
		// The route needs no password, so the answer must name no node. The log has the cause.
		r.Log.Warn().Str("request_id", r.ID).Str("cause", err.Error()).Msg("an inventory found no node")
		return nil, rest.NotFound("No node is waiting for this inventory.")
	} else if err != nil {
		return nil, err
	}
	if r.Version < 84 {
		return model.Object{"uuid": n.UUID}, nil
	}
	found, err := h.intake.Lookup(r.Ctx, intake.LookupRequest{NodeUUID: n.UUID, WantsToken: true, Caller: r.Caller().Actor})
	if model.Refused(err, model.NotFound) {
		// There is no boot to give a token for: the node is just discovered, or its inspection is already over.
		found, err = h.intake.LookupWithoutBoot(n), nil
	}
	if err != nil {
		return nil, err
	}
	return agentAnswer(r, found), nil
}
