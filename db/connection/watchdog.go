package connection

import (
	"context"
	"errors"
	"sync"
	"time"
)

// watchdog is a deadline that progress can put off.
type watchdog struct {
	ctx    context.Context //nolint:containedctx // it is what the watchdog cancels
	cancel context.CancelCauseFunc

	mutex sync.Mutex
	timer *time.Timer
}

// watch asks after first, and then whenever the time that it was given has passed, how much more is left. If none is,
// it cancels its context with the cause.
func watch(ctx context.Context, first time.Duration, left func() (time.Duration, error)) *watchdog {
	w := &watchdog{}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.timer = time.AfterFunc(first, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if more, cause := left(); more <= 0 {
			w.cancel(cause)
		} else if w.ctx.Err() == nil {
			w.timer.Reset(more)
		}
	})
	return w
}

func (w *watchdog) stop() {
	w.cancel(nil)
	w.timer.Stop()
}

// explain replaces the error of a cancelled call with why it was cancelled.
func (w *watchdog) explain(err error) error {
	if cause := context.Cause(w.ctx); errors.Is(cause, ErrSilent) || errors.Is(cause, errPoolBusy) {
		return cause
	}
	return err
}
