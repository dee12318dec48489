package conductor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/console"
	"unironic/conductor/find"
	"unironic/conductor/socat"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/internal/budget"
	"unironic/internal/pauses"
	"unironic/internal/sleep"
)

const (
	pruneInterval  = time.Hour
	historyPerNode = 1000
	// shutdownTimeout bounds handing over leases and closing BMC sessions.
	shutdownTimeout = 3 * time.Second
	// databasePause keeps a database outage from becoming a busy loop.
	databasePause = 250 * time.Millisecond
)

// Config is what a conductor needs.
type Config struct {
	Store *db.Store
	Log   zerolog.Logger
	// Name is only for people to read: leases belong to a random id.
	Name  string
	Group string
	// Process is the id under which this process notes its uptime, if it does.
	Process string
	// Tools needs its Settings, Cache, Preparer and BMCs. Stop closes the BMCs.
	Tools steps.Tools
	// Without Consoles.BMCs, the conductor opens no consoles.
	Consoles console.Config

	LeaseTTL          time.Duration
	PowerSyncInterval time.Duration
	// RestorePower switches a machine back when a poll finds its power changed.
	RestorePower bool
	// HistoryRetention is how long the history of a deleted node is kept.
	HistoryRetention time.Duration
	// EraseRetention is how long an erase record is kept. Zero is for ever.
	EraseRetention time.Duration
	// MediaRetention is how long the boot files of a deleted node are served.
	MediaRetention time.Duration
	// ConsolePorts is off without an address.
	ConsolePorts socat.Config
	// Budget, Observer and Clock may be nil.
	Budget   *budget.Budget
	Observer Observer
	Clock    Clock
}

// Conductor runs plans, BMC requests and power polls for the nodes of its group.
type Conductor struct {
	Config

	// due and revoked tell the dispatcher of new work and of lost leases.
	due     chan struct{}
	revoked chan struct{}
	pauses  pauses.Watch
	stop    context.CancelFunc
	running sync.WaitGroup
	// holder is the latest registration, until it stops working.
	holder atomic.Pointer[leaseHolder]
	// consoles and ports may be nil.
	consoles *console.Keeper
	ports    *socat.Ports
}

// Start registers a conductor and sets it to work until Stop.
func Start(ctx context.Context, cfg Config) (*Conductor, error) {
	if cfg.Name == "" {
		return nil, errors.New("a conductor needs a name")
	}
	c := newConductor(cfg)
	var err error
	if c.Store, err = c.Store.ForConductor(c.LeaseTTL); err != nil {
		return nil, err
	}
	if cfg.Consoles.BMCs != nil {
		c.consoles = console.NewKeeper(cfg.Consoles, c.Store, c.Name, c.Log)
	}
	if cfg.ConsolePorts.Address.Host != "" {
		c.ports = socat.New(c.ConsolePorts, c.Store, c.Log, c.Name)
	}
	first, err := c.register(ctx)
	if err != nil {
		c.Store.Close()
		return nil, err
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.running.Go(func() { c.Store.Listen(ctx, c.hear) })
	c.running.Go(func() { c.pauses.Run(ctx) })
	c.running.Go(func() { c.pruneRegularly(ctx) })
	c.running.Go(func() { find.KeepIndex(ctx, c.Store, c.Log) })
	c.running.Go(func() { c.complainOfOldConductors(ctx) })
	c.running.Go(func() { c.serve(ctx, first) })
	return c, nil
}

func newConductor(cfg Config) *Conductor {
	cfg.LeaseTTL = cmp.Or(cfg.LeaseTTL, 15*time.Second)
	cfg.PowerSyncInterval = cmp.Or(cfg.PowerSyncInterval, time.Minute)
	cfg.HistoryRetention = cmp.Or(cfg.HistoryRetention, 90*24*time.Hour)
	cfg.MediaRetention = cmp.Or(cfg.MediaRetention, 90*24*time.Hour)
	if cfg.Budget == nil {
		cfg.Budget = budget.New(budget.DefaultWait)
	}
	if cfg.Observer == nil {
		cfg.Observer = unobserved{}
	}
	if cfg.Clock == nil {
		cfg.Clock = systemClock{}
	}
	cfg.Tools.Settings = cfg.Tools.WithDefaults()
	return &Conductor{Config: cfg, due: make(chan struct{}, 1), revoked: make(chan struct{}, 1)}
}

// Stop cancels the running steps and hands their nodes over at once. It is safe to call twice.
func (c *Conductor) Stop() {
	c.stop()
	c.running.Wait()
	c.Store.Close()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	c.Tools.BMCs.Close(ctx)
}

// serve runs one lease holder after another: each time one expires, it registers a new one.
func (c *Conductor) serve(ctx context.Context, current *leaseHolder) {
	for {
		if current != nil {
			current.run(ctx)
		}
		if !c.sleep(ctx, databasePause) {
			return
		}
		current, _ = c.register(ctx) // the outage is in the log already
	}
}

func (c *Conductor) hear(signal db.Signal) {
	if c.ports != nil {
		c.ports.Hear(signal)
	}
	if news, nodeID, ok := signal.Console(); ok {
		c.consoles.Hear(news, nodeID)
	} else if signal == db.SignalRevoked {
		sleep.Nudge(c.revoked)
	} else {
		sleep.Nudge(c.due)
	}
}

func (c *Conductor) pruneRegularly(ctx context.Context) {
	// A short retention of media is overrun by a tenth at most.
	pause := min(max(c.MediaRetention/10, databasePause), pruneInterval)
	for rest := time.Duration(0); ; rest -= pause {
		err := c.Store.PruneRetainedBoots(ctx, c.MediaRetention)
		if rest <= 0 {
			rest = pruneInterval
			err = errors.Join(err, c.Store.PruneHistory(ctx, historyPerNode, c.HistoryRetention),
				c.Store.PruneRollouts(ctx, c.HistoryRetention),
				c.Store.PruneRuns(ctx), c.Store.PruneConductors(ctx), c.Store.PruneWriters(ctx), c.Store.PruneWebhook(ctx),
				c.Store.PruneUptime(ctx), c.Store.PruneSensorSeries(ctx), c.Store.PruneConsoles(ctx),
				c.Store.PruneErasures(ctx, c.EraseRetention))
		}
		if err != nil && ctx.Err() == nil {
			c.Log.Warn().Err(err).Msg("could not prune old records")
		}
		if !c.sleep(ctx, pause) {
			return
		}
	}
}

// complainOfOldConductors ends when there are none, since they cannot start on this schema. One that was killed has a
// lease time in which to expire.
func (c *Conductor) complainOfOldConductors(ctx context.Context) {
	for first := true; ; first = false {
		names, err := c.Store.OldConductors(ctx)
		if err == nil && len(names) == 0 {
			return
		} else if err == nil && !first {
			c.Log.Error().Strs("conductors", names).Msg("conductors of release 00c43e1 are still running; stop them " +
				"and every API of that release, since they damage the operations of a newer one")
		}
		if !c.sleep(ctx, c.LeaseTTL) {
			return
		}
	}
}
