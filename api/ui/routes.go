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
		{
			Method: http.MethodGet, Pattern: "/unironic", Rule: auth.Read,
			Status: http.StatusOK, Handle: func(r *rest.Request) (any, error) { return serveFile(r, indexPage) },
		},
		{
			Method: http.MethodGet, Pattern: "/unironic/ui/{file}", Rule: auth.Read,
			Status: http.StatusOK,
			Handle: func(r *rest.Request) (any, error) { return serveFile(r, r.Param("file")) },
		},
	}
}

func serveFile(r *rest.Request, name string) (any, error) {
	content, mediaType, found := readFile(name)
	if !found {
		return nil, rest.NotFound("The dashboard has no file %q.", model.Brief(name))
	}
	r.SetHeader("Content-Security-Policy", securityPolicy)
	r.SetHeader("Referrer-Policy", "no-referrer")
	r.SetHeader("Cache-Control", "no-cache")
	return rest.File{MediaType: mediaType, Content: content}, nil
}
