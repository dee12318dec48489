package v1

import (
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

var firmwareIdentity = []string{"vendor", "model", "serial_number"}

func (h *Handlers) firmwareRoutes() []rest.Route {
	versions := []string{
		"component", "created_at", "current_version", "initial_version", "last_version_flashed", "updated_at",
	}
	fields := rest.OneOf(append(versions, firmwareIdentity...)...)
	return []rest.Route{{
		Method: http.MethodGet, Pattern: "/v1/nodes/{node}/firmware", Rule: access.ReadNode,
		Status: http.StatusOK, Since: 86,
		Args:   rest.Members{"detail": rest.LooseBool, "fields": rest.CommaListOf(fields)},
		Handle: h.onNode(h.listFirmware),
	}}
}

func (h *Handlers) listFirmware(r *rest.Request, n *node) (any, error) {
	for _, name := range r.Args.Texts("fields") {
		if r.Version < 114 && slices.Contains(firmwareIdentity, name) {
			return nil, rest.TooEarly(http.StatusBadRequest, "The field "+name, 114)
		}
	}
	if err := rest.CheckDetailOrFields(r); err != nil {
		return nil, err
	}
	var components []model.Firmware
	_, err := readFacts(h, r, n, model.FactFirmware, &components)
	shown := make([]any, len(components))
	for i, component := range components {
		shown[i] = renderFirmware(r, component)
	}
	return model.Object{"firmware": shown}, err
}

func renderFirmware(r *rest.Request, f model.Firmware) model.Object {
	shown := model.Object{
		"component": f.Component, "initial_version": f.InitialVersion, "current_version": f.CurrentVersion,
		"last_version_flashed": rest.OrNull(f.LastFlashed), "created_at": f.CreatedAt,
		"updated_at": timeOrNull(f.UpdatedAt),
	}
	if r.Version >= 114 {
		shown["vendor"], shown["model"] = rest.OrNull(f.Vendor), rest.OrNull(f.Model)
		shown["serial_number"] = rest.OrNull(f.Serial)
	}
	if r.Args.Has("fields") {
		return only(shown, append(r.Args.Texts("fields"), "created_at", "updated_at")...)
	}
	return shown
}
