package api

import (
	"net/http"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

// bootModeRoutes answer as for a management interface that cannot make these changes: Ironic
// accepts the request, and reports the failure in last_error.
func bootModeRoutes() []route {
	return since(76,
		route{
			method: http.MethodPut, pattern: "/v1/nodes/{node}/states/boot_mode", status: http.StatusAccepted,
			takes: members{"target": oneOf("bios", "uefi")}, needs: []string{"target"}, handle: failChangeOf("the boot mode"),
		},
		route{
			method: http.MethodPut, pattern: "/v1/nodes/{node}/states/secure_boot", status: http.StatusAccepted,
			takes: members{"target": looseBool}, needs: []string{"target"}, handle: failChangeOf("secure boot"),
		})
}

func failChangeOf(setting string) func(*call) (any, error) {
	return onNode(func(c *call, n *node) (any, error) {
		_, err := c.intake.EditNode(c.ctx, n.ID, c.actor(), func(tx *db.Tx, n *node) error {
			if kind := lifecycle.KindOf(n.State); kind == lifecycle.Working || kind == lifecycle.Waiting {
				return conflict("Node %s is in state %q, so %s cannot be changed now. Try again later.", n.Label(), n.State, setting)
			}
			n.LastError = unsupported(n, "management", "changing "+setting+" on request").Error()
			return tx.Record(c.ctx, n, "management", c.actor().Because("unsupported", n.LastError).As(model.Failure))
		})
		return c.accepted(err)
	})
}
