package v1

import (
	"net/http"

	"unironic/api/auth"
	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/model"
)

// consoleRoutes serve only the fake console interface, which connects to nothing.
func (h *Handlers) consoleRoutes() []rest.Route {
	const path = "/v1/nodes/{node}/states/console"
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: path, Rule: auth.Read,
			Status: http.StatusOK, Handle: h.onNode(showConsole),
		},
		// Ironic's router happens to take the node here too, and its test suite relies on that.
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/states/console/{node}", Rule: auth.Read,
			Status: http.StatusOK, Handle: h.onNode(showConsole),
		},
		{
			Method: http.MethodPut, Pattern: path, Rule: auth.Write,
			Status: http.StatusAccepted, Args: rest.Members{"enabled": rest.LooseBool},
			Required: []string{"enabled"}, Handle: h.onNode(h.switchConsole),
		},
	}
}

func showConsole(_ *rest.Request, n *node) (any, error) {
	if !n.ConsoleEnabled {
		return model.Object{"console_enabled": false, "console_info": nil}, nil
	}
	return model.Object{"console_enabled": true, "console_info": model.Object{}}, intake.RequireConsole(n)
}

func (h *Handlers) switchConsole(r *rest.Request, n *node) (any, error) {
	err := h.intake.SetConsole(r.Ctx, n.ID, r.Args.Flag("enabled"), r.Caller())
	if err == nil {
		r.Locate("nodes/" + r.Param("node") + "/states/console")
	}
	return nil, err
}
