package drivers

import (
	"context"
	"time"
)

// Clock reads and sets a BMC's clock. Both calls fail with ErrUnsupported if the BMC shows none.
type Clock interface {
	// BMCClock is in the zone that the BMC shows.
	BMCClock(ctx context.Context) (time.Time, error)
	// SetBMCClock takes an offset from UTC such as "-05:00", or "" to keep the BMC's, and fails with
	// ErrInvalid for anything else. A BMC that follows NTP may ignore the time, so read it back.
	SetBMCClock(ctx context.Context, to time.Time, localOffset string) error
}

// Restarter restarts a BMC, which leaves its machine running.
type Restarter interface {
	// RestartBMC returns once the BMC has accepted; it may go on answering for a minute. After
	// ErrUnreachable it may be restarting already.
	RestartBMC(ctx context.Context) error
	// BMCReady is nil if the BMC shows the system, its manager and its network adapters, and takes jobs. A starting BMC
	// gives no final error, so the error is ErrBusy, ErrUnreachable or ErrCredentials. A BMC may be ready once and then
	// fail again.
	BMCReady(ctx context.Context) error
}

// RawCommands passes a client's own commands to a BMC. Neither call is safe to repeat, so an error is Retryable
// only if the command is known not to have run.
type RawCommands interface {
	// SendRawText takes the text of Ironic's raw_bytes. Its errors quote none of it.
	SendRawText(ctx context.Context, text string) error
	// ResetBMC leaves the machine's power alone.
	ResetBMC(ctx context.Context, warm bool) error
}

// JobQueue is Dell's queue of configuration and update jobs.
type JobQueue interface {
	// ClearJobs deletes all jobs, other clients' too. It is safe to repeat, and fails with
	// ErrUnsupported on a BMC that has no such queue.
	ClearJobs(ctx context.Context) error
}
