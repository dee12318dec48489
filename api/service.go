package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"unironic/db/model"
	"unironic/openapi"
)

// readyPatience answers a probe before the prober gives up on a database that hangs.
const readyPatience = 3 * time.Second

// metricsPath is outside /unironic because Prometheus looks there by default.
const metricsPath = "/metrics"

func serviceRoutes() []route {
	routes := []route{{
		method: http.MethodGet, pattern: "/unironic/openapi.json", status: http.StatusOK,
		handle: func(*call) (any, error) {
			document, err := openapi.JSON()
			return rawJSON(document), err
		},
	}, {
		method: http.MethodGet, pattern: metricsPath, status: http.StatusOK, handle: showMetrics,
	}}
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		routes = append(routes,
			route{method: method, pattern: "/unironic/live", status: http.StatusOK, open: true, handle: showLive},
			route{method: method, pattern: "/unironic/ready", status: http.StatusOK, open: true, handle: showReady})
	}
	return routes
}

func showMetrics(c *call) (any, error) {
	if c.metrics == nil {
		return nil, missing("This server has no metrics.")
	}
	return c.metrics, nil
}

func showLive(*call) (any, error) { return model.Object{"status": "live"}, nil }

func showReady(c *call) (any, error) {
	ctx, cancel := context.WithTimeout(c.ctx, readyPatience)
	defer cancel()
	if err := c.store.Ping(ctx); err != nil {
		return nil, fmt.Errorf("%w %w", model.Refuse(model.Unavailable, "The database does not answer."), err)
	}
	return model.Object{"status": "ready"}, nil
}
