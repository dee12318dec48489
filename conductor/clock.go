package conductor

import (
	"context"
	"time"
)

// Clock is the process's own time. It paces the conductor's loops and tells when a lease is no longer safe. Deadlines
// and expiry follow the database's time.
type Clock interface {
	Now() time.Time
	After(length time.Duration) <-chan time.Time
}

type systemClock struct{}

func (systemClock) Now() time.Time                              { return time.Now() }
func (systemClock) After(length time.Duration) <-chan time.Time { return time.After(length) }

func (c *Conductor) until(moment time.Time) time.Duration { return moment.Sub(c.Clock.Now()) }

// sleep reports whether the time passed before ctx ended.
func (c *Conductor) sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-c.Clock.After(length):
		return true
	}
}
