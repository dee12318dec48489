// Package api assembles the HTTP servers: the machinery of rest, the guard of auth, and the routes of v1 (Ironic's),
// ops (ours) and ui (the dashboard).
//
// It is the only part of the API that sees the store, and it hands on only a catalog, which can only read.
package api

import (
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"unironic/api/auth"
	"unironic/api/ops"
	"unironic/api/rest"
	"unironic/api/ui"
	v1 "unironic/api/v1"
	"unironic/conductor/intake"
	"unironic/conductor/rollout"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/internal/budget"
)

// Config is what the API needs.
type Config struct {
	Store  *db.Store
	Intake *intake.Intake
	Log    zerolog.Logger
	// PublicURL starts the links in answers. If empty, they use the request's host.
	PublicURL string
	Auth      auth.Config
	// Metrics, if set, is served at /metrics.
	Metrics http.Handler
	// RolesReady may be nil. See ops.Probes.
	RolesReady func() error
	// Budget is shared by all the servers of a process. If nil, each has its own.
	Budget *budget.Budget
	// Observe may be nil. See rest.Config.
	Observe func(method, route string, status int, took time.Duration)
}

// New returns the API's handler. It starts no goroutine.
func New(cfg Config) (http.Handler, error) { return assemble(cfg, apiRoutes) }

// NewInspector returns the part of ironic-inspector's API that old releases of baremetal-operator and their
// ramdisks call.
func NewInspector(cfg Config) (http.Handler, error) {
	return assemble(cfg, func(cfg Config, _ *auth.Guard) []rest.Route {
		return v1.New(catalog.New(cfg.Store), cfg.Intake).InspectorRoutes()
	})
}

// NewMetricsServer returns a handler for /metrics and the sensors, behind the API's authentication, and for the probes.
func NewMetricsServer(cfg Config) (http.Handler, error) {
	return assemble(cfg, func(cfg Config, _ *auth.Guard) []rest.Route {
		return monitoringRoutes(cfg)
	})
}

// NewExporter returns ironic-prometheus-exporter's /metrics, which has no authentication.
func NewExporter(cfg Config) (http.Handler, error) {
	return assemble(cfg, func(cfg Config, _ *auth.Guard) []rest.Route {
		return []rest.Route{ops.NewSensors(catalog.New(cfg.Store)).ExporterRoute()}
	})
}

func monitoringRoutes(cfg Config) []rest.Route {
	probes := ops.Probes{Catalog: catalog.New(cfg.Store), RolesReady: cfg.RolesReady}
	return append(probes.Routes(), ops.MetricsRoute(cfg.Metrics), ops.NewSensors(probes.Catalog).Route())
}

func apiRoutes(cfg Config, guard *auth.Guard) []rest.Route {
	stored := catalog.New(cfg.Store)
	return slices.Concat(
		v1.New(stored, cfg.Intake).Routes(),
		ops.New(stored, cfg.Intake, guard).Routes(),
		ops.NewRollouts(stored, rollout.New(cfg.Store, cfg.Intake), guard).Routes(),
		monitoringRoutes(cfg),
		guard.Routes(),
		ui.Routes(guard),
	)
}

func assemble(cfg Config, routes func(Config, *auth.Guard) []rest.Route) (http.Handler, error) {
	guard, err := auth.New(cfg.Auth, cfg.Log)
	if err != nil {
		return nil, err
	}
	server, err := rest.NewServer(rest.Config{
		Log: cfg.Log, PublicURL: cfg.PublicURL, Authorize: guard.Authorize, Budget: cfg.Budget, Observe: cfg.Observe,
		Outage: cfg.Store.Hanging,
	}, routes(cfg, guard))
	if err != nil {
		return nil, err
	}
	return server, nil
}
