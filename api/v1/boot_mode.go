package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/internal/access"
)

func (h *Handlers) bootModeRoutes() []rest.Route {
	return rest.Since(76,
		rest.Route{
			Method: http.MethodPut, Pattern: "/v1/nodes/{node}/states/boot_mode", Rule: access.Operate,
			Status: http.StatusAccepted, Args: rest.Members{"target": rest.OneOf("bios", "uefi")},
			Required: []string{"target"},
			Handle: h.onNode(func(r *rest.Request, n *node) (any, error) {
				return accepted(r, h.intake.SetBootMode(r.Ctx, n.ID, r.Args.Text("target"), r.Caller()))
			}),
		},
		rest.Route{
			Method: http.MethodPut, Pattern: "/v1/nodes/{node}/states/secure_boot", Rule: access.Operate,
			Status: http.StatusAccepted, Args: rest.Members{"target": rest.LooseBool}, Required: []string{"target"},
			Handle: h.onNode(func(r *rest.Request, n *node) (any, error) {
				return accepted(r, h.intake.SetSecureBoot(r.Ctx, n.ID, r.Args.Flag("target"), r.Caller()))
			}),
		})
}
