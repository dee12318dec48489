package conductor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"unironic/db"
)

// leaseHolder is one unbroken spell as a holder of leases.
type leaseHolder struct {
	*Conductor

	id string
	// safeUntil is a little before the database would let our leases pass on.
	safeUntil atomic.Pointer[time.Time]

	mutex   sync.Mutex
	runners map[*runner]struct{}
	polls   int
}

func (c *Conductor) register(ctx context.Context) (*leaseHolder, error) {
	asked := time.Now()
	holder, err := c.Store.RegisterConductor(ctx, c.Name, c.Group, c.LeaseTTL)
	if err != nil {
		return nil, fmt.Errorf("register conductor %s: %w", c.Name, err)
	}
	t := &leaseHolder{Conductor: c, id: holder, runners: map[*runner]struct{}{}}
	t.renewedAt(asked)
	return t, nil
}

// renewedAt counts from when we asked, which is no later than when the database counts from.
func (t *leaseHolder) renewedAt(asked time.Time) {
	t.safeUntil.Store(new(asked.Add(t.LeaseTTL * 9 / 10)))
}

func (t *leaseHolder) safeFor() time.Duration { return time.Until(*t.safeUntil.Load()) }

// run works until ctx ends or the leases cannot be renewed, and then gives them up.
func (t *leaseHolder) run(ctx context.Context) {
	working, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	workers.Go(func() { t.dispatch(working, &workers) })
	if err := t.keepRenewing(ctx); ctx.Err() == nil {
		t.Log.Error().Err(err).Msg("could not renew the leases in time; their work stops here and resumes under new ones")
	}
	stop()
	workers.Wait()

	goodbye, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := t.Store.RetireConductor(goodbye, t.id); err != nil {
		t.Log.Warn().Err(err).Msg("could not hand the leases over; they will expire")
	}
}

func (t *leaseHolder) keepRenewing(ctx context.Context) error {
	failure := errors.New("the process was paused")
	for pause := t.LeaseTTL / 4; sleep(ctx, min(pause, t.safeFor())) && t.safeFor() > 0; {
		asked := time.Now()
		renewing, cancel := context.WithTimeout(ctx, min(t.safeFor(), t.LeaseTTL/2))
		err := t.Store.RenewConductor(renewing, t.id, t.LeaseTTL)
		cancel()
		switch {
		case err == nil:
			t.renewedAt(asked)
			pause = t.LeaseTTL / 4
		case errors.Is(err, db.ErrLeaseLost):
			return err
		default:
			failure, pause = err, min(databasePause, t.LeaseTTL/10)
		}
	}
	return failure
}
