package model

import (
	"time"
)

// The outcomes of a step.
const (
	StepDone        = "done"
	StepFailed      = "failed"
	StepInterrupted = "interrupted"
)

// StepRun is one step that has ended, from when its turn came: waits and retries are part of it.
type StepRun struct {
	Operation string
	Step      string
	// Requested is the requested step that this one was a part of, if any.
	Requested string
	RequestID string
	StartedAt time.Time
	EndedAt   time.Time
	Outcome   string
}

// Timings are the steps that a plan has ended. Each began when the one before it ended. The form is
// terse, since it is rewritten with the plan at every step.
type Timings struct {
	Start time.Time `json:"start"`
	Laps  []Lap     `json:"laps"`
}

// Lap is one step in Timings.
type Lap struct {
	Step      string `json:"step"`
	Requested string `json:"task,omitempty"`
	// EndMillis counts from the start of the timings.
	EndMillis int64  `json:"ms"`
	Outcome   string `json:"end"`
}

// Runs spells the timings out, oldest first.
func (t Timings) Runs(operation Operation, requestID string) []StepRun {
	runs := make([]StepRun, len(t.Laps))
	started := t.Start
	for i, lap := range t.Laps {
		ended := t.Start.Add(time.Duration(lap.EndMillis) * time.Millisecond)
		runs[i] = StepRun{
			Operation: string(operation), Step: lap.Step, Requested: lap.Requested, RequestID: requestID,
			StartedAt: started, EndedAt: ended, Outcome: lap.Outcome,
		}
		started = ended
	}
	return runs
}

// StartClock notes that the current step's turn has come, unless that is known.
func (p *Plan) StartClock(now time.Time) {
	if p.Progress.StartedAt.IsZero() {
		p.Progress.StartedAt = now
	}
}

// StopClock adds the current step to the timings, and says how long it took. A step whose clock
// was never started is left out.
func (p *Plan) StopClock(now time.Time, outcome string) (took time.Duration, timed bool) {
	step, started := p.Current(), p.Progress.StartedAt
	p.Progress.StartedAt = time.Time{}
	if step == nil || started.IsZero() {
		return 0, false
	}
	if len(p.Timings.Laps) == 0 {
		p.Timings.Start = started
	}
	lap := Lap{Step: step.Name, EndMillis: now.Sub(p.Timings.Start).Milliseconds(), Outcome: outcome}
	if step.Requested != nil {
		lap.Requested = step.Requested.String()
	}
	p.Timings.Laps = append(p.Timings.Laps, lap)
	return now.Sub(started), true
}
