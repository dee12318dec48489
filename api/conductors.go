package api

import (
	"net/http"
	"net/url"
	"time"

	"unironic/db"
	"unironic/db/model"
)

var conductors = collection[model.Conductor]{
	view: db.ConductorNames, path: "conductors", marker: "hostname", short: []string{"hostname", "conductor_group", "alive"},
	form: form[model.Conductor]{fields: []field[model.Conductor]{
		{name: "hostname", is: plain(nil, func(c *model.Conductor) *string { return &c.Name })},
		{name: "conductor_group", is: plain(nil, func(c *model.Conductor) *string { return &c.Group })},
		{name: "alive", is: computed(func(_ *call, c *model.Conductor) any { return c.Alive })},
		{name: "created_at", is: moment(func(c *model.Conductor) *time.Time { return &c.CreatedAt })},
		{name: "updated_at", is: moment(func(c *model.Conductor) *time.Time { return &c.UpdatedAt })},
		{name: "drivers", is: computed(func(c *call, _ *model.Conductor) any {
			var names []any
			for _, hardware := range c.intake.HardwareTypes() {
				names = append(names, hardware.Name)
			}
			return names
		})},
		{name: "links", is: computed(func(c *call, of *model.Conductor) any { return c.links("conductors/" + url.PathEscape(of.Name)) })},
	}},
}

func conductorRoutes() []route {
	return since(49, conductors.listRoute(""),
		route{method: http.MethodGet, pattern: "/v1/conductors/{id}", status: http.StatusOK, takes: fieldsArgument, handle: showConductor})
}

func showConductor(c *call) (any, error) {
	if _, err := label("The host name", c.param("id")); err != nil {
		return nil, err
	}
	found, err := db.ConductorNames.Find(c.ctx, c.store, "name", c.param("id"))
	if err != nil {
		return nil, err
	}
	return conductors.renderRequested(c, found)
}
