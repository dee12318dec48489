package api

import "net/http"

// inspectionRoutes answer as for a node that has no inventory and waits for none: no interface
// collects one.
func inspectionRoutes() []route {
	return []route{
		{method: http.MethodGet, pattern: "/v1/nodes/{node}/inventory", status: http.StatusOK, since: 81, handle: onNode(showInventory)},
		{
			method: http.MethodPost, pattern: "/v1/continue_inspection", status: http.StatusAccepted, open: true, document: true,
			takes: members{"node_uuid": uuidText}, large: allowLargeBodies(16 * mebibyte), handle: continueInspection,
		},
	}
}

func showInventory(_ *call, n *node) (any, error) {
	return nil, missing("Node %s has no inventory.", n.Label())
}

var inspectionData = objectWith(members{
	"inventory": objectWith(members{
		"bmc_address": orNothing(anyText), "bmc_v6address": orNothing(anyText),
		"interfaces": listOf(1, objectWith(members{"mac_address": anyText}, "mac_address")),
	}, "interfaces"),
}, "inventory")

func continueInspection(c *call) (any, error) {
	if _, err := inspectionData("data", c.body); err != nil {
		return nil, err
	}
	// Agents made for ironic-inspector name no version.
	if c.version < 84 && (c.version != minVersion || c.args.has("node_uuid")) {
		return nil, tooEarly(http.StatusNotFound, "This request", 84)
	}
	return nil, missing("No node is waiting for this inventory.")
}
