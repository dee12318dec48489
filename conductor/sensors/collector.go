// Package sensors reads the machines' sensors on a schedule of its own, and stores the readings for scrapes.
//
// The conductors of a group share the schedule through claims. A claim is no lease: plans, polls and clients never wait
// for a reading. All of a collector's statements come from one goroutine, so it uses one database connection at most.
package sensors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/plan"
	"unironic/conductor/sensors/series"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
	"unironic/internal/redact"
)

const (
	// MaxAtOnce is the most nodes that a collector reads at once.
	MaxAtOnce = 128
	// readTimeout bounds all the requests for one node together.
	readTimeout = 5 * time.Minute
	// A reading is stale after this many rounds.
	staleRounds = 3
	// sweepInterval is the longest that a new node waits for its place in the schedule.
	sweepInterval   = 30 * time.Second
	handOverTimeout = 3 * time.Second
)

// BMCs reaches machines. It is registry.Connections.
type BMCs interface {
	Connect(protocol *registry.Protocol, driverInfo map[string]any) (drivers.Power, error)
}

// Config is what a collector needs.
type Config struct {
	Store *db.Store
	BMCs  BMCs
	Log   zerolog.Logger

	Group    string
	Interval time.Duration
	// Undeployed has nodes read that are not active.
	Undeployed bool
	// AtOnce is MaxAtOnce if zero.
	AtOnce int
	// ClaimTTL is how long a silent collector keeps the nodes that it is reading.
	ClaimTTL time.Duration
}

type collector struct {
	Config

	schedule db.SensorSchedule
	readers  sync.WaitGroup
	underWay map[int64]*reading
	ended    chan *reading

	sweptAt, renewedAt time.Time
	// backlog means that the last claim may have left due nodes. late is the most by which it left one waiting.
	backlog bool
	late    time.Duration
	failing bool
}

// reading is the work on one claim. Its result belongs to its goroutine until it has ended.
type reading struct {
	claim  *db.SensorClaim
	cancel context.CancelFunc
	result db.SensorResult
}

// Collect works until ctx ends, and then hands its nodes over.
func Collect(ctx context.Context, cfg Config) {
	cfg.AtOnce = cmp.Or(cfg.AtOnce, MaxAtOnce)
	c := &collector{
		Config: cfg, underWay: map[int64]*reading{}, ended: make(chan *reading, cfg.AtOnce),
		schedule: db.SensorSchedule{
			Group: cfg.Group, Interfaces: interfacesWithSensors(), Undeployed: cfg.Undeployed, Interval: cfg.Interval,
		},
	}
	defer c.handOver(ctx)
	ticker := time.NewTicker(max(min(c.Interval/10, c.ClaimTTL/4, time.Second), 20*time.Millisecond))
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			err = c.tick(ctx)
		case done := <-c.ended:
			err = c.finish(ctx, done)
		}
		if err != nil && !c.failing && ctx.Err() == nil {
			c.Log.Warn().Err(err).Msg("could not keep the schedule of sensors")
		}
		c.failing = err != nil
	}
}

func interfacesWithSensors() (names []string) {
	for _, hardware := range registry.HardwareTypes() {
		for _, name := range hardware.Interfaces["management"] {
			if registry.Offers[drivers.SensorReader](name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (c *collector) tick(ctx context.Context) error {
	if err := c.renew(ctx); err != nil {
		return err
	}
	var swept error
	if time.Since(c.sweptAt) >= min(c.Interval/2, sweepInterval) {
		if c.late > c.Interval && c.backlog {
			c.Log.Warn().Str("late", c.late.Round(time.Second).String()).
				Msg("sensors are read late; raise --sensor-interval, or add a conductor")
		}
		c.sweptAt, c.late = time.Now(), 0
		swept = c.Store.ScheduleSensors(ctx, c.schedule)
	}
	return errors.Join(swept, c.claim(ctx))
}

// renew stops the readings whose claims are lost, as when their nodes were deleted.
func (c *collector) renew(ctx context.Context) error {
	if len(c.underWay) == 0 || time.Since(c.renewedAt) < c.ClaimTTL/4 {
		return nil
	}
	c.renewedAt = time.Now()
	held, err := c.Store.RenewSensorClaims(ctx, c.claims(), c.ClaimTTL)
	for node, running := range c.underWay {
		if err == nil && !slices.Contains(held, node) {
			running.cancel()
		}
	}
	return err
}

func (c *collector) claims() (claims []*db.SensorClaim) {
	for running := range maps.Values(c.underWay) {
		claims = append(claims, running.claim)
	}
	return claims
}

func (c *collector) claim(ctx context.Context) error {
	room := c.AtOnce - len(c.underWay)
	if room == 0 {
		return nil
	}
	claims, err := c.Store.ClaimSensors(ctx, c.schedule, room, c.ClaimTTL)
	c.backlog = len(claims) == room
	for _, claim := range claims {
		if running := c.underWay[claim.NodeID]; running != nil { // Our own claim had run out.
			running.claim = claim
			continue
		}
		c.late = max(c.late, claim.Late)
		reader, cancel := context.WithTimeoutCause(ctx, readTimeout,
			fmt.Errorf("the sensors take longer than %s to read", readTimeout))
		running := &reading{claim: claim, cancel: cancel}
		c.underWay[claim.NodeID] = running
		c.readers.Go(func() {
			defer cancel()
			running.result = c.read(reader, claim)
			c.ended <- running
		})
	}
	return err
}

func (c *collector) finish(ctx context.Context, done *reading) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The reading was cut short, and handOver passes it on.
	}
	delete(c.underWay, done.claim.NodeID)
	err := c.Store.EndSensorRead(ctx, done.claim, done.result, c.Interval)
	if err == nil && c.backlog && len(c.ended) == 0 {
		return c.claim(ctx)
	}
	return err
}

func (c *collector) handOver(ctx context.Context) {
	c.readers.Wait()
	if len(c.underWay) > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverTimeout)
		defer cancel()
		_, _ = c.Store.RenewSensorClaims(ctx, c.claims(), 0) // Otherwise they run out.
	}
}

// read logs trouble only when it begins, since a BMC without sensors fails for good.
func (c *collector) read(ctx context.Context, claim *db.SensorClaim) db.SensorResult {
	node, started := claim.Node, time.Now()
	report, err := c.ask(ctx, node, claim.Cache)
	// A slow BMC's rounds are longer than the interval.
	result := db.SensorResult{KeepFor: staleRounds * max(c.Interval+time.Since(started), time.Second)}
	if err == nil {
		if report.Gap != "" {
			result.Trouble = db.SensorsIncomplete
		}
		if report.Gap != "" && claim.Trouble != db.SensorsIncomplete {
			c.Log.Warn().Str("node", node.UUID).Str("reason", redact.Line(report.Gap, 500, node.Secrets()...)).
				Msg("some sensors could not be read")
		}
		result.Samples, result.Cache = series.Samples(report, time.Now(), node.Secrets()), report.Cache
		return result
	}
	if claim.Trouble != db.SensorsFailed && !errors.Is(ctx.Err(), context.Canceled) {
		c.Log.Warn().Str("node", node.UUID).Err(redact.Error(err, node.Secrets()...)).Msg("could not read the sensors")
	}
	result.Samples, result.Trouble = series.Failure(), db.SensorsFailed
	result.Refused = errors.Is(err, drivers.ErrCredentials)
	result.PollsUseLogin = plan.ProtocolOf(node, "power") == plan.ProtocolOf(node, "management")
	return result
}

// ask turns a panic into an error, so that one BMC's odd answer cannot end the process.
func (c *collector) ask(ctx context.Context, node *model.Node, cache string) (report drivers.SensorReport, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.Log.Error().Str("node", node.UUID).Bytes("stack", debug.Stack()).Msg("reading the sensors panicked")
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	if model.IsUnreadable(node.DriverInfo) {
		return report, errors.New("the node's driver_info cannot be decrypted")
	}
	err = cmp.Or(plan.AwaitedPassword(node), plan.Require[drivers.SensorReader](node, "management", "sensors"))
	if err != nil {
		return report, err
	}
	machine, err := c.BMCs.Connect(plan.ProtocolOf(node, "management"), node.DriverInfo)
	if err != nil {
		return report, err
	}
	return machine.(drivers.SensorReader).ReadSensors(ctx, cache) //nolint:forcetypeassert // Require has checked it.
}
