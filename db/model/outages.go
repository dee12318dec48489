package model

import (
	"slices"
	"time"
)

// Role is a part of the service that a process can run.
type Role string

// The roles, as --roles names them.
const (
	RoleAPI       Role = "api"
	RoleConductor Role = "conductor"
	RoleBoot      Role = "boot"
)

// MaxOutage is how long work waits for the service itself. A role that has been away for longer may have been removed.
const MaxOutage = time.Hour

// Outage is a time in which the service could not do its part.
type Outage struct {
	From, To time.Time
	// Role is the one that was down, if that was the cause. Ongoing means that it still is.
	Role    Role
	Ongoing bool
}

// Outages may overlap, and are in no order.
type Outages []Outage

// Since returns how much of the time after a moment was in any outage.
func (o Outages) Since(moment time.Time) (total time.Duration) {
	for _, outage := range slices.SortedFunc(slices.Values(o), func(a, b Outage) int { return a.From.Compare(b.From) }) {
		if outage.To.After(moment) {
			total += outage.To.Sub(later(outage.From, moment))
			moment = outage.To
		}
	}
	return total
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// timers are the moments from which the current step's timeouts and retry budget count. The time in which an
// unanswered write may yet take effect is the BMC's own, and is not among them.
func (p *Plan) timers() []*time.Time {
	timers := []*time.Time{&p.Progress.FailingSince, &p.Progress.AskedAt}
	if write := p.Progress.Write; write != nil && write.Accepted {
		timers = append(timers, &write.At)
	}
	if p.Change != nil {
		timers = append(timers, &p.Change.TaskMovedAt)
	}
	return slices.DeleteFunc(timers, func(timer *time.Time) bool { return timer.IsZero() })
}

// UncountedSince returns the earliest moment at which an outage would matter to the current step, or zero if the step
// has no timeout running.
func (p *Plan) UncountedSince() (earliest time.Time) {
	for _, timer := range append(p.timers(), &p.Progress.Since) {
		if !timer.IsZero() && (earliest.IsZero() || timer.Before(earliest)) {
			earliest = *timer
		}
	}
	if earliest.IsZero() {
		return earliest
	}
	return later(earliest, p.Progress.OutagesCountedTo)
}

// Excuse moves the current step's deadline and timers on, so that outages use up none of them. Each outage counts
// once, however often it is given.
func (p *Plan) Excuse(outages Outages, now time.Time) {
	progress, from := &p.Progress, p.UncountedSince()
	if from.IsZero() || outages.Since(from) == 0 {
		return
	}
	for _, timer := range p.timers() {
		*timer = timer.Add(outages.Since(later(*timer, from)))
	}
	if !progress.Deadline.IsZero() {
		progress.Deadline = progress.Deadline.Add(outages.Since(later(progress.Since, from)))
	}
	progress.Excused += outages.Since(from)
	progress.OutagesCountedTo = now
}
