package drivers

import (
	"context"
	"errors"
	"time"
)

// CallObserver is told how long a call to a BMC took, and how it ended. It may be nil.
type CallObserver func(took time.Duration, err error)

// Ended reports a call. One that its caller cancelled is left out, since that says nothing of the BMC.
func (observe CallObserver) Ended(ctx context.Context, started time.Time, err error) {
	if observe != nil && (err == nil || !errors.Is(ctx.Err(), context.Canceled)) {
		observe(time.Since(started), err)
	}
}
