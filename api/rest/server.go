package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"unironic/db/model"
	"unironic/internal/budget"
)

// EventStreamType is the media type of an answer that has no end.
const EventStreamType = "text/event-stream"

// Config is what a Server needs beside its routes.
type Config struct {
	Log zerolog.Logger
	// PublicURL starts the links in answers. If empty, they use the request's host.
	PublicURL string
	// Authorize refuses a request, or sets its user. It is asked first, also about a request that has no route.
	Authorize func(*Request) error
	// Budget admits large requests. If nil, the server has one of its own.
	Budget *budget.Budget
	// Outage, if set, returns why no request can succeed just now. Those that wait for the budget get it as their answer.
	Outage func() error
	// Observe, if set, is told of each request but a stream. The route is a pattern, or "" if none matched, and the
	// method is a known one or "other", so that a client cannot invent labels.
	Observe func(method, route string, status int, took time.Duration)
}

// Server answers requests by a set of routes.
type Server struct {
	cfg    Config
	router *chi.Mux
	// routes holds each route under its method and pattern.
	routes map[string]*Route
}

// NewServer refuses a route that has no rule. It starts no goroutine.
func NewServer(cfg Config, routes []Route) (*Server, error) {
	cfg.PublicURL = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(cfg.PublicURL), "/"), "/v1")
	if public, err := url.Parse(cfg.PublicURL); cfg.PublicURL != "" &&
		(err != nil || public.Host == "" || public.User != nil || public.Scheme != "http" && public.Scheme != "https") {
		return nil, errors.New("the API's public URL must have the form https://host:port, without a user or password")
	}
	if cfg.Budget == nil {
		cfg.Budget = budget.New(budget.DefaultWait)
	}
	s := &Server{cfg: cfg, router: chi.NewMux(), routes: map[string]*Route{}}
	for _, route := range routes {
		if route.Rule == nil {
			return nil, fmt.Errorf("the route %s %s has no rule for who may use it", route.Method, route.Pattern)
		}
		s.routes[route.Method+" "+route.Pattern] = &route
		// The router only matches. The handler is called by answer.
		s.router.Method(route.Method, route.Pattern, http.NotFoundHandler())
	}
	return s, nil
}

// ServeHTTP sets incoming.Pattern to that of the route, as http.ServeMux does.
func (s *Server) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	started := time.Now()
	r := &Request{
		Ctx: incoming.Context(), HTTP: incoming, ID: "req-" + uuid.NewString(), Log: &s.cfg.Log,
		w: w, publicURL: s.cfg.PublicURL,
		incoming: s.cfg.Budget.Incoming.Open(), work: s.cfg.Budget.Work.Open(), outgoing: s.cfg.Budget.Outgoing.Open(),
	}
	r.incoming.Futile, r.work.Futile = s.cfg.Outage, s.cfg.Outage
	r.Ctx = budget.With(r.Ctx, r.work)
	defer r.incoming.Release()
	defer r.work.Release()
	defer r.outgoing.Release()
	r.SetHeader("X-Openstack-Request-Id", r.ID)
	r.SetHeader("Openstack-Request-Id", r.ID)

	body, err := s.answer(r)
	if err != nil {
		r.Status, body = errorAnswer(r, err)
	}
	brokeOff := write(r, body)
	if brokeOff != nil {
		r.Status, _ = errorAnswer(r, brokeOff)
		err = fmt.Errorf("the answer broke off: %w", brokeOff)
	}
	took := time.Since(started)
	logAccess(r, err, took)
	incoming.Pattern = ""
	if r.Route != nil {
		incoming.Pattern = r.Route.Pattern
	}
	// How long a stream lasts says nothing about speed.
	if s.cfg.Observe != nil && w.Header().Get("Content-Type") != EventStreamType && r.Status != http.StatusSwitchingProtocols {
		method := "other"
		if slices.Contains(methods, incoming.Method) {
			method = incoming.Method
		}
		s.cfg.Observe(method, incoming.Pattern, r.Status, took)
	}
	if brokeOff != nil {
		// The connection is cut without the last chunk, so that no client takes the answer for a whole one.
		panic(http.ErrAbortHandler)
	}
}

// answer takes a request through its checks and its handler.
func (s *Server) answer(r *Request) (body any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	routeErr := s.findRoute(r)
	if err := s.cfg.Authorize(r); err != nil {
		return nil, err
	}
	if err := negotiate(r); err != nil {
		return nil, err
	}
	if routeErr != nil {
		return nil, routeErr
	}
	if err := r.Route.checkVersion(r.Version); err != nil {
		return nil, err
	}
	r.work.Copies = !r.Reads() || r.HidesSecrets
	if err := readInput(r); err != nil {
		return nil, err
	}
	r.Status = r.Route.Status
	if body, err = r.Route.Handle(r); err != nil {
		return nil, err
	}
	if err := r.checkPermitted(); err != nil {
		return nil, err
	}
	return r.redactBody(body)
}

// logAccess leaves out queries, bodies and the wording of most refusals, which may quote them.
func logAccess(r *Request, err error, took time.Duration) {
	level := zerolog.InfoLevel
	switch {
	case errors.Is(err, context.Canceled):
		level = zerolog.DebugLevel
	case r.Status == http.StatusInternalServerError:
		level = zerolog.ErrorLevel
	case r.Status == http.StatusServiceUnavailable:
		level = zerolog.WarnLevel
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden, r.Status == http.StatusConflict:
	case r.Reads(), err == nil && r.Route.Frequent:
		level = zerolog.DebugLevel
	}
	entry := r.Log.WithLevel(level).Str("request_id", r.ID).Str("method", model.Brief(r.HTTP.Method)).
		Str("path", model.Brief(r.HTTP.URL.Path)).Int("status", r.Status).Dur("took", took).
		Str("client", r.HTTP.RemoteAddr)
	if r.User != "" {
		entry = entry.Str("user", r.User)
	}
	if r.Project != "" {
		entry = entry.Str("project", r.Project)
	}
	// Frequent routes are called by agents, so no person would otherwise see why a request was refused.
	if r.Status == http.StatusConflict || r.Status >= http.StatusInternalServerError ||
		r.Route != nil && r.Route.Frequent {
		entry = entry.Err(err)
	}
	entry.Msg("request")
}
