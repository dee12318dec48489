package metrics

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

// censusTimeout lets a scrape answer in time even when the database hangs.
const censusTimeout = 3 * time.Second

var (
	databaseUp = prometheus.NewDesc("unironic_database_up",
		"1 if the database answered this scrape. If not, the fleet's gauges are left out.", nil, nil)
	nodes = prometheus.NewDesc("unironic_nodes",
		"Nodes by provision state.", []string{"state"}, nil)
	inMaintenance = prometheus.NewDesc("unironic_nodes_in_maintenance",
		"Nodes in maintenance, by their fault, or requested if a client put them there.", []string{"cause"}, nil)
	unhealthy = prometheus.NewDesc("unironic_nodes_unhealthy",
		"Nodes whose BMC reports Warning or Critical, for the system or for its parts.",
		[]string{"health", "maintenance"}, nil)
	liveConductors = prometheus.NewDesc("unironic_live_conductors",
		"Conductors that are heard from, and whose leases have not expired.", nil, nil)
	stalled = prometheus.NewDesc("unironic_stalled_operations",
		"Operations whose conductor has stopped, or whose group has none alive.", nil, nil)
	rollouts = prometheus.NewDesc("unironic_rollouts",
		"Rollouts that have not ended, by state.", []string{"state"}, nil)
	workAge = prometheus.NewDesc("unironic_oldest_due_work_age_seconds",
		"How long the oldest plan or call has been due with no conductor on it.", nil, nil)
	pollAge = prometheus.NewDesc("unironic_oldest_due_poll_age_seconds",
		"How long the oldest power poll has been due with no conductor on it.", nil, nil)
)

var faults = []model.Fault{
	model.NoFault, model.PowerFailure, model.CleanFailure, model.ServiceFailure, model.RescueAbortFailure,
}

// fleet collects what the database knows, which is the same from every process.
type fleet struct {
	store *db.Store
	log   zerolog.Logger
}

func (fleet) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{
		databaseUp, nodes, inMaintenance, unhealthy, liveConductors, stalled, rollouts, workAge, pollAge,
	} {
		out <- description
	}
}

func (f fleet) Collect(out chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	census, err := f.store.Census(ctx)
	if err != nil {
		f.log.Warn().Err(err).Msg("a scrape goes without the fleet's gauges")
		gauge(databaseUp, 0)
		return
	}
	gauge(databaseUp, 1)
	for _, state := range lifecycle.States() {
		gauge(nodes, float64(census.Nodes[state]), string(state))
	}
	for _, fault := range faults {
		gauge(inMaintenance, float64(census.InMaintenance[fault]), cmp.Or(string(fault), "requested"))
	}
	for _, level := range []string{model.HealthWarning, model.HealthCritical} {
		gauge(unhealthy, float64(census.Unhealthy[level]), level, "false")
		gauge(unhealthy, float64(census.UnhealthyInMaintenance[level]), level, "true")
	}
	for _, state := range []model.RolloutState{model.RolloutRunning, model.RolloutPaused, model.RolloutCancelling} {
		gauge(rollouts, float64(census.Rollouts[state]), string(state))
	}
	gauge(liveConductors, float64(census.LiveConductors))
	gauge(stalled, float64(census.Stalled))
	gauge(workAge, census.WorkOverdue.Seconds())
	gauge(pollAge, census.PollOverdue.Seconds())
}
