package ui

import (
	"net/http"

	"unironic/api/auth"
	"unironic/api/rest"
	"unironic/db/model"
)

// Routes serve the dashboard.
func Routes() []rest.Route {
	return []rest.Route{
		{Method: http.MethodGet, Pattern: "/unironic", Status: http.StatusOK, Rule: auth.Read, Handle: func(r *rest.Request) (any, error) { return serveFile(r, Page) }},
		{
			Method: http.MethodGet, Pattern: "/unironic/ui/{file}", Status: http.StatusOK, Rule: auth.Read,
			Handle: func(r *rest.Request) (any, error) { return serveFile(r, r.Param("file")) },
		},
	}
}

func serveFile(r *rest.Request, name string) (any, error) {
	content, mediaType, found := File(name)
	if !found {
		return nil, rest.NotFound("The dashboard has no file %q.", model.Brief(name))
	}
	r.SetHeader("Content-Security-Policy", Policy)
	r.SetHeader("Referrer-Policy", "no-referrer")
	r.SetHeader("Cache-Control", "no-cache")
	return rest.File{MediaType: mediaType, Content: content}, nil
}
