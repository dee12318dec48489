package steps

import (
	"cmp"
	"context"
	"errors"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/internal/openfiles"
	"unironic/pxe/cache"
)

// Retryable reports whether a step that failed with this error is worth another attempt.
func Retryable(err error) bool {
	return drivers.Retryable(err) || errors.Is(err, cache.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded)
}

// deviceMayRecover is Retryable for a step that waits a device's errors out on its own timeout. Our own shortages must
// reach the conductor, which stops that timeout.
func deviceMayRecover(err error) bool { return Retryable(err) && !openfiles.IsShortage(err) }

// Classify gives a failure its problem, and says what to try.
func Classify(err error) (problem model.Problem, advice string) {
	switch {
	case errors.Is(err, cache.ErrNoRoom):
		return model.ProblemOwnHost, "Make room, or use a smaller file, and try again."
	case errors.Is(err, drivers.ErrCredentials):
		return model.ProblemCredentials, "Correct the credentials and try again."
	case errors.Is(err, drivers.ErrPending):
		return model.ProblemDeviceBusy,
			"Look at the BMC's jobs, or clear them with the step management.clear_job_queue, and try again."
	case errors.Is(err, drivers.ErrBusy):
		return model.ProblemDeviceBusy, "Wait for the device to finish, or reset it, and try again."
	case errors.Is(err, drivers.ErrUnreachable), errors.Is(err, context.DeadlineExceeded):
		return model.ProblemNoAnswer,
			"If it gave an error, look at its own log. If not, check that the conductor can reach it."
	case errors.Is(err, cache.ErrUnavailable):
		return model.ProblemDownloadFailed,
			"Check that the server is up and that the conductor can reach it, and try again."
	case errors.Is(err, agent.ErrNoRootDevice):
		return model.ProblemNoRootDevice, ""
	case errors.Is(err, agent.ErrChecksum):
		return model.ProblemChecksum, ""
	case errors.Is(err, agent.ErrFailed):
		return model.ProblemAgentFailed, ""
	default:
		return cmp.Or(model.ProblemOf(err), model.ProblemStepFailed), ""
	}
}
