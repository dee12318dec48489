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

// job is the work done on one node under one lease. It is the steps' Ledger.
type job struct {
	tenure *tenure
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
func (j *job) run(ctx context.Context) bool {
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

func (j *job) work(ctx context.Context) (err error) {
	if j.plan, err = j.store().LeasedPlan(j.lease); err != nil {
		return err
	}
	if j.lease.HasCalls {
		if err := j.answerCalls(ctx); err != nil {
			return err
		}
	}
	if j.plan == nil {
		return j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, _ *model.Node) error { return tx.EndWork(ctx, j.lease, 0, false) })
	}
	return j.runPlan(ctx)
}

func (j *job) store() *db.Store { return j.tenure.Store }

func (j *job) newRun() *steps.Run {
	return &steps.Run{Tools: &j.tenure.Tools, Ledger: j, Node: j.node, Plan: j.plan}
}

// actor is this conductor, at the current step of the request that it works for.
func (j *job) actor() model.Actor {
	actor := model.Actor{Conductor: j.tenure.Name}
	if j.plan != nil {
		actor.RequestID = j.plan.AskedBy.RequestID
		if step := j.plan.Current(); step != nil {
			actor.Step = step.Name
		}
	}
	return actor
}

func (j *job) log(level zerolog.Level) *zerolog.Event {
	event := j.tenure.Log.WithLevel(level)
	if j.node != nil {
		event = event.Str("node", j.node.UUID)
	}
	if actor := j.actor(); actor.RequestID != "" {
		event = event.Str("request_id", actor.RequestID)
	}
	return event
}

// guarded bounds what talks to a machine, and keeps a panic over its answer from ending the process.
func (j *job) guarded(ctx context.Context, timeout time.Duration, talk func(context.Context) error) (err error) {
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

// cutShort returns the error, if any, that is the job's and says nothing of the node.
func (j *job) cutShort(ctx context.Context, err error) error {
	if errors.Is(err, db.ErrLeaseLost) || model.Refused(err, model.Unavailable) {
		return err
	}
	return j.Held(ctx)
}

// Now implements steps.Ledger.
func (j *job) Now() time.Time { return j.lease.Now() }

// Held implements steps.Ledger. It reads the clock itself, since after a pause of the process the
// step may wake before the cancellation does.
func (j *job) Held(ctx context.Context) error {
	if j.tenure.safeFor() <= 0 {
		return db.ErrLeaseLost
	}
	return ctx.Err()
}

// Checkpoint implements steps.Ledger.
func (j *job) Checkpoint(ctx context.Context) error {
	return j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, _ *model.Node) error { return tx.SavePlan(ctx, j.lease, j.plan) })
}

// Boot implements steps.Ledger.
func (j *job) Boot(ctx context.Context) (*model.Boot, error) {
	boot, err := j.store().Boot(ctx, j.lease.NodeID)
	if errors.Is(err, db.ErrNoBoot) {
		return nil, nil
	}
	return boot, err
}

// Reach implements steps.Ledger.
func (j *job) Reach(ctx context.Context, boot *model.Boot, milestone string) error {
	return j.store().ReachMilestone(ctx, boot.Secret, milestone)
}

// Ports implements steps.Ledger.
func (j *job) Ports(ctx context.Context) ([]*model.Port, error) {
	return j.store().PortsOfNode(ctx, j.lease.NodeID)
}

// ConfigDrive implements steps.Ledger.
func (j *job) ConfigDrive(ctx context.Context) (string, error) {
	return j.store().ConfigDrive(ctx, j.lease.NodeID)
}

// ClaimSystems implements steps.Ledger.
func (j *job) ClaimSystems(ctx context.Context, systems []string) error {
	var taken error
	err := j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) error {
		node.Systems = systems
		if taken = twinInUse(ctx, tx, node); taken != nil && !model.Refused(taken, model.Conflict) {
			return taken
		}
		return tx.SaveNode(ctx, node, j.actor().Because("identified", "The BMC said which machine this is."))
	})
	if err != nil {
		return err
	}
	return taken
}

// TakeCleanSlot implements steps.Ledger.
func (j *job) TakeCleanSlot(ctx context.Context, slots int) (taken bool, err error) {
	err = j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) (err error) {
		taken, err = tx.TakeCleanSlot(ctx, node.ID, slots)
		return err
	})
	return taken, err
}
