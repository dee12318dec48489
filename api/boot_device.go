package api

import (
	"net/http"

	"unironic/db/model"
)

func bootDeviceRoutes() []route {
	const path = "/v1/nodes/{node}/management/boot_device"
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, handle: onNode(showBootDevice)},
		{
			method: http.MethodPut, pattern: path, status: http.StatusNoContent, handle: onNode(setBootDevice),
			takes: members{"boot_device": label, "persistent": looseBool}, needs: []string{"boot_device"},
		},
		{method: http.MethodGet, pattern: path + "/supported", status: http.StatusOK, handle: onNode(listBootDevices)},
	}
}

func showBootDevice(c *call, n *node) (any, error) {
	device, persistent, err := c.intake.BootDevice(c.ctx, n.ID, c.actor())
	return model.Object{"boot_device": orNull(device), "persistent": persistent}, err
}

func setBootDevice(c *call, n *node) (any, error) {
	return nil, c.intake.SetBootDevice(c.ctx, n.ID, c.args.text("boot_device"), c.args.flag("persistent"), c.actor())
}

func listBootDevices(c *call, n *node) (any, error) {
	devices, err := c.intake.BootDevices(c.ctx, n.ID, c.actor())
	return model.Object{"supported_boot_devices": anyList(devices)}, err
}
