package conductor

import (
	"time"

	"unironic/db/model"
)

// endedStep waits for its commit before the observer hears of it.
type endedStep struct {
	operation     model.Operation
	name, outcome string
	took          time.Duration
}

// stopClock times the current step, which an attempt has ended.
func (j *runner) stopClock(now time.Time, out *outcome) {
	ended := endedStep{operation: j.plan.Operation, name: j.plan.Current().Name, outcome: model.StepDone}
	if out.failure != nil {
		ended.outcome = model.StepFailed
	}
	var timed bool
	if ended.took, timed = j.plan.StopClock(now, ended.outcome); timed {
		j.ended = &ended
	}
}

func (j *runner) reportEndedStep() {
	if ended := j.ended; ended != nil {
		j.ended = nil
		j.holder.Observer.StepEnded(ended.operation, ended.name, ended.outcome, ended.took)
	}
}
