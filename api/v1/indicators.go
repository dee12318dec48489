package v1

import (
	"net/http"
	"net/url"
	"strings"

	"unironic/api/rest"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) indicatorRoutes() []rest.Route {
	const path = "/v1/nodes/{node}/management/indicators"
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: path, Rule: access.ReadNode,
			Status: http.StatusOK, Handle: h.onNode(h.listIndicators),
		},
		{
			Method: http.MethodGet, Pattern: path + "/{indicator}", Rule: access.ReadNode,
			Status: http.StatusOK, Handle: h.onIndicator(h.showIndicator),
		},
		{
			Method: http.MethodPut, Pattern: path + "/{indicator}", Rule: access.Configure,
			Status: http.StatusNoContent, Args: rest.Members{"state": rest.ShortText}, Required: []string{"state"},
			Handle: h.onIndicator(h.setIndicator),
		},
	}
}

func (h *Handlers) listIndicators(r *rest.Request, n *node) (any, error) {
	result, err := h.intake.Indicators(r.Ctx, n, r.Caller())
	if err != nil {
		return nil, err
	}
	listed := rest.ListOfType[model.Object](result)
	for _, indicator := range listed {
		name := url.PathEscape(model.Text(indicator, "name"))
		indicator["links"] = r.Links("nodes/" + r.Param("node") + "/management/indicators/" + name)
	}
	return model.Object{"indicators": rest.AnyList(listed)}, nil
}

// onIndicator makes a handler that is given the two parts of the indicator's name in the path.
func (h *Handlers) onIndicator(handle func(r *rest.Request, n *node, id, component string) (any, error)) rest.Handler {
	return h.onNode(func(r *rest.Request, n *node) (any, error) {
		id, component, found := strings.Cut(r.Param("indicator"), "@")
		if _, err := rest.ShortText("The indicator's name", r.Param("indicator")); err != nil || !found {
			return nil, rest.Invalid("An indicator is named as ID@component.")
		}
		return handle(r, n, id, component)
	})
}

func (h *Handlers) showIndicator(r *rest.Request, n *node, id, component string) (any, error) {
	return h.intake.Indicator(r.Ctx, n, id, component, r.Caller())
}

func (h *Handlers) setIndicator(r *rest.Request, n *node, id, component string) (any, error) {
	args := model.Object{"id": id, "component": component, "state": r.Args.Text("state")}
	return h.intake.AskBMC(r.Ctx, n.ID, steps.RequestSetIndicator, args, r.Caller())
}
