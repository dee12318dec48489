package conductor

import (
	"context"
	"time"

	"unironic/db"
	"unironic/db/model"
)

// endedStep waits for its commit before the observer hears of it.
type endedStep struct {
	operation     model.Operation
	name, outcome string
	took          time.Duration
}

// stopClock times the current step, which an attempt has ended.
func (j *job) stopClock(now time.Time, out *outcome) {
	ended := endedStep{operation: j.plan.Operation, name: j.plan.Current().Name, outcome: model.StepDone}
	if out.failure != nil {
		ended.outcome = model.StepFailed
	}
	var timed bool
	if ended.took, timed = j.plan.StopClock(now, ended.outcome); timed {
		j.ended = &ended
	}
}

func (j *job) reportEndedStep() {
	if ended := j.ended; ended != nil {
		j.ended = nil
		j.tenure.Observer.StepEnded(ended.operation, ended.name, ended.outcome, ended.took)
	}
}

// keepCutOffTimings stores the timings of a plan, if any, that is replaced or suspended.
func keepCutOffTimings(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if plan == nil {
		return nil
	}
	plan.StopClock(tx.Now(), model.StepInterrupted)
	return tx.KeepTimings(ctx, node.ID, plan)
}
