package api

import (
	"net/http"
	"net/url"

	"unironic/db/model"
)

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

// biosSettings returns what was last read from the BMC, whole.
func (c *call) biosSettings(n *node) ([]model.Object, error) {
	var settings []model.Object
	facts, err := readFacts(c, n, model.FactBIOS, &settings)
	for _, setting := range settings {
		setting["created_at"], setting["updated_at"], setting["node_uuid"] = facts.CreatedAt, timeOrNull(facts.UpdatedAt), n.UUID
		setting["links"] = c.links("nodes/" + n.UUID + "/bios/" + url.PathEscape(model.Text(setting, "name")))
		if setting["allowable_values"] == nil {
			setting["allowable_values"] = []any{}
		}
	}
	return settings, err
}

func (c *call) biosSetting(whole model.Object, detail bool) model.Object {
	switch {
	case c.args.has("fields"):
		return only(whole, append(c.args.texts("fields"), "links", "created_at", "updated_at")...)
	case detail && c.version >= 74:
		delete(whole, "node_uuid")
		return whole
	default:
		return only(whole, "name", "value", "created_at", "updated_at", "links")
	}
}

func listBIOSSettings(c *call, n *node) (any, error) {
	if len(c.args) > 0 && c.version < 74 {
		return nil, tooEarly(http.StatusBadRequest, "The parameter detail or fields", 74)
	}
	if err := c.checkDetailOrFields(); err != nil {
		return nil, err
	}
	settings, err := c.biosSettings(n)
	shown := make([]any, len(settings))
	for i, setting := range settings {
		shown[i] = c.biosSetting(setting, c.args.flag("detail"))
	}
	return model.Object{"bios": shown}, err
}

func showBIOSSetting(c *call, n *node) (any, error) {
	name := c.param("setting")
	settings, err := c.biosSettings(n)
	if err != nil {
		return nil, err
	}
	for _, setting := range settings {
		if setting["name"] == name {
			return model.Object{name: c.biosSetting(setting, true)}, nil
		}
	}
	return nil, missing("Node %s has no BIOS setting %q.", n.Label(), brief(name))
}
