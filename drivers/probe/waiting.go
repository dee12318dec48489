package probe

import (
	"context"
	"errors"
	"time"

	"unironic/drivers"
	"unironic/internal/sleep"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// poll looks soon at first and then more rarely, and once more when the time is up. It reports whether done was true.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		left := time.Until(deadline)
		if done() {
			return true
		}
		if left <= 0 || !sleep.For(ctx, min(pause, left)) {
			return false
		}
	}
}

// whileBusy repeats a call that the BMC has not accepted, as it cannot yet.
func whileBusy(ctx context.Context, limit time.Duration, call func() error) (err error) {
	poll(ctx, limit, func() bool {
		err = call()
		return !errors.Is(err, drivers.ErrBusy)
	})
	return err
}

// retry gives a busy BMC a moment, which is short because a person waits for the report.
func (b *BMC) retry(ctx context.Context, call func() error) error {
	return whileBusy(ctx, b.options.Patience/20, call)
}
