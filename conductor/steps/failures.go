package steps

import (
	"context"
	"errors"

	"unironic/drivers"
	"unironic/pxe/cache"
)

// Retryable reports whether a step that failed so is worth another attempt.
func Retryable(err error) bool {
	return drivers.Retryable(err) || errors.Is(err, cache.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded)
}

// Classify gives a failure its stable code, and says what to try.
func Classify(err error) (code, advice string) {
	switch {
	case errors.Is(err, drivers.ErrCredentials):
		return "credentials_refused", "Correct the credentials and try again."
	case errors.Is(err, drivers.ErrPending):
		return "device_busy", "Look at the BMC's jobs, or clear them with the step management.clear_job_queue, and try again."
	case errors.Is(err, drivers.ErrBusy):
		return "device_busy", "Wait for the device to finish, or reset it, and try again."
	case errors.Is(err, drivers.ErrUnreachable), errors.Is(err, context.DeadlineExceeded):
		return "no_answer", "If it gave an error, look at its own log. If not, check that the conductor can reach it."
	case errors.Is(err, cache.ErrUnavailable):
		return "download_failed", "Check that the server is up and that the conductor can reach it, and try again."
	default:
		return "step_failed", ""
	}
}
