package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"unironic/db/model"
	"unironic/drivers/webhook"
)

const maxCallPause = 2 * time.Minute

// callAPI sends the request of an inspection rule's api-call action, with the retries that the rule asks for.
func (r *Run) callAPI(ctx context.Context) (Result, error) {
	call, progress := r.step().Call, &r.Plan.Progress
	if left := progress.Pause - r.waited(); left > 0 {
		return waitToCallAgain(left), nil
	}
	if err := r.Store.CheckLease(ctx); err != nil {
		return done, err
	}
	err := webhook.Get(ctx, webhook.Request{
		URL: call.URL, Headers: call.Headers, Proxies: call.Proxies, Timeout: call.Timeout,
		CAFile: r.ImageCAFile, Sockets: r.Sockets,
	})
	failure, failed := errors.AsType[*webhook.Failure](err)
	switch {
	case !failed:
		return done, err
	case !failure.Retryable || progress.Retries >= call.Retries:
		return done, callError(call, failure, progress.Retries+1)
	}
	// As in Ironic, the first retry comes at once.
	backoff := time.Duration(min(progress.Retries, 1)) * call.Backoff << progress.Retries
	progress.Retries++
	progress.AskedAt, progress.Pause = r.Store.Now(), min(cmp.Or(failure.RetryAfter, backoff), maxCallPause)
	return waitToCallAgain(progress.Pause), nil
}

// waitToCallAgain has a limit that is never reached: the retries run out first.
func waitToCallAgain(pause time.Duration) Result {
	return wait("the next attempt at an inspection rule's api-call", 24*time.Hour, pause, "")
}

func callError(call *model.APICall, failure *webhook.Failure, attempts int) error {
	cause := failure.Error()
	if call.Sensitive {
		cause = failure.Summary + "; the rest is hidden because the rule is sensitive"
	}
	return fmt.Errorf("inspection rule %s: api-call failed at attempt %d: %s", call.Rule, attempts, cause)
}
