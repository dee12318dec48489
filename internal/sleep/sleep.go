// Package sleep has a pause that a context can end, and a way to wake a loop that waits.
package sleep

import (
	"context"
	"time"
)

// For reports whether ctx is still alive.
func For(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Nudge wakes whoever waits on a channel. It never blocks, since one pending signal is as good as many.
func Nudge(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
