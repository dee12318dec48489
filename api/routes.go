package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
)

// route is one method on one path.
type route struct {
	method, pattern string
	// status is the answer's when handle succeeds.
	status int
	// handle returns the answer's body, or nil for none, or an http.Handler that writes the answer.
	handle func(*call) (any, error)

	// since is the first minor version that has the route; before it the status is early, or 404.
	since, early int
	// takes are the arguments. They come from the query, and from the body unless that is a document.
	takes members
	needs []string
	// document means that the body is a thing of its own, left in call.body.
	document bool
	// large raises the limit on the body.
	large *largeBodies

	// open routes need no credentials.
	open bool
	// acts marks a GET that may change something.
	acts bool
	// frequent routes log their successes at debug level, as reads do.
	frequent bool
}

// allRoutes are those that a client of the API calls for one answer.
func allRoutes() []route {
	return slices.Concat(
		discoveryRoutes(), serviceRoutes(), agentRoutes(), driverRoutes(), conductorRoutes(),
		nodeRoutes(), stateRoutes(), provisionRoutes(), bootDeviceRoutes(), historyRoutes(), traitRoutes(),
		vifRoutes(), consoleRoutes(), raidRoutes(), portRoutes(), portgroupRoutes(), chassisRoutes(), volumeRoutes(),
		allocationRoutes(), deployTemplateRoutes(), runbookRoutes(), inspectionRuleRoutes(), eventRoutes(),
		biosRoutes(), firmwareRoutes(), inspectionRoutes(), virtualMediaRoutes(), vendorRoutes(), indicatorRoutes(),
		nmiRoutes(), bootModeRoutes(), explainRoutes(), importRoutes(),
	)
}

// liveRoutes are the event stream, which has no end, and the dashboard's files.
func liveRoutes() []route { return append(dashboardRoutes(), streamRoute()) }

// since makes routes begin no earlier than a version.
func since(minor int, routes ...route) []route {
	for i := range routes {
		routes[i].since = max(routes[i].since, minor)
	}
	return routes
}

// sinceOrNotAllowed is since for the resources whose writes are a 405 before their version.
func sinceOrNotAllowed(minor int, routes ...route) []route {
	for i := range routes {
		if routes[i].method != http.MethodGet {
			routes[i].early = http.StatusMethodNotAllowed
		}
	}
	return since(minor, routes...)
}

// readsBody also holds for some GETs and DELETEs: gophercloud sends a subscription's id in the body,
// and openstacksdk the kinds of media to detach.
func (r *route) readsBody() bool {
	switch r.method {
	case http.MethodGet, http.MethodHead:
		return r.document
	case http.MethodDelete:
		return r.document || len(r.takes) > 0
	default:
		return true
	}
}

func (r *route) checkVersion(version int) error {
	switch {
	case version >= r.since:
		return nil
	case r.early != 0:
		return tooEarly(r.early, "This request", r.since)
	default:
		return tooEarly(http.StatusNotFound, "This request", r.since)
	}
}

var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// findRoute sets the call's path, route and path parameters.
func (c *call) findRoute() error {
	c.path = strings.TrimRight(c.request.URL.Path, "/")
	// Before 1.91 a path may end in .json, if the request names a version.
	if major, minor, ok := parseVersion(c.request.Header.Get(versionHeader)); ok && major == 1 && minor < 91 {
		c.path, c.jsonSuffix = strings.CutSuffix(c.path, ".json")
	}
	switch first, _, _ := strings.Cut(strings.TrimPrefix(c.path, "/"), "/"); {
	case c.path == "":
		c.path = "/"
	case first != "v1" && first != "unironic" && c.path != metricsPath:
		c.path = "/v1" + c.path
	}

	match := chi.NewRouteContext()
	if c.route = c.routes[c.request.Method+" "+c.router.Find(match, c.request.Method, c.path)]; c.route != nil {
		c.params = match
		return nil
	}
	var allowed []string
	for _, method := range methods {
		if c.router.Match(chi.NewRouteContext(), method, c.path) {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return refuse(http.StatusNotFound, "The resource could not be found.")
	}
	if method := c.request.Method; (method == http.MethodDelete || method == http.MethodPatch) &&
		c.router.Match(chi.NewRouteContext(), method, c.path+"/item") {
		return invalid("The path names a collection. Add the identifier of one item.")
	}
	c.setHeader("Allow", strings.Join(allowed, ", "))
	return refuse(http.StatusMethodNotAllowed, "The method is not allowed for this resource, which takes %s.", strings.Join(allowed, ", "))
}
