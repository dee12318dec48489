package connection

import (
	"context"
	"time"
)

const (
	// CloseTimeout is how long running statements get once their pool is closed.
	CloseTimeout = time.Second
	// stalledWait is how long to wait for a connection after a timeout, and hungWait once such a wait has failed too.
	// Requests that queue elsewhere, as for memory, then do not each wait out the whole silence.
	stalledWait = time.Second
	hungWait    = 20 * time.Millisecond
	// busyWait is how long to wait for a connection while all are at work.
	busyWait = time.Minute
	// longSilence is for statements that work through whole tables.
	longSilence = 15 * time.Minute
)

// Limits say how long one use of the database waits for it.
type Limits struct {
	// Silence is how long a statement may go without a byte. We keep this one ourselves, because a dead connection
	// would never tell us of the server's timeout.
	Silence time.Duration
	// lock is how long the server waits for a lock. A row can take two such waits, and both fit into silence.
	lock time.Duration
	// idleTransaction frees the row locks of a process that is paused or cut off.
	idleTransaction time.Duration
}

// LimitsOf derives the other limits from the silence.
func LimitsOf(silence time.Duration) Limits {
	return Limits{Silence: silence, lock: silence * 2 / 5, idleTransaction: min(silence*3/2, 5*time.Second)}
}

// RequestLimits leave a request time to be answered within 15 s.
var RequestLimits = LimitsOf(8 * time.Second)

// ConductorLimits have work resume within two lease times of a connection's going silent.
func ConductorLimits(leaseTTL time.Duration) Limits {
	return LimitsOf(min(max(leaseTTL*2/3, 2*time.Second), RequestLimits.Silence))
}

type longWorkKey struct{}

// AsLongWork gives statements longSilence, and lets a transaction wait that long for its locks.
func AsLongWork(ctx context.Context) context.Context {
	return context.WithValue(ctx, longWorkKey{}, true)
}

func isLongWork(ctx context.Context) bool { return ctx.Value(longWorkKey{}) != nil }
