// Package api serves Ironic's REST API, and our additions under /unironic/.
//
// Ironic's routes answer as Ironic does. One table of fields for each resource drives rendering,
// creation, JSON Patch, fields=, sort_key= and the version gates. No request gets a 500 for its
// content, and no secret reaches an answer or the log.
package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"unironic/conductor/intake"
	"unironic/db"
)

// Config is what the API needs.
type Config struct {
	Store  *db.Store
	Intake *intake.Intake
	Log    zerolog.Logger
	// PublicURL starts the links in answers. If empty, they use the request's host.
	PublicURL string
	// HtpasswdFile turns on basic authentication. It is read again when it changes.
	HtpasswdFile string
	// ReadOnlyUsers are refused every request that could change something.
	ReadOnlyUsers []string
	// Metrics, if set, is served at /metrics to every user.
	Metrics http.Handler
	// Observe, if set, is told of each request but a stream. The route is a pattern, or "" if none
	// matched, and the method is a known one or "other", so that a client cannot invent labels.
	Observe func(method, route string, status int, took time.Duration)
}

type server struct {
	store     *db.Store
	intake    *intake.Intake
	log       zerolog.Logger
	publicURL string
	metrics   http.Handler
	observe   func(method, route string, status int, took time.Duration)
	// auth is nil without authentication.
	auth        *authenticator
	crossOrigin http.CrossOriginProtection
	router      *chi.Mux
	// routes holds each route under its method and pattern.
	routes map[string]*route
	feed   feed
	// running holds, for each *http.Server that has had a stream, a context that ends at its shutdown.
	running sync.Map
}

// New returns the API's handler. It starts no goroutine.
func New(cfg Config) (http.Handler, error) {
	return newServer(cfg, slices.Concat(allRoutes(), liveRoutes()))
}

func newServer(cfg Config, routes []route) (http.Handler, error) {
	s := &server{
		store: cfg.Store, intake: cfg.Intake, log: cfg.Log, router: chi.NewMux(), routes: map[string]*route{},
		metrics: cfg.Metrics, observe: cfg.Observe, feed: feed{store: cfg.Store},
		publicURL: strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(cfg.PublicURL), "/"), "/v1"),
	}
	if public, err := url.Parse(s.publicURL); s.publicURL != "" &&
		(err != nil || public.Host == "" || public.User != nil || public.Scheme != "http" && public.Scheme != "https") {
		return nil, errors.New("the API's public URL must have the form https://host:port, without a user or password")
	}
	var err error
	if s.auth, err = newAuthenticator(cfg); err != nil {
		return nil, err
	}
	for _, route := range routes {
		s.routes[route.method+" "+route.pattern] = &route
		// The router only matches; answer calls the handler.
		s.router.Method(route.method, route.pattern, http.NotFoundHandler())
	}
	return s, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	c := &call{server: s, ctx: r.Context(), w: w, request: r, requestID: "req-" + uuid.NewString()}
	c.setHeader("X-Openstack-Request-Id", c.requestID)
	c.setHeader("Openstack-Request-Id", c.requestID)

	body, err := c.answer()
	if err != nil {
		c.status, body = c.fault(err)
	}
	c.write(body)
	took := time.Since(started)
	c.logAccess(err, took)
	// A stream's length is no measure of speed.
	if s.observe != nil && w.Header().Get("Content-Type") != eventStreamType {
		method, pattern := "other", ""
		if slices.Contains(methods, r.Method) {
			method = r.Method
		}
		if c.route != nil {
			pattern = c.route.pattern
		}
		s.observe(method, pattern, c.status, took)
	}
}

// answer takes a request through its checks and its handler.
func (c *call) answer() (body any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	routeErr := c.findRoute()
	if err := c.authorize(); err != nil {
		return nil, err
	}
	if err := c.negotiate(); err != nil {
		return nil, err
	}
	if routeErr != nil {
		return nil, routeErr
	}
	if err := c.route.checkVersion(c.version); err != nil {
		return nil, err
	}
	release, err := c.readInput()
	defer release()
	if err != nil {
		return nil, err
	}
	c.status = c.route.status
	return c.route.handle(c)
}

func (c *call) write(body any) {
	if body == nil {
		c.w.WriteHeader(c.status)
		return
	}
	if handler, raw := body.(http.Handler); raw {
		handler.ServeHTTP(statusKeeper{c.w, &c.status}, c.request)
		return
	}
	encoded, ready := body.(rawJSON)
	if !ready {
		encoded = appendJSON(nil, body)
	}
	c.setHeader("Content-Type", "application/json")
	c.setHeader("X-Content-Type-Options", "nosniff")
	c.setHeader("Content-Length", fmt.Sprint(len(encoded)))
	c.w.WriteHeader(c.status)
	_, _ = c.w.Write(encoded) // the client has gone
}

// statusKeeper notes the status of an answer that writes itself.
type statusKeeper struct {
	http.ResponseWriter
	status *int
}

func (k statusKeeper) WriteHeader(status int) {
	*k.status = status
	k.ResponseWriter.WriteHeader(status)
}

func (k statusKeeper) Unwrap() http.ResponseWriter { return k.ResponseWriter }

// logAccess leaves out queries, bodies and the wording of most refusals, which may quote them.
func (c *call) logAccess(err error, took time.Duration) {
	level := zerolog.InfoLevel
	switch {
	case errors.Is(err, context.Canceled):
		level = zerolog.DebugLevel
	case c.status == http.StatusInternalServerError:
		level = zerolog.ErrorLevel
	case c.status == http.StatusServiceUnavailable:
		level = zerolog.WarnLevel
	case c.status == http.StatusUnauthorized, c.status == http.StatusConflict:
	case c.reads(), err == nil && c.route.frequent:
		level = zerolog.DebugLevel
	}
	entry := c.log.WithLevel(level).Str("request_id", c.requestID).Str("method", brief(c.request.Method)).
		Str("path", brief(c.request.URL.Path)).Int("status", c.status).Dur("took", took).Str("client", c.request.RemoteAddr)
	if c.user != "" {
		entry = entry.Str("user", c.user)
	}
	// Nobody sees the answer to a heartbeat, so its refusal is logged too.
	if c.status == http.StatusConflict || c.status >= http.StatusInternalServerError || c.route != nil && c.route.frequent {
		entry = entry.Err(err)
	}
	entry.Msg("request")
}
