package api

import (
	"net/http"
	"net/url"
	"strings"

	"unironic/conductor/steps"
	"unironic/db/model"
)

// fakeLights are those of Ironic's fake management interface. They are always on, and none can be switched.
var fakeLights = []struct {
	id, component string
	readOnly      bool
	states        []string
}{
	{"led-0", "chassis", true, []string{"off", "on"}},
	{"led", "system", false, []string{"blinking", "off", "on"}},
}

func indicatorRoutes() []route {
	const path = "/v1/nodes/{node}/management/indicators"
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, handle: onNode(listIndicators)},
		{method: http.MethodGet, pattern: path + "/{indicator}", status: http.StatusOK, handle: onIndicator(showIndicator)},
		{
			method: http.MethodPut, pattern: path + "/{indicator}", status: http.StatusNoContent, handle: onIndicator(setIndicator),
			takes: members{"state": label}, needs: []string{"state"},
		},
	}
}

func listIndicators(c *call, n *node) (any, error) {
	var listed []model.Object
	if n.Interface("management") == fakeInterface {
		for _, light := range fakeLights {
			listed = append(listed, model.Object{
				"name": light.id + "@" + light.component, "component": light.component, "readonly": light.readOnly, "states": anyList(light.states),
			})
		}
	} else {
		result, err := c.intake.Ask(c.ctx, n.ID, steps.RequestIndicators, nil, c.actor())
		if err != nil {
			return nil, err
		}
		listed = listOfType[model.Object](result)
	}
	for _, indicator := range listed {
		indicator["links"] = c.links("nodes/" + c.param("node") + "/management/indicators/" + url.PathEscape(model.Text(indicator, "name")))
	}
	return model.Object{"indicators": anyList(listed)}, nil
}

// onIndicator makes a handler that is given the two parts of the indicator's name in the path.
func onIndicator(handle func(c *call, n *node, id, component string) (any, error)) func(*call) (any, error) {
	return onNode(func(c *call, n *node) (any, error) {
		id, component, found := strings.Cut(c.param("indicator"), "@")
		if _, err := label("The indicator's name", c.param("indicator")); err != nil || !found {
			return nil, invalid("An indicator is named as ID@component.")
		}
		return handle(c, n, id, component)
	})
}

func showIndicator(c *call, n *node, id, component string) (any, error) {
	if n.Interface("management") != fakeInterface {
		return c.intake.Ask(c.ctx, n.ID, steps.RequestIndicator, model.Object{"id": id, "component": component}, c.actor())
	}
	for _, light := range fakeLights {
		if light.id == id && light.component == component {
			return model.Object{"state": "on"}, nil
		}
	}
	return nil, invalid("Node %s has no indicator %q.", n.Label(), c.param("indicator"))
}

func setIndicator(c *call, n *node, id, component string) (any, error) {
	return c.intake.Ask(c.ctx, n.ID, steps.RequestSetIndicator, model.Object{"id": id, "component": component, "state": c.args.text("state")}, c.actor())
}
