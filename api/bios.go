package api

import (
	"net/http"

	"unironic/db/model"
)

// biosRoutes answer as for a node whose settings have never been read: no interface reads them.
func biosRoutes() []route {
	fields := oneOf("allowable_values", "attribute_type", "created_at", "links", "lower_bound", "max_length", "min_length", "name",
		"node_uuid", "read_only", "reset_required", "unique", "updated_at", "upper_bound", "value")
	return since(40,
		route{
			method: http.MethodGet, pattern: "/v1/nodes/{node}/bios", status: http.StatusOK, handle: onNode(listBIOSSettings),
			takes: members{"detail": looseBool, "fields": commaListOf(fields)},
		},
		route{method: http.MethodGet, pattern: "/v1/nodes/{node}/bios/{setting}", status: http.StatusOK, handle: onNode(showBIOSSetting)})
}

func listBIOSSettings(c *call, _ *node) (any, error) {
	if len(c.args) > 0 && c.version < 74 {
		return nil, tooEarly(http.StatusBadRequest, "The parameter detail or fields", 74)
	}
	return model.Object{"bios": []any{}}, c.checkDetailOrFields()
}

func showBIOSSetting(c *call, n *node) (any, error) {
	return nil, missing("Node %s has no BIOS setting %q.", n.Label(), brief(c.param("setting")))
}
