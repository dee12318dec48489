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
)

// runner is the work done on one node under one lease. It is the steps' Ledger.
type runner struct {
	holder *leaseHolder
	lease  *db.Lease
	cancel context.CancelFunc

	// node is as of the last commit.
	node *model.Node
	plan *model.Plan
	// readPower says that the BMC has answered this job.
	readPower bool
	ended     *endedStep
}

// run reports whether the job released its lease. If not, what it was doing stays due.
func (r *runner) run(ctx context.Context) bool {
	var err error
	if r.node == nil {
		r.node, err = r.store().NodeByID(ctx, r.lease.NodeID)
	}
	if err == nil && r.lease.Polling {
		err = r.poll(ctx)
	} else if err == nil {
		err = r.work(ctx)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrLeaseLost) && !model.Refused(err, model.NotFound) {
		r.log(zerolog.WarnLevel).Err(err).Msg("work on the node was cut short, and will be taken up again")
		sleep(ctx, databasePause)
	}
	return err == nil
}

func (r *runner) work(ctx context.Context) (err error) {
	if r.plan, err = r.store().LeasedPlan(r.lease); err != nil {
		return err
	}
	if r.lease.HasBMCRequests {
		if err := r.answerBMCRequests(ctx); err != nil {
			return err
		}
	}
	if r.plan == nil {
		return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, _ *model.Node) error { return tx.EndWork(ctx, r.lease, 0, false) })
	}
	return r.runPlan(ctx)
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

// withTimeoutAndRecover bounds what talks to a machine, and keeps a panic over its answer from ending the process.
func (r *runner) withTimeoutAndRecover(ctx context.Context, timeout time.Duration, talk func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			r.log(zerolog.ErrorLevel).Bytes("stack", debug.Stack()).Msg("a step panicked")
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return talk(ctx)
}

// reasonToStop returns the error, if any, that is the job's and says nothing of the node.
func (r *runner) reasonToStop(ctx context.Context, err error) error {
	if errors.Is(err, db.ErrLeaseLost) || model.Refused(err, model.Unavailable) {
		return err
	}
	return r.CheckLease(ctx)
}
