package conductor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"unironic/db"
	"unironic/db/model"
)

// leaseHolder is one registration of a conductor. All of its leases are renewed together, and expire together.
type leaseHolder struct {
	*Conductor

	id string
	// safeUntil is a little before the database would let another conductor take the leases.
	safeUntil atomic.Pointer[time.Time]

	mutex   sync.Mutex
	runners map[*runner]struct{}
	polls   int
	// bootFiles is what the database has of this registration. Only ReportBootFiles uses it.
	bootFiles model.BootFiles
}

func (c *Conductor) register(ctx context.Context) (*leaseHolder, error) {
	if err := c.Store.SetConductorPolicy(ctx, c.Group, c.Tools.Policy()); err != nil {
		return nil, fmt.Errorf("register conductor %s: %w", c.Name, err)
	}
	asked := c.Clock.Now()
	holder, err := c.Store.RegisterConductor(ctx, c.Name, c.Group, c.LeaseTTL)
	if err == nil && c.Process != "" {
		err = c.Store.SetConductorProcess(ctx, holder, c.Process, os.Getpid())
	}
	if err == nil && c.ports != nil {
		err = c.Store.OfferConsolePorts(ctx, holder)
	}
	if err != nil {
		return nil, fmt.Errorf("register conductor %s: %w", c.Name, err)
	}
	h := &leaseHolder{Conductor: c, id: holder, runners: map[*runner]struct{}{}}
	h.renewedAt(asked)
	c.holder.Store(h)
	return h, nil
}

// ReportBootFiles tells the API what this conductor can boot, unless it knows. Calls must not overlap.
func (c *Conductor) ReportBootFiles(ctx context.Context, files model.BootFiles) error {
	h := c.holder.Load()
	if h == nil || maps.Equal(h.bootFiles, files) {
		return nil
	}
	err := c.Store.SetConductorBootFiles(ctx, h.id, files)
	if err == nil {
		h.bootFiles = files
	}
	return err
}

// Ready returns an error while the conductor can take no work.
func (c *Conductor) Ready() error {
	if h := c.holder.Load(); h == nil || h.safeFor() <= 0 {
		return model.Refuse(model.Unavailable, "Conductor %s could not renew its leases, and is not registered.", c.Name)
	}
	return nil
}

// renewedAt takes the time at which the renewal was sent. The database counts from later, so safeUntil errs early.
func (h *leaseHolder) renewedAt(asked time.Time) {
	h.safeUntil.Store(new(asked.Add(h.LeaseTTL * 9 / 10)))
}

func (h *leaseHolder) safeFor() time.Duration { return h.until(*h.safeUntil.Load()) }

// run works until ctx ends or the leases cannot be renewed, and then gives them up.
func (h *leaseHolder) run(ctx context.Context) {
	working, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	workers.Go(func() { h.dispatch(working, &workers) })
	if h.consoles != nil {
		workers.Go(func() { h.consoles.Run(working, h.id) })
	}
	if h.ports != nil {
		workers.Go(func() { h.ports.Run(working, h.id) })
	}
	if err := h.keepRenewing(ctx); ctx.Err() == nil {
		h.Log.Error().Err(err).
			Msg("could not renew the leases in time; their work stops here and resumes under new ones")
	}
	stop()
	h.holder.Store(nil)
	workers.Wait()

	goodbye, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := h.Store.RetireConductor(goodbye, h.id); err != nil {
		h.Log.Warn().Err(err).Msg("could not hand the leases over; they will expire")
	}
}

// keepRenewing returns why it stopped, which means nothing once ctx has ended.
func (h *leaseHolder) keepRenewing(ctx context.Context) error {
	failure := errors.New("the process was paused")
	for pause := h.LeaseTTL / 4; h.sleep(ctx, min(pause, h.safeFor())) && h.safeFor() > 0; {
		asked := h.Clock.Now()
		// If the connection has gone silent, this leaves time for a renewal on a new one.
		renewing, cancel := context.WithTimeout(ctx, min(h.safeFor(), h.LeaseTTL/3))
		err := h.Store.RenewConductor(renewing, h.id, h.LeaseTTL)
		cancel()
		switch {
		case err == nil:
			h.renewedAt(asked)
			pause = h.LeaseTTL / 4
		case errors.Is(err, db.ErrLeaseLost):
			return err
		default:
			failure, pause = err, min(databasePause, h.LeaseTTL/20)
		}
	}
	return failure
}
