// Package sleep has a pause that a context can end.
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
