package conductor

import (
	"time"

	"unironic/db/model"
)

// Observer is told what a conductor has done. It is called from many goroutines, and must not block.
type Observer interface {
	// StepEnded tells of a step that is done or has failed. Its time includes its waits.
	StepEnded(operation model.Operation, step, outcome string, took time.Duration)
	// LeasesTakenOver counts nodes that were freed because their conductor had stopped renewing.
	LeasesTakenOver(count int64)
	// PowerSurprise tells of a machine that was found in a power state which no request had asked for.
	PowerSurprise(found model.Power)
}

type unobserved struct{}

func (unobserved) StepEnded(model.Operation, string, string, time.Duration) {}
func (unobserved) LeasesTakenOver(int64)                                    {}
func (unobserved) PowerSurprise(model.Power)                                {}
