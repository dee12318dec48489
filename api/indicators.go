package api

import (
	"net/http"
	"net/url"
	"strings"

	"unironic/conductor/steps"
	"unironic/db/model"
)

func indicatorRoutes() []route {
	const path = "/v1/nodes/{node}/management/indicators"
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, handle: onNode(listIndicators)},
		{method: http.MethodGet, pattern: path + "/{indicator}", status: http.StatusOK, handle: askOfIndicator(steps.CallIndicator)},
		{
			method: http.MethodPut, pattern: path + "/{indicator}", status: http.StatusNoContent, handle: askOfIndicator(steps.CallSetIndicator),
			takes: members{"state": label}, needs: []string{"state"},
		},
	}
}

func listIndicators(c *call, n *node) (any, error) {
	result, err := c.intake.Ask(c.ctx, n.ID, steps.CallIndicators, nil, c.actor())
	for _, indicator := range listOfType[model.Object](result) {
		indicator["links"] = c.links("nodes/" + n.UUID + "/management/indicators/" + url.PathEscape(model.Text(indicator, "name")))
	}
	return model.Object{"indicators": result}, err
}

func askOfIndicator(name string) func(*call) (any, error) {
	return onNode(func(c *call, n *node) (any, error) {
		id, component, found := strings.Cut(c.param("indicator"), "@")
		if !found {
			return nil, invalid("An indicator is named as ID@component.")
		}
		return c.intake.Ask(c.ctx, n.ID, name, model.Object{"id": id, "component": component, "state": c.args.text("state")}, c.actor())
	})
}
