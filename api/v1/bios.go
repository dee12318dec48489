package v1

import (
	"net/http"
	"net/url"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) biosRoutes() []rest.Route {
	fields := rest.OneOf("allowable_values", "attribute_type", "created_at", "links", "lower_bound", "max_length",
		"min_length", "name", "node_uuid", "read_only", "reset_required", "unique", "updated_at", "upper_bound",
		"value")
	return rest.Since(40,
		rest.Route{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/bios", Rule: access.ReadNode,
			Status: http.StatusOK, Args: rest.Members{"detail": rest.LooseBool, "fields": rest.CommaListOf(fields)},
			Handle: h.onNode(h.listBIOSSettings),
		},
		rest.Route{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/bios/{setting}", Rule: access.ReadNode,
			Status: http.StatusOK, Handle: h.onNode(h.showBIOSSetting),
		})
}

// biosSettings returns what was last read from the BMC, whole. The links name the node by ident.
func (h *Handlers) biosSettings(r *rest.Request, n *node, ident string) ([]model.Object, error) {
	var settings []model.Object
	facts, err := readFacts(h, r, n, model.FactBIOS, &settings)
	for i := range settings {
		// The name tells whether the value is a secret, and the client may ask for the value alone.
		settings[i] = r.Redact(settings[i]).(model.Object)
		setting := settings[i]
		setting["created_at"], setting["updated_at"] = facts.CreatedAt, timeOrNull(facts.UpdatedAt)
		setting["node_uuid"] = n.UUID
		setting["links"] = r.Links("nodes/" + ident + "/bios/" + url.PathEscape(model.Text(setting, "name")))
		if setting["allowable_values"] == nil {
			setting["allowable_values"] = []any{}
		}
	}
	return settings, err
}

func biosSetting(r *rest.Request, whole model.Object, detail bool) model.Object {
	switch {
	case r.Args.Has("fields"):
		return only(whole, append(r.Args.Texts("fields"), "links", "created_at", "updated_at")...)
	case detail && r.Version >= 74:
		delete(whole, "node_uuid")
		return whole
	default:
		return only(whole, "name", "value", "created_at", "updated_at", "links")
	}
}

func (h *Handlers) listBIOSSettings(r *rest.Request, n *node) (any, error) {
	if len(r.Args) > 0 && r.Version < 74 {
		return nil, rest.TooEarly(http.StatusBadRequest, "The parameter detail or fields", 74)
	}
	if err := rest.CheckDetailOrFields(r); err != nil {
		return nil, err
	}
	settings, err := h.biosSettings(r, n, url.PathEscape(r.Param("node")))
	shown := make([]any, len(settings))
	for i, setting := range settings {
		shown[i] = biosSetting(r, setting, r.Args.Flag("detail"))
	}
	return model.Object{"bios": shown}, err
}

func (h *Handlers) showBIOSSetting(r *rest.Request, n *node) (any, error) {
	name := r.Param("setting")
	settings, err := h.biosSettings(r, n, n.UUID)
	if err != nil {
		return nil, err
	}
	for _, setting := range settings {
		if setting["name"] == name {
			return model.Object{name: biosSetting(r, setting, true)}, nil
		}
	}
	return nil, rest.NotFound("Node %s has no BIOS setting %q.", n.Label(), model.Brief(name))
}
