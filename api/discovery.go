package api

import (
	"net/http"

	"unironic/db/model"
)

// collectionsSince holds the links of /v1, each with the version that it came with.
var collectionsSince = map[string]int{
	"chassis": 1, "nodes": 1, "ports": 1, "drivers": 1, "lookup": 22, "heartbeat": 22, "portgroups": 23, "volume": 32,
	"conductors": 49, "allocations": 52, "events": 54, "deploy_templates": 55, "shards": 82, "continue_inspection": 84,
	"runbooks": 92, "inspection_rules": 96,
}

func discoveryRoutes() []route {
	var routes []route
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		routes = append(routes,
			route{method: method, pattern: "/", status: http.StatusOK, open: true, handle: showRoot},
			route{method: method, pattern: "/v1", status: http.StatusOK, open: true, handle: showV1})
	}
	return routes
}

func showRoot(c *call) (any, error) {
	version := c.describeVersions()
	return model.Object{
		"name":            "OpenStack Ironic API",
		"description":     "unironic provisions bare metal machines through the API of OpenStack Ironic.",
		"default_version": version,
		"versions":        []any{version},
	}, nil
}

func (c *call) describeVersions() model.Object {
	return model.Object{
		"id": "v1", "status": "CURRENT", "min_version": versionText(minVersion), "version": versionText(maxVersion),
		"links": []any{model.Object{"href": c.baseURL() + "/v1/", "rel": "self"}},
	}
}

func showV1(c *call) (any, error) {
	index := model.Object{
		"id": "v1",
		"links": []any{
			model.Object{"href": c.baseURL() + "/v1/", "rel": "self"},
			model.Object{"href": "https://docs.openstack.org/api-ref/baremetal/", "rel": "describedby", "type": "text/html"},
		},
		"media_types": model.Object{"base": "application/json", "type": "application/vnd.openstack.ironic.v1+json"},
		"version":     c.describeVersions(),
	}
	for name, since := range collectionsSince {
		if c.version >= since {
			index[name] = c.links(name + "/")
		}
	}
	return index, nil
}
