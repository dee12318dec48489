package steps

import (
	"context"
	"fmt"
	"time"

	"unironic/conductor/plan"
	"unironic/drivers"
)

// clockTolerance is Ironic's second, and one more since BMCs show whole seconds.
const clockTolerance = 2 * time.Second

func (r *Run) setClock(ctx context.Context) (Result, error) {
	to, offset, err := plan.ClockRequest(*r.step().Requested)
	if err != nil {
		return done, err
	}
	return r.writeClock(ctx, to, offset)
}

// verifyClock sets the clock only if it is wrong. A BMC with a wrong one refuses the boot service's certificate.
func (r *Run) verifyClock(ctx context.Context) (Result, error) {
	if r.Plan.Progress.Write == nil {
		machine, err := bmc[drivers.Clock](r)
		if err != nil {
			return done, err
		}
		if _, right, err := clockIsBetween(ctx, machine, r.Store.Now(), r.Store.Now); right || err != nil {
			return done, err
		}
	}
	if err := r.claimMachine(ctx); isAnothersMachine(err) {
		r.warn("clock_not_set", fmt.Sprintf("The BMC's clock is wrong, and was left so: %v.", err))
		return done, nil
	}
	return r.writeClock(ctx, time.Time{}, "")
}

// clockIsBetween reads the BMC's clock. It calls latest only once the BMC has answered, which may take seconds.
func clockIsBetween(
	ctx context.Context, machine drivers.Clock, earliest time.Time, latest func() time.Time,
) (time.Time, bool, error) {
	shown, err := machine.BMCClock(ctx)
	between := shown.After(earliest.Add(-clockTolerance)) && shown.Before(latest().Add(clockTolerance))
	return shown, err == nil && between, err
}

// writeClock sets the BMC's clock, to the present if the time is zero.
func (r *Run) writeClock(ctx context.Context, to time.Time, offset string) (Result, error) {
	machine, err := bmc[drivers.Clock](r)
	if err != nil {
		return done, err
	}
	// The clock was set at some moment since this step began, and has run on from there.
	earliest, latest := r.Plan.Progress.StartedAt, r.Store.Now
	if !to.IsZero() {
		earliest, latest = to, func() time.Time { return to.Add(r.since(r.Plan.Progress.StartedAt)) }
	}
	var last time.Time
	shown, result, err := r.writeOnce(ctx, bmcWrite{
		what: "the new time", showTime: r.lateTaskTime(),
		send: func() (acceptance, error) {
			if to.IsZero() {
				to = r.Store.Now().UTC()
			}
			return acceptance{}, machine.SetBMCClock(ctx, to, offset)
		},
		shows: func() (right bool, err error) {
			last, right, err = clockIsBetween(ctx, machine, earliest, latest)
			return right, err
		},
	})
	if !shown && err == nil && result.Wait == nil {
		err = fmt.Errorf("the BMC accepted the time, and its clock shows %s; it may be following an NTP server",
			last.Format(time.RFC3339))
	}
	return result, err
}
