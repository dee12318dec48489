package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) bootDeviceRoutes() []rest.Route {
	const path = "/v1/nodes/{node}/management/boot_device"
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: path, Rule: access.Manage,
			Status: http.StatusOK, Handle: h.onNode(h.showBootDevice),
		},
		{
			Method: http.MethodPut, Pattern: path, Rule: access.Manage,
			Status:   http.StatusNoContent,
			Args:     rest.Members{"boot_device": rest.ShortText, "persistent": rest.LooseBool},
			Required: []string{"boot_device"}, Handle: h.onNode(h.setBootDevice),
		},
		{
			Method: http.MethodGet, Pattern: path + "/supported", Rule: access.Manage,
			Status: http.StatusOK, Handle: h.onNode(h.listBootDevices),
		},
	}
}

func (h *Handlers) showBootDevice(r *rest.Request, n *node) (any, error) {
	device, persistent, err := h.intake.BootDevice(r.Ctx, n.ID, r.Caller())
	return model.Object{"boot_device": rest.OrNull(device), "persistent": persistent}, err
}

func (h *Handlers) setBootDevice(r *rest.Request, n *node) (any, error) {
	return nil, h.intake.SetBootDevice(r.Ctx, n.ID, r.Args.Text("boot_device"), r.Args.Flag("persistent"), r.Caller())
}

func (h *Handlers) listBootDevices(r *rest.Request, n *node) (any, error) {
	devices, err := h.intake.BootDevices(r.Ctx, n.ID, r.Caller())
	return model.Object{"supported_boot_devices": rest.AnyList(devices)}, err
}
