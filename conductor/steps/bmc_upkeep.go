package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	// steadyProbes is about how many good answers in a row show that a BMC is back.
	steadyProbes = 6
	// notReadyFactor stretches the retry time over a restart of the BMC.
	notReadyFactor = 10
)

// restartable is a BMC that can be restarted, and asked whether it answers at all.
type restartable interface {
	drivers.Power
	drivers.Restarter
}

// restartBMC ends once the BMC has gone away, so that the wait after it cannot end too soon.
func (r *Run) restartBMC(ctx context.Context) (Result, error) {
	machine, err := bmc[restartable](r)
	if err != nil {
		return done, err
	}
	_, err = machine.PowerState(ctx)
	away := err != nil
	if away && r.Plan.Progress.Write == nil {
		return done, err
	}
	_, result, err := r.writeOnce(ctx, bmcWrite{
		what: "its restart", showTime: r.RetryTime, storeIntent: true,
		send:  func() (acceptance, error) { return acceptance{}, machine.RestartBMC(ctx) },
		shows: func() (bool, error) { return away, nil },
	})
	return result, err
}

// waitForBMC ends once the BMC has answered well for the whole retry time. One that is starting may answer
// and then fail again.
func (r *Run) waitForBMC(ctx context.Context) (Result, error) {
	machine, err := bmc[restartable](r)
	if err != nil {
		return done, err
	}
	progress, limit := &r.Plan.Progress, notReadyFactor*r.RetryTime
	if err := machine.BMCReady(ctx); err != nil {
		progress.AskedAt = time.Time{}
		if r.since(progress.StartedAt)-progress.Excused > limit {
			if _, silent := machine.PowerState(ctx); silent == nil {
				r.warn("bmc_not_ready",
					fmt.Sprintf("The work goes on, though after %s the BMC is only partly back: %v.", limit, err))
				return done, nil
			}
		}
		return done, retryableError{err}
	}
	if r.waited() >= r.RetryTime {
		return done, nil
	}
	what := fmt.Sprintf("the BMC%s to answer steadily", r.atAddress())
	timeout := changeRetryFactor*r.RetryTime + r.PowerTimeout
	return wait(what, timeout, r.RetryTime/steadyProbes, "Look at its own log."), nil
}

// clearJobs empties the BMC's job queue, which drops the settings that were pending there.
func (r *Run) clearJobs(ctx context.Context) (Result, error) {
	machine, err := bmcToChange[drivers.JobQueue](ctx, r)
	if err == nil {
		err = machine.ClearJobs(ctx)
	}
	if err == nil {
		r.setPending(bootModeSetting, "")
		r.setPending(secureBootSetting, "")
	}
	return done, err
}

// sendRaw never sends twice: the command may be anything, and nothing shows whether it ran.
func (r *Run) sendRaw(ctx context.Context) (Result, error) {
	if r.Plan.Progress.Write != nil {
		return done, errors.New(
			"the conductor stopped before the BMC answered; the command may have run, and is not sent again")
	}
	machine, err := bmcToChange[drivers.RawCommands](ctx, r)
	if err != nil {
		return done, err
	}
	r.Plan.Progress.Write = &model.Write{At: r.Store.Now()}
	if err := r.Store.Checkpoint(ctx); err != nil {
		return done, err
	}
	err = machine.SendRawText(ctx, model.Text(r.step().Requested.Args, "raw_bytes"))
	if drivers.Retryable(err) { // It is known not to have run.
		r.Plan.Progress.Write = nil
	}
	return done, err
}
