package api

import (
	"net/http"
	"slices"

	"unironic/conductor/intake"
	"unironic/db/model"
)

func inspectionRoutes() []route {
	return []route{
		{method: http.MethodGet, pattern: "/v1/nodes/{node}/inventory", status: http.StatusOK, since: 81, handle: onNode(showInventory)},
		{
			method: http.MethodPost, pattern: "/v1/continue_inspection", status: http.StatusAccepted, open: true, document: true,
			takes: members{"node_uuid": uuidText}, large: allowLargeBodies(16 * mebibyte), handle: continueInspection,
		},
	}
}

func showInventory(c *call, n *node) (any, error) {
	report, err := c.report(n)
	return model.Object{"inventory": report.Inventory, "plugin_data": report.PluginData}, err
}

func (c *call) report(n *node) (report model.Report, err error) {
	facts, err := readFacts(c, n, model.FactInventory, &report)
	if err == nil && facts.Content == nil {
		err = missing("Node %s has no inventory.", n.Label())
	}
	return report, err
}

var inspectionData = objectWith(members{
	"inventory": objectWith(members{
		"bmc_address": orNothing(anyText), "bmc_v6address": orNothing(anyText),
		"interfaces": listOf(1, objectWith(members{"mac_address": anyText}, "mac_address")),
	}, "interfaces"),
}, "inventory")

func namesAMachine(inventory model.Object) bool {
	return model.Text(inventory, "bmc_address") != "" || model.Text(inventory, "bmc_v6address") != "" ||
		slices.ContainsFunc(listOfType[model.Object](inventory["interfaces"]), func(card model.Object) bool {
			_, valid := parseMAC(model.Text(card, "mac_address"))
			return valid
		})
}

func continueInspection(c *call) (any, error) {
	if _, err := inspectionData("data", c.body); err != nil {
		return nil, err
	}
	// Agents name no version here.
	if c.version < 84 && c.version != minVersion {
		return nil, tooEarly(http.StatusNotFound, "This request", 84)
	}
	body, _ := c.body.(model.Object)
	if !c.args.has("node_uuid") && !namesAMachine(body["inventory"].(model.Object)) {
		return nil, invalid("The inventory has no valid MAC and no BMC address to find its node by, and there is no node_uuid.")
	}
	n, err := c.intake.ContinueInspection(c.ctx, c.args.text("node_uuid"), body, c.actor())
	if model.Refused(err, model.NotFound) {
		// Anyone may post, so only the log names nodes.
		c.log.Warn().Str("request_id", c.requestID).Str("cause", err.Error()).Msg("an inventory found no node")
		return nil, missing("No node is waiting for this inventory.")
	} else if err != nil {
		return nil, err
	}
	if c.version < 84 {
		return model.Object{"uuid": n.UUID}, nil
	}
	found, err := c.intake.Lookup(c.ctx, intake.LookupRequest{NodeUUID: n.UUID, WantsToken: true})
	if model.Refused(err, model.NotFound) {
		// There is no boot to give a token for: the node is just discovered, or its inspection is already over.
		found, err = c.intake.LookupWithoutBoot(n), nil
	}
	if err != nil {
		return nil, err
	}
	return c.agentAnswer(found), nil
}
