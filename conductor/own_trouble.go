package conductor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/internal/openfiles"
)

// This file keeps the service's own trouble from counting against a machine.

const (
	// minLateness is what an ordinary claim may take.
	minLateness = time.Second
	// ownTroubleRecheck is the longest pause before work that we could not do is tried again.
	ownTroubleRecheck = 2 * time.Second
	// socketWaitLimit is added to the backstop of an attempt that may have to queue for its sockets.
	socketWaitLimit = time.Hour
)

var (
	errPaused       = errors.New("unironic's own process was paused")
	errBootRoleDown = errors.New("unironic's own boot service is down: no process has the boot role")
)

// Outages makes the runner a steps.Store.
func (r *runner) Outages(ctx context.Context, since time.Time, roles ...model.Role) (model.Outages, error) {
	return r.store().Outages(ctx, since, r.Now(), roles...)
}

// exchange is how one attempt or poll went.
type exchange struct {
	err error
	// ours is set if the outcome says nothing of the machine, and is then the reason.
	ours error
	// heldUp is how much of its time was ours: the wait for sockets, or all of it if the process was paused.
	heldUp time.Duration
}

// talk is withTimeoutAndRecover, and tells whose fault a failure is.
func (r *runner) talk(ctx context.Context, timeout time.Duration, do func(context.Context) error) exchange {
	if r.holder.Tools.Sockets != nil {
		timeout += socketWaitLimit
	}
	began := time.Now()
	ctx, queued := openfiles.MeasureWait(ctx)
	result := exchange{err: r.withTimeoutAndRecover(ctx, timeout, do)}
	paused := r.holder.pauses.PausedSince(began)
	if paused {
		result.heldUp = time.Since(began)
	} else if queued() >= minRecheck {
		result.heldUp = queued()
	}
	switch {
	case errors.Is(result.err, errBootRoleDown):
		result.ours = result.err
	case openfiles.IsShortage(result.err):
		result.ours = fmt.Errorf("%w (%w)", openfiles.ErrShortage, result.err)
	case steps.Retryable(result.err) && paused:
		result.ours = errPaused
	}
	return result
}

// excuseOutages gives the current step back the time in which the service could not do its part: a role was down, the
// plan was due and no conductor ran it, or its last attempts ended in our own trouble.
func (r *runner) excuseOutages(ctx context.Context) error {
	since := r.plan.UncountedSince()
	if since.IsZero() || r.plan.Current().Name == plan.StepPause { // A pause passes without us.
		return nil
	}
	outages, err := r.Outages(ctx, since, r.holder.Tools.RolesNeeded(r.plan)...)
	if err != nil {
		return err
	}
	now := r.Now()
	if now.Sub(r.plan.Due) >= minLateness {
		outages = append(outages, model.Outage{From: r.plan.Due, To: now})
	}
	if from := r.plan.Progress.OwnTroubleSince; !from.IsZero() {
		outages = append(outages, model.Outage{From: from, To: now})
	}
	r.plan.Excuse(outages, now)
	return nil
}

// waitOutOwnTrouble parks the plan without counting a failure. If the trouble does not end, the plan fails in our name.
func (r *runner) waitOutOwnTrouble(trouble error, started time.Time) outcome {
	progress := &r.plan.Progress
	if progress.OwnTroubleSince.IsZero() {
		progress.OwnTroubleSince = started
		r.log(zerolog.WarnLevel).Err(trouble).Msg("the work waits for this service itself")
	}
	lasted := r.Now().Sub(progress.OwnTroubleSince)
	if lasted > model.MaxOutage {
		cause := fmt.Sprintf("for %s, %v", lasted.Round(time.Minute), trouble)
		return outcome{failure: r.failure(model.ProblemOwnHost, cause, "The machine is not at fault.")}
	}
	progress.WaitingFor = "this service itself, since " + trouble.Error()
	return outcome{pause: max(min(lasted/2, ownTroubleRecheck), 2*minRecheck)}
}

// mentionOutages adds to a failure that the API or the boot service was down during its step, which may be the cause.
func (r *runner) mentionOutages(ctx context.Context, failure *model.Reason) {
	started := r.plan.Progress.StartedAt
	roles := slices.DeleteFunc(r.holder.Tools.RolesNeeded(r.plan), func(role model.Role) bool {
		return role == model.RoleConductor
	})
	if started.IsZero() || len(roles) == 0 {
		return
	}
	outages, err := r.Outages(ctx, started, roles...)
	if err != nil || outages.Since(started) < minLateness { // The failure is worth storing without the remark.
		return
	}
	var down []string
	for _, outage := range outages {
		down = append(down, string(outage.Role))
		if outage.Ongoing && r.Now().Sub(outage.From) >= model.MaxOutage {
			failure.Problem = model.ProblemOwnHost
		}
	}
	slices.Sort(down)
	failure.Text += fmt.Sprintf(" unironic itself (%s) was down for %s of this step. That time was not counted, "+
		"but a machine that needed it then may have given up.",
		strings.Join(slices.Compact(down), ", "), outages.Since(started).Round(time.Second))
}
