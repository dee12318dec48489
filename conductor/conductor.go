// Package conductor leases nodes and runs their plans.
//
// No work lives only in a process's memory: each step is committed before the next begins, so any
// conductor can go on where another stopped. A conductor touches a machine only under the node's
// lease, and stops before a lease that it cannot renew may pass on. The database's clock decides.
package conductor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/steps"
	"unironic/db"
)

const (
	housekeepingInterval = time.Hour
	historyPerNode       = 1000
	// shutdownTimeout bounds handing over leases and closing BMC sessions.
	shutdownTimeout = 3 * time.Second
	// databasePause keeps a database outage from becoming a busy loop.
	databasePause = 250 * time.Millisecond
)

// Config is what a conductor needs.
type Config struct {
	Store *db.Store
	Log   zerolog.Logger
	// Name is a label. Leases belong to a random id.
	Name  string
	Group string
	// Tools needs its Settings, Cache, Preparer and BMCs. Stop closes the BMCs.
	Tools steps.Tools

	LeaseTTL          time.Duration
	PowerSyncInterval time.Duration
	// RestorePower switches a machine back when a poll finds its power changed.
	RestorePower bool
	// HistoryRetention is how long the history of a deleted node is kept.
	HistoryRetention time.Duration
	// Observer may be nil.
	Observer Observer
}

// Conductor runs plans, calls and power polls for the nodes of its group.
type Conductor struct {
	Config

	due     chan struct{}
	revoked chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start registers a conductor and sets it to work until Stop.
func Start(ctx context.Context, cfg Config) (*Conductor, error) {
	if cfg.Name == "" {
		return nil, errors.New("a conductor needs a name")
	}
	cfg.LeaseTTL = cmp.Or(cfg.LeaseTTL, 15*time.Second)
	cfg.PowerSyncInterval = cmp.Or(cfg.PowerSyncInterval, time.Minute)
	cfg.HistoryRetention = cmp.Or(cfg.HistoryRetention, 90*24*time.Hour)
	if cfg.Observer == nil {
		cfg.Observer = unobserved{}
	}
	cfg.Tools.Settings = cfg.Tools.WithDefaults()
	c := &Conductor{Config: cfg, due: make(chan struct{}, 1), revoked: make(chan struct{}, 1)}

	first, err := c.register(ctx)
	if err != nil {
		return nil, err
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.running.Go(func() { c.Store.Listen(ctx, c.hear) })
	c.running.Go(func() { c.keepHouse(ctx) })
	c.running.Go(func() { c.serve(ctx, first) })
	return c, nil
}

// Stop cancels the running steps and hands their nodes over at once. It is safe to call twice.
func (c *Conductor) Stop() {
	c.stop()
	c.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	c.Tools.BMCs.Close(ctx)
}

// serve goes from one tenure to the next, as often as the database loses sight of us.
func (c *Conductor) serve(ctx context.Context, current *leaseHolder) {
	for {
		if current != nil {
			current.run(ctx)
		}
		if !sleep(ctx, databasePause) {
			return
		}
		current, _ = c.register(ctx) // the outage is in the log already
	}
}

func (c *Conductor) hear(signal db.Signal) {
	if signal == db.SignalRevoked {
		nudge(c.revoked)
	} else {
		nudge(c.due)
	}
}

func (c *Conductor) keepHouse(ctx context.Context) {
	for {
		err := errors.Join(c.Store.PruneHistory(ctx, historyPerNode, c.HistoryRetention), c.Store.PruneRuns(ctx), c.Store.PruneConductors(ctx))
		if err != nil && ctx.Err() == nil {
			c.Log.Warn().Err(err).Msg("could not prune old history")
		}
		if !sleep(ctx, housekeepingInterval) {
			return
		}
	}
}

func nudge(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
