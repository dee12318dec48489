package rest

import (
	"net/http"
	"strings"

	"unironic/internal/access"

	"github.com/go-chi/chi/v5"
)

// MetricsPath is outside /unironic because Prometheus looks there by default.
const MetricsPath = "/metrics"

// Handler returns the answer's body: a JSON value, nil for none, or an http.Handler that writes the answer itself.
type Handler = func(*Request) (any, error)

// Route is one method on one path.
type Route struct {
	Method, Pattern string
	Rule            *access.Rule
	// Status is that of a successful answer.
	Status int
	Handle Handler
	// Since is the first version that has the route. Before it the status is EarlyStatus, or else 404.
	Since, EarlyStatus int

	// Args come from the query, and from the body unless that is a document. Required names those that must be given.
	Args     Members
	Required []string
	// Document means that the body is not a set of arguments. The handler reads it from Request.Body.
	Document bool
	// MaxBody raises the limit on the body's size, in bytes.
	MaxBody int64

	// Acts marks a GET that may change something.
	Acts bool
	// Frequent routes log their successes at debug level, as reads do.
	Frequent bool
}

// Since makes routes begin no earlier than a version.
func Since(minor int, routes ...Route) []Route {
	for i := range routes {
		routes[i].Since = max(routes[i].Since, minor)
	}
	return routes
}

// SinceOrNotAllowed is Since for the resources whose writes are a 405 before their version.
func SinceOrNotAllowed(minor int, routes ...Route) []Route {
	for i := range routes {
		if routes[i].Method != http.MethodGet {
			routes[i].EarlyStatus = http.StatusMethodNotAllowed
		}
	}
	return Since(minor, routes...)
}

// readsBody is also true of some GETs and DELETEs: gophercloud sends a subscription's id in the body,
// and openstacksdk the kinds of media to detach.
func (r *Route) readsBody() bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		return r.Document
	case http.MethodDelete:
		return r.Document || len(r.Args) > 0
	default:
		return true
	}
}

func (r *Route) checkVersion(version int) error {
	switch {
	case version >= r.Since:
		return nil
	case r.EarlyStatus != 0:
		return TooEarly(r.EarlyStatus, "This request", r.Since)
	default:
		return TooEarly(http.StatusNotFound, "This request", r.Since)
	}
}

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
}

// findRoute sets the request's path, route and path parameters.
func (s *Server) findRoute(r *Request) error {
	r.path = strings.TrimRight(r.HTTP.URL.Path, "/")
	// Before 1.91 a path may end in .json, if the request names a version.
	if major, minor, ok := parseVersion(r.HTTP.Header.Get(VersionHeader)); ok && major == 1 && minor < 91 {
		r.path, r.jsonSuffix = strings.CutSuffix(r.path, ".json")
	}
	switch first, _, _ := strings.Cut(strings.TrimPrefix(r.path, "/"), "/"); {
	case r.path == "":
		r.path = "/"
	case first != "v1" && first != "unironic" && r.path != MetricsPath:
		r.path = "/v1" + r.path
	}

	match := chi.NewRouteContext()
	if r.Route = s.routes[r.HTTP.Method+" "+s.router.Find(match, r.HTTP.Method, r.path)]; r.Route != nil {
		r.params = match
		return nil
	}
	var allowed []string
	for _, method := range methods {
		if s.router.Match(chi.NewRouteContext(), method, r.path) {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return Refuse(http.StatusNotFound, "The resource could not be found.")
	}
	if method := r.HTTP.Method; (method == http.MethodDelete || method == http.MethodPatch) &&
		s.router.Match(chi.NewRouteContext(), method, r.path+"/item") {
		return Invalid("The path names a collection. Add the identifier of one item.")
	}
	r.SetHeader("Allow", strings.Join(allowed, ", "))
	return Refuse(http.StatusMethodNotAllowed, "The method is not allowed for this resource, which takes %s.",
		strings.Join(allowed, ", "))
}
