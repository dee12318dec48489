package api

import "net/http"

func bootModeRoutes() []route {
	return since(76,
		route{
			method: http.MethodPut, pattern: "/v1/nodes/{node}/states/boot_mode", status: http.StatusAccepted,
			takes: members{"target": oneOf("bios", "uefi")}, needs: []string{"target"},
			handle: onNode(func(c *call, n *node) (any, error) {
				return c.accepted(c.intake.SetBootMode(c.ctx, n.ID, c.args.text("target"), c.actor()))
			}),
		},
		route{
			method: http.MethodPut, pattern: "/v1/nodes/{node}/states/secure_boot", status: http.StatusAccepted,
			takes: members{"target": looseBool}, needs: []string{"target"},
			handle: onNode(func(c *call, n *node) (any, error) {
				return c.accepted(c.intake.SetSecureBoot(c.ctx, n.ID, c.args.flag("target"), c.actor()))
			}),
		})
}
