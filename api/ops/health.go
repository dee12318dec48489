package ops

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"unironic/api/auth"
	"unironic/api/rest"
	"unironic/db/model"
	"unironic/openapi"
)

// readyTimeout is shorter than a probe's own, so that a database that hangs gets a 503 and not silence.
const readyTimeout = 3 * time.Second

func (h *Handlers) healthRoutes() []rest.Route {
	routes := []rest.Route{{
		Method: http.MethodGet, Pattern: "/unironic/openapi.json", Rule: auth.Read,
		Status: http.StatusOK,
		Handle: func(*rest.Request) (any, error) {
			document, err := openapi.JSON()
			return rest.RawJSON(document), err
		},
	}}
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		routes = append(routes,
			rest.Route{
				Method: method, Pattern: "/unironic/live", Rule: auth.Open,
				Status: http.StatusOK, Handle: showLive,
			},
			rest.Route{
				Method: method, Pattern: "/unironic/ready", Rule: auth.Open,
				Status: http.StatusOK, Handle: h.showReady,
			})
	}
	return routes
}

// MetricsRoute serves the metrics, which may be nil.
func MetricsRoute(metrics http.Handler) rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: rest.MetricsPath, Rule: auth.Read,
		Status: http.StatusOK,
		Handle: func(*rest.Request) (any, error) {
			if metrics == nil {
				return nil, rest.NotFound("This server has no metrics.")
			}
			return metrics, nil
		},
	}
}

func showLive(*rest.Request) (any, error) { return model.Object{"status": "live"}, nil }

func (h *Handlers) showReady(r *rest.Request) (any, error) {
	ctx, cancel := context.WithTimeout(r.Ctx, readyTimeout)
	defer cancel()
	if err := h.catalog.Ping(ctx); err != nil {
		return nil, fmt.Errorf("%w %w", model.Refuse(model.Unavailable, "The database does not answer."), err)
	}
	return model.Object{"status": "ready"}, nil
}
