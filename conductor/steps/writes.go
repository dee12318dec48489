package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/openfiles"
)

const (
	writeRecheck = 3 * time.Second
	// cleanupQuietTime is short enough for a second try within the retry budget of a clean-up.
	cleanupQuietTime = 4 * time.Second
)

// bmcWrite is a write to a BMC that is sent once and then followed.
type bmcWrite struct {
	// what completes "waiting for the BMC to show …".
	what string
	send func() (acceptance, error)
	// shows looks for the change. It is nil where nothing would show.
	shows func() (bool, error)
	// showTime is how long an accepted change may take to show, and taskTime how long its task may run.
	showTime, taskTime time.Duration
	// storeIntent is for a write that must not be repeated after a crash either.
	storeIntent bool
}

// acceptance is a BMC's answer to a write.
type acceptance struct {
	shown bool
	task  string
	// taskDecides means that nothing but the end of the task shows the change.
	taskDecides bool
}

// writeOnce sends the step's one write, and follows it. When it returns neither a wait nor an error, the BMC has
// accepted it, and shown says whether it was seen to hold.
func (r *Run) writeOnce(ctx context.Context, w bmcWrite) (shown bool, result Result, err error) {
	what := fmt.Sprintf("the BMC%s to show %s", r.atAddress(), w.what)
	waiting := wait(what, r.POSTTimeout()+w.showTime+r.PowerTimeout, writeRecheck,
		"It accepted the request. Look at its tasks, and at its own log.")
	if write := r.Plan.Progress.Write; write != nil {
		if w.shows != nil && !write.TaskDecides {
			if shown, err := w.shows(); shown || err != nil {
				return shown && err == nil, done, err
			}
		}
		if write.Accepted {
			return r.followWrite(ctx, w, waiting)
		}
		if err := r.unansweredLately(); err != nil {
			return false, done, err
		}
		if write.Error == "" && r.since(write.At) < r.lateTaskTime() { // The answer was lost in a crash.
			return false, waiting, nil
		}
	}
	if w.storeIntent {
		r.Plan.Progress.Write = &model.Write{At: r.Store.Now()}
		if err := r.Store.Checkpoint(ctx); err != nil {
			return false, done, err
		}
	}
	if err := r.mayWrite(ctx); err != nil {
		return false, done, err
	}
	answer, err := w.send()
	if err != nil {
		return false, done, r.noteFailedWrite(err)
	}
	r.Plan.Progress.Write = &model.Write{
		At: r.Store.Now(), Accepted: true, Task: answer.task, TaskDecides: answer.taskDecides,
	}
	if answer.shown {
		return true, done, nil
	}
	return false, waiting, nil
}

// followWrite is for an accepted write that does not show yet.
func (r *Run) followWrite(ctx context.Context, w bmcWrite, waiting Result) (shown bool, _ Result, _ error) {
	write := r.Plan.Progress.Write
	if write.Task == "" {
		if r.since(write.At) < w.showTime {
			return false, waiting, nil
		}
		return false, done, nil
	}
	status, err := r.taskStatus(ctx, write.Task)
	switch {
	case err != nil:
		return false, done, err
	case status.State == drivers.TaskFailed:
		return false, done, fmt.Errorf("the BMC's task %s for %s failed: %s", write.Task, w.what, status.Message)
	case status.State == drivers.TaskGone && r.since(write.At) < r.lateTaskTime():
		return false, waiting, nil
	case status.State == drivers.TaskNeedsReboot:
		return write.TaskDecides, done, nil
	case status.State == drivers.TaskRunning || status.State == drivers.TaskStarting:
		if write.TaskDecides || r.since(write.At) < w.taskTime {
			return false, waiting, nil
		}
		return false, done, nil
	case write.TaskDecides:
		return true, done, nil
	default: // The task is over, and the change now gets its time to show.
		write.Task, write.At = "", r.Store.Now()
		return false, waiting, nil
	}
}

// noteFailedWrite remembers a write that got no usable answer, since the BMC may have taken it. It returns err.
func (r *Run) noteFailedWrite(err error) error {
	r.Plan.Progress.Write = nil
	if errors.Is(err, drivers.ErrUnreachable) {
		r.Plan.Progress.Write = &model.Write{At: r.Store.Now(), Error: err.Error(), Ours: openfiles.IsShortage(err)}
	}
	return err
}

// unansweredLately repeats the error of an unanswered write for as long as the write may yet take effect.
// Meanwhile the step only looks, and its retry budget runs.
func (r *Run) unansweredLately() error {
	quietTime := r.lateTaskTime()
	if r.Plan.Failure != nil || r.Plan.Operation == model.OpCleanUpAbort {
		quietTime = min(quietTime, cleanupQuietTime)
	}
	if write := r.Plan.Progress.Write; write != nil && write.Error != "" && r.since(write.At) < quietTime {
		if write.Ours {
			return retryableError{openfiles.AsShortage(errors.New(write.Error))}
		}
		return retryableError{errors.New(write.Error)}
	}
	return nil
}

// retryableError makes an error count as no usable answer, without changing its words.
type retryableError struct{ error }

func (e retryableError) Unwrap() []error { return []error{e.error, drivers.ErrUnreachable} }
