package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) consoleRoutes() []rest.Route {
	const path = "/v1/nodes/{node}/states/console"
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: path, Rule: access.Configure,
			Status: http.StatusOK, Handle: h.onNode(h.showConsole),
		},
		// Ironic's router happens to take the node here too, and its test suite relies on that.
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/states/console/{node}", Rule: access.Configure,
			Status: http.StatusOK, Handle: h.onNode(h.showConsole),
		},
		{
			Method: http.MethodPut, Pattern: path, Rule: access.Configure,
			Status: http.StatusAccepted, Args: rest.Members{"enabled": rest.LooseBool},
			Required: []string{"enabled"}, Handle: h.onNode(h.switchConsole),
		},
	}
}

func (h *Handlers) showConsole(r *rest.Request, n *node) (any, error) {
	if !n.ConsoleEnabled {
		return model.Object{"console_enabled": false, "console_info": nil}, nil
	}
	// Whoever has the URL can type at the machine.
	if r.Rights.ReadOnly && n.UsesSocat() {
		return nil, model.Refuse(model.Forbidden, "User %s may only read, and gets no console.", r.User)
	}
	info := model.Object{}
	url, err := h.intake.ConsoleURL(r.Ctx, n)
	if url != "" {
		info = model.Object{"type": "socat", "url": url}
	}
	return model.Object{"console_enabled": true, "console_info": info}, err
}

func (h *Handlers) switchConsole(r *rest.Request, n *node) (any, error) {
	err := h.intake.SetConsole(r.Ctx, n, r.Args.Flag("enabled"), r.Caller())
	if err == nil {
		r.Locate("nodes/" + r.Param("node") + "/states/console")
	}
	return nil, err
}
