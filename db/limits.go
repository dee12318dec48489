package db

import (
	"context"
	"time"
)

const (
	// closeTimeout is how long running statements get once their pool is closed.
	closeTimeout = time.Second
	// stalledWait is how long to wait for a connection after a timeout, and hungWait once such a wait has failed too.
	// Requests that queue elsewhere, as for memory, then do not each wait out the whole silence.
	stalledWait = time.Second
	hungWait    = 20 * time.Millisecond
	// busyWait is how long to wait for a connection while all are at work.
	busyWait = time.Minute
	// longSilence is for statements that work through whole tables.
	longSilence = 15 * time.Minute
)

// limits say how long one use of the database waits for it.
type limits struct {
	// silence is how long a statement may go without a byte. We keep this one ourselves, because a dead connection
	// would never tell us of the server's timeout.
	silence time.Duration
	// lock is how long the server waits for a lock. A row can take two such waits, and both fit into silence.
	lock time.Duration
	// idleTransaction frees the row locks of a process that is paused or cut off.
	idleTransaction time.Duration
}

func limitsOf(silence time.Duration) limits {
	return limits{silence: silence, lock: silence * 2 / 5, idleTransaction: min(silence*3/2, 5*time.Second)}
}

// requestLimits leave a request time to be answered within 15 s.
var requestLimits = limitsOf(8 * time.Second)

// conductorLimits have work resume within two lease times of a connection's going silent.
func conductorLimits(leaseTTL time.Duration) limits {
	return limitsOf(min(max(leaseTTL*2/3, 2*time.Second), requestLimits.silence))
}

type longWorkKey struct{}

// asLongWork gives statements longSilence, and lets a transaction wait that long for its locks.
func asLongWork(ctx context.Context) context.Context {
	return context.WithValue(ctx, longWorkKey{}, true)
}

func isLongWork(ctx context.Context) bool { return ctx.Value(longWorkKey{}) != nil }
