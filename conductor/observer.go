package conductor

// Observer is told what a conductor has done. It is called from many goroutines, and must not block.
type Observer interface {
	// LeasesTakenOver counts nodes that were freed because their conductor had stopped renewing.
	LeasesTakenOver(count int64)
}

type unobserved struct{}

func (unobserved) LeasesTakenOver(int64) {}
