package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

// collectionsSince holds the links of /v1, each with the version that it came with.
var collectionsSince = map[string]int{
	"chassis": 1, "nodes": 1, "ports": 1, "drivers": 1, "lookup": 22, "heartbeat": 22, "portgroups": 23, "volume": 32,
	"conductors": 49, "allocations": 52, "events": 54, "deploy_templates": 55, "shards": 82, "continue_inspection": 84,
	"runbooks": 92, "inspection_rules": 96,
}

func discoveryRoutes() []rest.Route {
	var routes []rest.Route
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		routes = append(routes,
			rest.Route{
				Method: method, Pattern: "/", Rule: access.Open,
				Status: http.StatusOK, Handle: showRoot,
			},
			rest.Route{
				Method: method, Pattern: "/v1", Rule: access.Open,
				Status: http.StatusOK, Handle: showV1,
			})
	}
	return routes
}

func showRoot(r *rest.Request) (any, error) {
	version := describeVersions(r)
	return model.Object{
		"name":            "OpenStack Ironic API",
		"description":     "unironic provisions bare metal machines through the API of OpenStack Ironic.",
		"default_version": version,
		"versions":        []any{version},
	}, nil
}

func describeVersions(r *rest.Request) model.Object {
	return model.Object{
		"id": "v1", "status": "CURRENT", "min_version": rest.VersionText(rest.MinVersion),
		"version": rest.VersionText(rest.MaxVersion),
		"links":   []any{model.Object{"href": r.BaseURL() + "/v1/", "rel": "self"}},
	}
}

func showV1(r *rest.Request) (any, error) {
	index := model.Object{
		"id": "v1",
		"links": []any{
			model.Object{"href": r.BaseURL() + "/v1/", "rel": "self"},
			model.Object{
				"href": "https://docs.openstack.org/api-ref/baremetal/", "rel": "describedby", "type": "text/html",
			},
		},
		"media_types": model.Object{"base": "application/json", "type": "application/vnd.openstack.ironic.v1+json"},
		"version":     describeVersions(r),
	}
	for name, since := range collectionsSince {
		if r.Version >= since {
			index[name] = r.Links(name + "/")
		}
	}
	return index, nil
}
