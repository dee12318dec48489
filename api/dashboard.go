package api

import (
	"net/http"

	"unironic/api/ui"
)

func dashboardRoutes() []route {
	return []route{
		{method: http.MethodGet, pattern: "/unironic", status: http.StatusOK, handle: func(c *call) (any, error) { return c.dashboardFile(ui.Page) }},
		{
			method: http.MethodGet, pattern: "/unironic/ui/{file}", status: http.StatusOK,
			handle: func(c *call) (any, error) { return c.dashboardFile(c.param("file")) },
		},
	}
}

func (c *call) dashboardFile(name string) (any, error) {
	content, mediaType, found := ui.File(name)
	if !found {
		return nil, missing("The dashboard has no file %q.", brief(name))
	}
	c.setHeader("Content-Security-Policy", ui.Policy)
	c.setHeader("Referrer-Policy", "no-referrer")
	c.setHeader("Cache-Control", "no-cache")
	return file{mediaType, content}, nil
}
