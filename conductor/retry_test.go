package conductor

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/drivers"
)

// failFor plays a step whose every attempt fails after the same time.
func failFor(
	err error, definition steps.Definition, each time.Duration, cleaningUp bool,
) (attempts int, took time.Duration) {
	run := failureStreak{lastTook: each, cleaningUp: cleaningUp}
	for run.count = 1; ; run.count++ {
		pause, again := run.nextTry(err, definition)
		if !again {
			return run.count, run.since + each
		}
		run.since += pause + each
	}
}

func TestRetryBudgetCountsFromTheFirstFailure(t *testing.T) {
	usual := steps.Definition{RetryBudget: time.Minute}
	attempts, took := failFor(drivers.ErrUnreachable, usual, 0, false)
	assert.InDelta(t, time.Minute, took, float64(time.Second))
	assert.Greater(t, attempts, 10)

	attempts, _ = failFor(drivers.ErrUnreachable, usual, 3*time.Minute, false)
	assert.Equal(t, minAttempts, attempts, "a timeout longer than the budget")
	attempts, _ = failFor(drivers.ErrUnreachable, usual, 3*time.Minute, true)
	assert.Equal(t, 2, attempts, "a clean-up does not hold the news back")

	_, took = failFor(drivers.ErrBusy, usual, 0, false)
	assert.InDelta(t, busyFactor*time.Minute, took, float64(time.Second))
	for _, final := range []error{errors.New("refused"), drivers.ErrCredentials} {
		attempts, _ = failFor(final, usual, 0, false)
		assert.Equal(t, 1, attempts)
	}
}

func TestVerificationFailsWithin30sOfABMCThatAnswersErrors(t *testing.T) {
	verify, _ := (&steps.Tools{Settings: plan.Settings{}.WithDefaults()}).Definition("verify_bmc")
	for each := time.Duration(0); each < 15*time.Second; each += 100 * time.Millisecond {
		for _, err := range []error{drivers.ErrUnreachable, drivers.ErrBusy} {
			attempts, took := failFor(err, verify, each, false)
			assert.Less(t, took, 30*time.Second, each)
			assert.Greater(t, attempts, 1, each)
		}
	}
}

func TestRefusedLoginThatMayPassIsRepeatedSlowly(t *testing.T) {
	restarting := fmt.Errorf("%w: %w", drivers.ErrUnreachable, drivers.ErrCredentials)
	pause, again := failureStreak{count: 1}.nextTry(restarting, steps.Definition{RetryBudget: 20 * time.Minute})
	assert.True(t, again)
	assert.Equal(t, loginRetry, pause)
}
