package ops

import (
	"net/http"

	"unironic/api/rest"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/openapi"
)

// Probes answers a supervisor's questions about the process.
type Probes struct {
	Catalog *catalog.Catalog
	// RolesReady, if set, returns why another role of the process cannot do its job.
	RolesReady func() error
}

// Routes lists /unironic/live and /unironic/ready.
func (p Probes) Routes() (routes []rest.Route) {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		routes = append(routes,
			rest.Route{
				Method: method, Pattern: "/unironic/live", Rule: access.Open,
				Status: http.StatusOK, Handle: p.showLive,
			},
			rest.Route{
				Method: method, Pattern: "/unironic/ready", Rule: access.Open,
				Status: http.StatusOK, Handle: p.showReady,
			})
	}
	return routes
}

func descriptionRoute() rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: "/unironic/openapi.json", Rule: access.Browse,
		Status: http.StatusOK,
		Handle: func(*rest.Request) (any, error) {
			document, err := openapi.JSON()
			return rest.RawJSON(document), err
		},
	}
}

// MetricsRoute serves the metrics, which may be nil.
func MetricsRoute(metrics http.Handler) rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: rest.MetricsPath, Rule: access.ReadSystem,
		Status: http.StatusOK,
		Handle: func(*rest.Request) (any, error) {
			if metrics == nil {
				return nil, rest.NotFound("This server has no metrics.")
			}
			return metrics, nil
		},
	}
}

// showLive fails only for what a restart mends. An outage of the database is not among that.
func (p Probes) showLive(*rest.Request) (any, error) {
	if err := p.Catalog.NeedsRestart(); err != nil {
		return nil, err
	}
	return model.Object{"status": "live"}, nil
}

func (p Probes) showReady(r *rest.Request) (any, error) {
	err := p.Catalog.Ready(r.Ctx)
	if err == nil && p.RolesReady != nil {
		err = p.RolesReady()
	}
	if err != nil {
		return nil, err
	}
	return model.Object{"status": "ready"}, nil
}
