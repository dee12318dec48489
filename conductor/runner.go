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
func (j *runner) run(ctx context.Context) bool {
	var err error
	if j.node == nil {
		j.node, err = j.store().NodeByID(ctx, j.lease.NodeID)
	}
	if err == nil && j.lease.Polling {
		err = j.poll(ctx)
	} else if err == nil {
		err = j.work(ctx)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrLeaseLost) && !model.Refused(err, model.NotFound) {
		j.log(zerolog.WarnLevel).Err(err).Msg("work on the node was cut short, and will be taken up again")
		sleep(ctx, databasePause)
	}
	return err == nil
}

func (j *runner) work(ctx context.Context) (err error) {
	if j.plan, err = j.store().LeasedPlan(j.lease); err != nil {
		return err
	}
	if j.lease.HasBMCRequests {
		if err := j.answerBMCRequests(ctx); err != nil {
			return err
		}
	}
	if j.plan == nil {
		return j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, _ *model.Node) error { return tx.EndWork(ctx, j.lease, 0, false) })
	}
	return j.runPlan(ctx)
}

func (j *runner) store() *db.Store { return j.holder.Store }

func (j *runner) newRun() *steps.Run {
	return &steps.Run{Tools: &j.holder.Tools, Store: j, Node: j.node, Plan: j.plan}
}

// actor is this conductor, at the current step of the request that it works for.
func (j *runner) actor() model.Actor {
	actor := model.Actor{Conductor: j.holder.Name}
	if j.plan != nil {
		actor.RequestID = j.plan.AskedBy.RequestID
		if step := j.plan.Current(); step != nil {
			actor.Step = step.Name
		}
	}
	return actor
}

func (j *runner) log(level zerolog.Level) *zerolog.Event {
	event := j.holder.Log.WithLevel(level)
	if j.node != nil {
		event = event.Str("node", j.node.UUID)
	}
	if actor := j.actor(); actor.RequestID != "" {
		event = event.Str("request_id", actor.RequestID)
	}
	return event
}

// withTimeoutAndRecover bounds what talks to a machine, and keeps a panic over its answer from ending the process.
func (j *runner) withTimeoutAndRecover(ctx context.Context, timeout time.Duration, talk func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			j.log(zerolog.ErrorLevel).Bytes("stack", debug.Stack()).Msg("a step panicked")
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return talk(ctx)
}

// reasonToStop returns the error, if any, that is the job's and says nothing of the node.
func (j *runner) reasonToStop(ctx context.Context, err error) error {
	if errors.Is(err, db.ErrLeaseLost) || model.Refused(err, model.Unavailable) {
		return err
	}
	return j.CheckLease(ctx)
}
