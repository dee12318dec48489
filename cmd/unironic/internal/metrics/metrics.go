// Package metrics tells Prometheus what this process has done and how the fleet stands.
//
// Every label's values come from a fixed set in our own code. None names a node, or repeats what a
// client, an agent or a BMC has said.
package metrics

import (
	"cmp"
	"errors"
	"net/http"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"

	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

// scrapesAtOnce keeps scrapers from using up the database connections.
const scrapesAtOnce = 4

// bmcErrorKinds are tried in order; the last matches any error.
var bmcErrorKinds = []struct {
	name string
	is   error
}{
	{"no_answer", drivers.ErrUnreachable},
	{"busy", drivers.ErrBusy},
	{"credentials_refused", drivers.ErrCredentials},
	{"other", nil},
}

// Metrics are those of one process. They are the conductor's Observer.
type Metrics struct {
	// Handler answers a scrape.
	Handler  http.Handler
	Consoles Consoles
	Webhook  Webhook

	stepDuration, bmcDuration, requestDuration *prometheus.HistogramVec
	stepErrors, bmcErrors, requests, surprises *prometheus.CounterVec
	takeovers                                  prometheus.Counter
	cacheNeeded, cacheCapacity                 prometheus.Gauge
}

// New starts no goroutine: the store is read at each scrape.
func New(store *db.Store, version string, log zerolog.Logger) *Metrics {
	collected := prometheus.NewRegistry()
	collected.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), fleet{store, log})
	add := promauto.With(collected)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "unironic_build_info", Help: "Always 1; the labels name the release.",
		ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
	}).Set(1)

	m := &Metrics{
		Handler:  promhttp.HandlerFor(collected, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce}),
		Consoles: newConsoles(add),
		Webhook:  newWebhook(add),
		stepDuration: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "unironic_step_duration_seconds", Help: "Time that steps took, with their waits and retries.",
			Buckets: []float64{.1, 1, 5, 15, 60, 180, 600, 1800, 3600, 4 * 3600},
		}, []string{"operation", "step"}),
		stepErrors: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unironic_step_errors_total", Help: "Steps that failed, after any retries.",
		}, []string{"operation", "step"}),
		bmcDuration: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "unironic_bmc_call_duration_seconds", Help: "Time that Redfish requests and IPMI sessions took.",
			Buckets: []float64{.025, .1, .25, .5, 1, 2.5, 5, 10, 20, 60},
		}, []string{"protocol"}),
		bmcErrors: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unironic_bmc_call_errors_total", Help: "Redfish requests and IPMI sessions that failed.",
		}, []string{"protocol", "kind"}),
		takeovers: add.NewCounter(prometheus.CounterOpts{
			Name: "unironic_lease_takeovers_total",
			Help: "Nodes freed from a conductor that had stopped renewing its leases.",
		}),
		cacheNeeded: add.NewGauge(prometheus.GaugeOpts{
			Name: "unironic_cache_needed_bytes", Help: "Size of the files of all boots under way; 0 without the boot role.",
		}),
		cacheCapacity: add.NewGauge(prometheus.GaugeOpts{
			Name: "unironic_cache_capacity_bytes", Help: "What this process's cache can hold; 0 without the boot role.",
		}),
		surprises: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unironic_power_surprises_total", Help: "Changes of power that no request caused, by the state found.",
		}, []string{"state"}),
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "unironic_api_requests_total", Help: "API requests answered.",
		}, []string{"method", "route", "code"}),
		requestDuration: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "unironic_api_request_duration_seconds", Help: "Time that API requests took.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10},
		}, []string{"method", "route"}),
	}
	// Start the counters at 0: Prometheus sees no increase in one that first appears at 1.
	for _, protocol := range registry.Protocols() {
		for _, kind := range bmcErrorKinds {
			m.bmcErrors.WithLabelValues(protocol.Name, kind.name)
		}
	}
	m.surprises.WithLabelValues(string(model.PowerOn))
	m.surprises.WithLabelValues(string(model.PowerOff))
	return m
}

// StepEnded implements conductor.Observer.
func (m *Metrics) StepEnded(operation model.Operation, step, outcome string, took time.Duration) {
	m.stepDuration.WithLabelValues(string(operation), step).Observe(took.Seconds())
	if failures := m.stepErrors.WithLabelValues(string(operation), step); outcome == model.StepFailed {
		failures.Inc()
	}
}

// BMCCalled is the Observe of registry.Options.
func (m *Metrics) BMCCalled(protocol string, took time.Duration, err error) {
	m.bmcDuration.WithLabelValues(protocol).Observe(took.Seconds())
	if err == nil {
		return
	}
	for _, kind := range bmcErrorKinds {
		if kind.is == nil || errors.Is(err, kind.is) {
			m.bmcErrors.WithLabelValues(protocol, kind.name).Inc()
			return
		}
	}
}

// LeasesTakenOver implements conductor.Observer.
func (m *Metrics) LeasesTakenOver(count int64) { m.takeovers.Add(float64(count)) }

// PowerSurprise implements conductor.Observer.
func (m *Metrics) PowerSurprise(found model.Power) { m.surprises.WithLabelValues(string(found)).Inc() }

// CacheMeasured takes the size of the boots' files, and what the boot service's cache can hold.
func (m *Metrics) CacheMeasured(needed, capacity int64) {
	m.cacheNeeded.Set(float64(needed))
	m.cacheCapacity.Set(float64(capacity))
}

// RequestAnswered is the API's Observe.
func (m *Metrics) RequestAnswered(method, route string, status int, took time.Duration) {
	route = cmp.Or(route, "unmatched")
	m.requests.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
	m.requestDuration.WithLabelValues(method, route).Observe(took.Seconds())
}
