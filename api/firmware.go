package api

import (
	"net/http"
	"slices"

	"unironic/db/model"
)

var firmwareIdentity = []string{"vendor", "model", "serial_number"}

func firmwareRoutes() []route {
	fields := oneOf(append([]string{"component", "created_at", "current_version", "initial_version", "last_version_flashed", "updated_at"},
		firmwareIdentity...)...)
	return []route{{
		method: http.MethodGet, pattern: "/v1/nodes/{node}/firmware", status: http.StatusOK, since: 86,
		takes: members{"detail": looseBool, "fields": commaListOf(fields)}, handle: onNode(listFirmware),
	}}
}

func listFirmware(c *call, n *node) (any, error) {
	for _, name := range c.args.texts("fields") {
		if c.version < 114 && slices.Contains(firmwareIdentity, name) {
			return nil, tooEarly(http.StatusBadRequest, "The field "+name, 114)
		}
	}
	if err := c.checkDetailOrFields(); err != nil {
		return nil, err
	}
	var components []model.Firmware
	_, err := readFacts(c, n, model.FactFirmware, &components)
	shown := make([]any, len(components))
	for i, component := range components {
		shown[i] = c.firmware(component)
	}
	return model.Object{"firmware": shown}, err
}

func (c *call) firmware(f model.Firmware) model.Object {
	shown := model.Object{
		"component": f.Component, "initial_version": f.InitialVersion, "current_version": f.CurrentVersion,
		"last_version_flashed": orNull(f.LastFlashed), "created_at": f.CreatedAt, "updated_at": timeOrNull(f.UpdatedAt),
	}
	if c.version >= 114 {
		shown["vendor"], shown["model"], shown["serial_number"] = orNull(f.Vendor), orNull(f.Model), orNull(f.Serial)
	}
	if c.args.has("fields") {
		return only(shown, append(c.args.texts("fields"), "created_at", "updated_at")...)
	}
	return shown
}
