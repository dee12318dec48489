package conductor

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/budget"
	"unironic/internal/redact"
)

// runner does the work on one node under one lease. It is also the steps.Store of the steps that it runs.
type runner struct {
	holder *leaseHolder
	lease  *db.Lease
	cancel context.CancelFunc
	// claimedAt is by the process's clock.
	claimedAt time.Time

	// node is as of the last commit.
	node *model.Node
	plan *model.Plan
	// readPower is set once the BMC has told this runner its power state.
	readPower bool
	ended     *endedStep
	// recorded is the plan whose console this runner has asked to have recorded.
	recorded *model.Plan
}

// run reports whether the runner released its lease. If not, what it was doing stays due.
func (r *runner) run(ctx context.Context) bool {
	leased, working := r.holder.Budget.Leased.Open(), r.holder.Budget.Work.Open()
	defer leased.Release()
	defer working.Release()
	ctx = budget.With(ctx, working)
	err := r.recovering(func() error { return r.pollOrWork(ctx, leased) })
	if err != nil && ctx.Err() == nil && !passes(err) {
		err = r.backOff(ctx, err)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrLeaseLost) && !model.Refused(err, model.NotFound) {
		r.log(zerolog.WarnLevel).Err(err).Msg("work on the node was cut short, and will be taken up again")
		r.holder.sleep(ctx, databasePause)
	}
	return err == nil
}

func (r *runner) pollOrWork(ctx context.Context, leased *budget.Hold) (err error) {
	if r.node == nil {
		if r.node, err = r.readLargeNode(ctx, leased); err != nil {
			return err
		}
	}
	if r.lease.Polling {
		return r.poll(ctx)
	}
	return r.work(ctx)
}

// readLargeNode counts a node in a hold of its own, since the runner may keep it through long waits for its machine.
// Only decoding tells how much that is, and nothing decoded may be kept while waiting, so it may be read twice.
func (r *runner) readLargeNode(ctx context.Context, leased *budget.Hold) (*model.Node, error) {
	node, err := r.store().LeasedNode(ctx, r.lease)
	budget.From(ctx).Release()
	if err != nil {
		return nil, err
	}
	footprint := node.Footprint()
	if footprint <= budget.Free {
		return node, nil
	}
	if err := leased.Grow(ctx, footprint); err != nil {
		return nil, err
	}
	return r.store().LeasedNode(budget.With(ctx, nil), r.lease)
}

func (r *runner) work(ctx context.Context) error {
	work, err := r.store().LeasedPlan(r.lease)
	obstacle := steps.ObstacleIn(work)
	if err != nil {
		obstacle = model.UnreadablePlan(err)
	} else if obstacle.Problem == "" {
		r.plan = work
		if err := r.confirmRecord(ctx); err != nil {
			return err
		}
	}
	forOthers := false
	if r.lease.HasBMCRequests {
		err := r.answerBMCRequests(ctx)
		if forOthers = errors.Is(err, errForNewerConductor); err != nil && !forOthers {
			return err
		}
	}
	switch {
	case obstacle.Problem != "" || forOthers:
		// A plan that was overdue before it was left stays so.
		return r.leave(ctx, obstacle, obstacle.Problem == model.ProblemNewerPlan && r.lateness(work) <= overdueLimit)
	case r.plan == nil:
		return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, _ *model.Node) error {
			return tx.EndWork(ctx, r.lease, 0, false)
		})
	default:
		r.holder.Tools.Replan(r.node, r.plan)
		return r.runPlan(ctx)
	}
}

func (r *runner) store() *db.Store { return r.holder.Store }

func (r *runner) newRun() *steps.Run {
	return &steps.Run{Tools: &r.holder.Tools, Store: r, Node: r.node, Plan: r.plan}
}

// actor is this conductor, at the current step of the request that it works for.
func (r *runner) actor() model.Actor {
	actor := model.Actor{Conductor: r.holder.Name}
	if r.plan != nil {
		actor.RequestID = r.plan.AskedBy.RequestID
		if step := r.plan.Current(); step != nil {
			actor.Step = step.Name
		}
	}
	return actor
}

func (r *runner) log(level zerolog.Level) *zerolog.Event {
	event := r.holder.Log.WithLevel(level)
	if r.node != nil {
		event = event.Str("node", r.node.UUID)
	}
	if actor := r.actor(); actor.RequestID != "" {
		event = event.Str("request_id", actor.RequestID)
	}
	return event
}

// withTimeoutAndRecover runs code that talks to a machine. Its error repeats no secret of the node or of the plan.
func (r *runner) withTimeoutAndRecover(
	ctx context.Context, timeout time.Duration, talk func(context.Context) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := r.recovering(func() error { return talk(ctx) }); err != nil {
		return redact.Error(err, r.secrets()...)
	}
	return nil
}

func (r *runner) secrets() []string { return append(r.node.Secrets(), r.plan.Secrets()...) }

// recovering turns a panic into an error, so that one machine's odd answer or one node's odd record cannot end the
// process.
func (r *runner) recovering(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			r.log(zerolog.ErrorLevel).Bytes("stack", debug.Stack()).Msg("work on the node panicked")
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return do()
}

// reasonToStop returns an error if the runner itself cannot go on: its lease is lost, or the database or memory is
// lacking. That is no failure of the step.
func (r *runner) reasonToStop(ctx context.Context, err error) error {
	if errors.Is(err, db.ErrLeaseLost) || errors.Is(err, budget.ErrExhausted) || model.Refused(err, model.Unavailable) {
		return err
	}
	return r.CheckLease(ctx)
}
