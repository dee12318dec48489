package steps

import (
	"context"
	"errors"

	"unironic/db/model"
	"unironic/drivers"
)

// mayWrite comes right before every write to a BMC or an agent. It fails if the lease may have passed on, or if
// another node has the machine in use. The tests run every step and every BMC request against both.
func (r *Run) mayWrite(ctx context.Context) error {
	if err := r.Store.CheckLease(ctx); err != nil {
		return err
	}
	if r.barred = r.claimMachine(ctx); r.barred != nil {
		return r.barred
	}
	return r.Store.CheckLease(ctx) // The claim took time.
}

// claimMachine asks the BMC which machine it is, unless the plan has: its address may have come to lead to another.
func (r *Run) claimMachine(ctx context.Context) error {
	switch {
	case !r.hasBMC():
		return nil
	case r.identified || (r.Plan != nil && r.Node.Learned.Identified):
		return r.Store.ClaimMachine(ctx, nil)
	}
	err := r.identifyAndClaim(ctx)
	if errors.Is(err, drivers.ErrBusy) && r.Node.Learned.Identified { // The request may be the reset that frees it.
		return r.Store.ClaimMachine(ctx, nil)
	}
	return err
}

// guarded makes a refusal by mayWrite the step's error. Some steps would take it for the machine's own refusal, warn,
// and go on to something harsher.
func guarded(step stepFunc) stepFunc {
	return func(r *Run, ctx context.Context) (Result, error) {
		result, err := step(r, ctx)
		if r.barred != nil && err == nil {
			r.Effects.Warnings = nil
			return done, r.barred
		}
		return result, err
	}
}

func isAnothersMachine(err error) bool { return model.ProblemOf(err) == model.ProblemSameMachine }
