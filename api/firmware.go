package api

import (
	"net/http"
	"slices"

	"unironic/db/model"
)

var firmwareIdentity = []string{"vendor", "model", "serial_number"}

// firmwareRoutes answer as for a node whose firmware has never been read: no interface reads it.
func firmwareRoutes() []route {
	fields := oneOf(append([]string{"component", "created_at", "current_version", "initial_version", "last_version_flashed", "updated_at"},
		firmwareIdentity...)...)
	return []route{{
		method: http.MethodGet, pattern: "/v1/nodes/{node}/firmware", status: http.StatusOK, since: 86,
		takes: members{"detail": looseBool, "fields": commaListOf(fields)}, handle: onNode(listFirmware),
	}}
}

func listFirmware(c *call, _ *node) (any, error) {
	for _, name := range c.args.texts("fields") {
		if c.version < 114 && slices.Contains(firmwareIdentity, name) {
			return nil, tooEarly(http.StatusBadRequest, "The field "+name, 114)
		}
	}
	return model.Object{"firmware": []any{}}, c.checkDetailOrFields()
}
