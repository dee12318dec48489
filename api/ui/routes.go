package ui

import (
	"net/http"
	"slices"

	"unironic/api/auth"
	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

// signInFiles are those that a browser needs before it has signed in.
var signInFiles = []string{"login.js", "login.css", "page.css", "icon.svg"}

// Routes serve the dashboard, and its page for signing in through Keystone.
func Routes(guard *auth.Guard) []rest.Route {
	get := func(pattern string, rule *access.Rule, args rest.Members, handle rest.Handler) rest.Route {
		return rest.Route{
			Method: http.MethodGet, Pattern: pattern, Rule: rule, Status: http.StatusOK, Args: args, Handle: handle,
		}
	}
	return []rest.Route{
		get(auth.DashboardPath, access.Browse, rest.Members{auth.LocalArgument: rest.AnyText},
			func(r *rest.Request) (any, error) { return serveFile(r, indexPage) }),
		get("/unironic/ui/{file}", access.Browse, nil,
			func(r *rest.Request) (any, error) { return serveFile(r, r.Param("file")) }),
		get(auth.SignInPath, access.Open, nil,
			func(r *rest.Request) (any, error) {
				if err := guard.RequireKeystone(); err != nil {
					return nil, err
				}
				return serveFile(r, "login.html")
			}),
		get(auth.SignInPath+"/{file}", access.Open, nil, func(r *rest.Request) (any, error) {
			if name := r.Param("file"); slices.Contains(signInFiles, name) {
				return serveFile(r, name)
			}
			return nil, rest.NotFound("The page for signing in has no such file.")
		}),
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
