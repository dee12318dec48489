package conductor

import (
	"errors"
	"time"

	"unironic/conductor/steps"
	"unironic/drivers"
)

const (
	maxRetryPause = 5 * time.Second
	// cleanupRetryBudget is short, because the node shows its failure only once the clean-up is over.
	cleanupRetryBudget = 10 * time.Second
	// quickFailureTime is how soon a step marked FailsQuickly must give up.
	quickFailureTime = 25 * time.Second
	// minAttempts is for failures that take longer than the whole retry budget, such as timeouts.
	minAttempts = 3
	// loginRetry is the pause after a retryable refusal of a login, since each one counts towards a lockout.
	loginRetry = 30 * time.Second
	// busyFactor: a BMC that says it is busy, as during POST, is waited for longer than a silent one.
	busyFactor = 5
)

func (r *runner) retryOrFail(err error, definition steps.Definition, started time.Time) outcome {
	progress, now := &r.plan.Progress, r.Now()
	if progress.FailingSince.IsZero() {
		progress.FailingSince = now
	}
	progress.Failures++
	streak := failureStreak{
		count: progress.Failures, since: now.Sub(progress.FailingSince), lastTook: now.Sub(started),
		cleaningUp: r.cleaningUp(),
	}
	if pause, again := streak.nextTry(err, definition); again {
		progress.WaitingFor = "a retry after: " + err.Error()
		return outcome{pause: pause}
	}
	problem, advice := steps.Classify(err)
	return outcome{
		failure:     r.failure(problem, err.Error(), advice),
		cause:       err.Error(),
		unreachable: errors.Is(err, drivers.ErrUnreachable) || errors.Is(err, drivers.ErrCredentials),
	}
}

// failureStreak is a step's unbroken run of failed attempts.
type failureStreak struct {
	count int
	// since counts from the end of the first failed attempt, so that a slow one does not use up the budget.
	since, lastTook time.Duration
	cleaningUp      bool
}

// nextTry returns the pause before the next attempt, if there is to be one.
func (f failureStreak) nextTry(err error, definition steps.Definition) (pause time.Duration, again bool) {
	budget := definition.RetryBudget
	switch {
	case !steps.Retryable(err) || budget == 0:
		return 0, false
	case f.cleaningUp:
		again = f.since < budget
	case definition.FailsQuickly:
		// The whole must fit: the first attempt, the time since, and one more. Both are guessed from the last.
		again = f.count == 1 || (f.since < budget && f.since+2*f.lastTook < quickFailureTime)
	default:
		if errors.Is(err, drivers.ErrBusy) {
			budget *= busyFactor
		}
		again = f.since < budget || f.count < minAttempts
	}
	if errors.Is(err, drivers.ErrCredentials) {
		return min(loginRetry, budget/10), again
	}
	return max(min(f.since/2, maxRetryPause, budget-f.since+minRecheck), 2*minRecheck), again
}
