package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

func (r *Run) hold(context.Context) (Result, error) { return Result{Hold: true}, nil }

func (r *Run) pause(context.Context) (Result, error) {
	length := time.Duration(r.step().Seconds) * time.Second
	left := length - r.waited()
	if left <= 0 {
		return done, nil
	}
	return wait(fmt.Sprintf("a pause of %s to pass", length), length+time.Hour, left, ""), nil
}

// cleanQueueLimit lets a whole fleet's erasing pass through the queue.
const cleanQueueLimit = 30 * 24 * time.Hour

func (r *Run) takeCleanSlot(ctx context.Context) (Result, error) {
	taken, err := r.Store.TakeCleanSlot(ctx, r.MaxConcurrentCleans)
	if err != nil || taken {
		return done, err
	}
	what := fmt.Sprintf("its turn: %d nodes are being cleaned, which is --max-concurrent-cleans", r.MaxConcurrentCleans)
	return wait(what, cleanQueueLimit, time.Minute, "Abort the cleaning of the nodes that hold the places."), nil
}

// checkRequested finds what would fail one of the client's steps, while the machine is still untouched.
// Only the names of the agent's own steps have to wait for the agent.
func (r *Run) checkRequested(ctx context.Context) (Result, error) {
	own, err := plan.CheckRequestedSteps(r.Node, r.Plan)
	if err != nil {
		return done, err
	}
	if err := r.checkChildSteps(ctx); err != nil {
		return done, err
	}
	// Values are checked only if no earlier step may change which BIOS attributes there are.
	if i := slices.IndexFunc(own, changesBIOS); i >= 0 && own[i].String() == plan.NameApplyBIOS &&
		plan.Offers[drivers.BIOS](r.Node, "bios") {
		if err := r.checkBIOS(ctx, own[i]); err != nil {
			return done, fmt.Errorf("step %s: %w", own[i], err)
		}
	}
	for _, requested := range own {
		if err := r.fetchFirmware(ctx, requested); err != nil {
			return done, fmt.Errorf("step %s: %w", requested, err)
		}
	}
	for _, requested := range own {
		if err := plan.IgnoredArgument(requested); err != nil {
			r.warn("step_argument_ignored", fmt.Sprintf("Step %s goes on without an argument: %v.", requested, err))
		}
	}
	return done, nil
}

func changesBIOS(requested model.RequestedStep) bool {
	return !plan.IsReserved(requested) && (requested.Interface == "bios" || requested.Interface == "firmware" ||
		requested.String() == plan.NameUpdateFirmwareImages)
}

func (r *Run) checkBIOS(ctx context.Context, requested model.RequestedStep) error {
	want, err := plan.WantedBIOS(requested)
	if err != nil {
		return err
	}
	machine, err := bmc[drivers.BIOS](r)
	if err != nil {
		return err
	}
	// Other errors are no refusal: a BMC may learn the attributes only from the next boot.
	err = machine.CheckBIOS(ctx, want)
	if errors.Is(err, drivers.ErrInvalid) || errors.Is(err, drivers.ErrUnsupported) {
		return err
	}
	return nil
}

// expandRequested replaces itself with the steps that the client, the agent and we have named.
func (r *Run) expandRequested(ctx context.Context) (Result, error) {
	var offered []model.RequestedStep
	if plan.UsesAgent(r.Node, r.Plan) {
		client, err := r.agent(ctx)
		if err != nil {
			return done, err
		}
		if offered, err = r.offeredSteps(ctx, client); err != nil {
			return done, err
		}
	}
	steps, err := r.Expand(r.Node, r.Plan, offered)
	return expand(steps...), err
}
