// Package ops serves the routes that Ironic does not have: explanations, the full history and its stream, consoles,
// import, health and metrics.
//
// As in v1, handlers read through a catalog scope and write through intake, both in the caller's name.
//
// Terms: a stream sends the history to one client as server-sent events. The feed reads the history once for all
// the streams of a process. A position is the id of the last event that a stream has sent. An item is "shown" when
// it has the form in which another Ironic's API gives it out.
package ops

import (
	"slices"
	"sync"
	"time"

	"unironic/api/auth"
	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
)

// Handlers serves our own routes.
type Handlers struct {
	catalog *catalog.Catalog
	intake  *intake.Intake
	guard   *auth.Guard
	feed    feed
	// shutdowns holds, for each *http.Server that has had a stream, a context that ends when it shuts down.
	shutdowns sync.Map
	// viewers and screens have a place for each console's socket.
	viewers, screens chan struct{}
	consoleTick      time.Duration
	keepAlive        time.Duration
}

func New(stored *catalog.Catalog, in *intake.Intake, guard *auth.Guard) *Handlers {
	return &Handlers{
		catalog: stored, intake: in, guard: guard, feed: feed{scope: stored.For(feedReader)},
		viewers: make(chan struct{}, maxViewers), screens: make(chan struct{}, maxScreens), consoleTick: consoleTick,
		keepAlive: keepAlive,
	}
}

// Routes lists those under /unironic, except for the dashboard's and the probes.
func (h *Handlers) Routes() []rest.Route {
	return slices.Concat(h.nodeRoutes(), h.explainRoutes(), h.recordingRoutes(), h.erasureRoutes(), h.importRoutes(),
		[]rest.Route{descriptionRoute(), h.historyRoute(), h.streamRoute(), h.consoleRoute(), h.enrollRoute(), h.retryRoute()})
}

// scope is what the request's caller may read.
func (h *Handlers) scope(r *rest.Request) catalog.Scope { return h.catalog.For(r.Caller()) }
