package conductor

import (
	"time"

	"unironic/db/model"
)

// endedStep is kept until its commit, and only then reported to the observer.
type endedStep struct {
	operation     model.Operation
	name, outcome string
	took          time.Duration
}

// stopClock times the current step, which an attempt has ended.
func (r *runner) stopClock(now time.Time, out *outcome) {
	ended := endedStep{operation: r.plan.Operation, name: r.plan.Current().Name, outcome: model.StepDone}
	if out.failure != nil {
		ended.outcome = model.StepFailed
	}
	var timed bool
	if ended.took, timed = r.plan.StopClock(now, ended.outcome); timed {
		r.ended = &ended
	}
}

func (r *runner) reportEndedStep() {
	if ended := r.ended; ended != nil {
		r.ended = nil
		r.holder.Observer.StepEnded(ended.operation, ended.name, ended.outcome, ended.took)
	}
}
