package conductor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db/model"
	"unironic/drivers"
)

const (
	// overdueLimit is how late a plan may be taken up. Beyond it, as after restoring a backup, what
	// the plan believes of the machine cannot be trusted.
	overdueLimit = time.Hour
	// idleRecheck is for plans that a request will wake.
	idleRecheck = 10 * time.Minute
	minRecheck  = 50 * time.Millisecond
	maxRetry    = 5 * time.Second
	// cleanupRetryBudget keeps a dead BMC from holding back the news of the failure.
	cleanupRetryBudget = 10 * time.Second
	// quickFailureTime is when a step that owes a quick verdict has to give it.
	quickFailureTime = 25 * time.Second
	// minAttempts is for failures that take longer than the step's patience, such as timeouts.
	minAttempts = 3
	// loginRetry is the pause after a refused login that may pass, since each counts towards a lockout.
	loginRetry = 30 * time.Second
	// busyFactor: a BMC that says it is busy, as during POST, is waited for longer than a silent one.
	busyFactor = 5
)

// outcome is what an attempt means for its plan. The zero value goes on to the next step.
type outcome struct {
	effects steps.Effects
	// pause, if set, parks the plan.
	pause time.Duration
	// waits puts the node in its wait state for the pause, and holds in its hold state.
	waits, holds bool
	failure      *model.Reason
	// unreachable says that further calls to the device would fail too.
	unreachable bool
	optional    bool
	expand      []model.Step
	replace     bool
}

// attempt runs the plan's current step once. An error means that the job must stop.
func (r *runner) attempt(ctx context.Context) (outcome, error) {
	step, progress := r.plan.Current(), &r.plan.Progress
	definition, known := r.holder.Tools.Definition(step.Name)
	if !known {
		failure := r.failure(model.ProblemStepFailed, "this release does not know the step", "")
		failure.Code = "unknown_step"
		return outcome{failure: failure}, nil
	}
	if definition.Waits && r.node.Maintenance && progress.Intent == nil && r.plan.Change == nil {
		*progress = model.Progress{StartedAt: progress.StartedAt, WaitingFor: "maintenance to be lifted"}
		return outcome{pause: idleRecheck, waits: true}, nil
	}
	started := r.Now()
	definition = r.holder.Tools.DuringChange(definition, r.plan)
	if r.cleaningUp() && r.plan.Operation != model.OpService {
		definition.RetryBudget = min(definition.RetryBudget, cleanupRetryBudget)
	}

	run := r.newRun()
	var result steps.Result
	err := r.withTimeoutAndRecover(ctx, definition.Timeout, func(ctx context.Context) (err error) {
		result, err = definition.Run(run, ctx)
		return err
	})
	if stop := r.reasonToStop(ctx, err); stop != nil {
		return outcome{}, stop
	}
	var out outcome
	if err != nil {
		out = r.retryOrFail(err, definition, started)
	} else {
		progress.FailingSince, progress.Failures = time.Time{}, 0
		out = outcome{expand: result.Expand, replace: result.Replace}
		if result.Hold {
			progress.WaitingFor = "a client to send unhold"
			out = outcome{pause: idleRecheck, holds: true}
		} else if result.Wait != nil {
			out = r.waitOrFail(result.Wait, definition.Waits && r.node.Maintenance)
		}
	}
	out.effects, out.waits, out.optional = run.Effects, definition.Waits, definition.Optional
	return out, nil
}

func (r *runner) cleaningUp() bool {
	return r.plan.Failure != nil || r.plan.Operation == model.OpCleanUpAbort
}

func (r *runner) retryOrFail(err error, definition steps.Definition, started time.Time) outcome {
	progress, now := &r.plan.Progress, r.Now()
	if progress.FailingSince.IsZero() {
		progress.FailingSince = now
	}
	progress.Failures++
	run := failureStreak{count: progress.Failures, since: now.Sub(progress.FailingSince), lastTook: now.Sub(started), cleaningUp: r.cleaningUp()}
	if pause, again := run.nextTry(err, definition); again {
		progress.WaitingFor = "another try after: " + err.Error()
		return outcome{pause: pause}
	}
	problem, advice := steps.Classify(err)
	return outcome{
		failure:     r.failure(problem, err.Error(), advice),
		unreachable: errors.Is(err, drivers.ErrUnreachable) || errors.Is(err, drivers.ErrCredentials),
	}
}

// failureStreak is a step's unbroken run of failed attempts.
type failureStreak struct {
	count int
	// since counts from the first failure, so that a slow attempt does not use the patience up.
	since, lastTook time.Duration
	cleaningUp      bool
}

// nextTry returns the pause before the next attempt, if there is to be one.
func (f failureStreak) nextTry(err error, definition steps.Definition) (pause time.Duration, again bool) {
	patience := definition.RetryBudget
	switch {
	case !steps.Retryable(err) || patience == 0:
		return 0, false
	case f.cleaningUp:
		again = f.since < patience
	case definition.FailsQuickly:
		// The first attempt and the next are taken to be as long as the last.
		again = f.count == 1 || (f.since < patience && f.since+2*f.lastTook < quickFailureTime)
	default:
		if errors.Is(err, drivers.ErrBusy) {
			patience *= busyFactor
		}
		again = f.since < patience || f.count < minAttempts
	}
	if errors.Is(err, drivers.ErrCredentials) {
		return min(loginRetry, patience/10), again
	}
	return max(min(f.since/2, maxRetry, patience-f.since+minRecheck), 2*minRecheck), again
}

// waitOrFail looks again soon at first, and then ever more rarely.
func (r *runner) waitOrFail(wait *steps.Wait, suspended bool) outcome {
	progress, now := &r.plan.Progress, r.Now()
	if progress.Since.IsZero() {
		progress.Since = now
	}
	if progress.Deadline.IsZero() || suspended {
		progress.Deadline = now.Add(wait.Limit)
	}
	progress.WaitingFor = wait.For
	left := progress.Deadline.Sub(now)
	if left <= 0 {
		cause := fmt.Sprintf("timeout after %s of waiting for %s", wait.Limit, wait.For)
		return outcome{failure: r.failure(cmp.Or(wait.Problem, model.ProblemTimeout), cause, wait.Advice)}
	}
	return outcome{pause: max(min(now.Sub(progress.Since)/2, wait.Recheck, left), minRecheck)}
}

func (r *runner) failure(problem model.Problem, cause, advice string) *model.Reason {
	what := transition.Capitalised(r.plan.Purpose) + " failed"
	if step := r.plan.Current(); r.cleaningUp() {
		what = "The machine could not be put to rest"
	} else if step != nil {
		if definition, _ := r.holder.Tools.Definition(step.Name); definition.Optional {
			what = transition.Capitalised(r.plan.Purpose) + " goes on, though it had trouble"
		}
	}
	text := fmt.Sprintf("%s at step %s: %s. %s",
		what, transition.StepLabel(r.plan), strings.TrimRight(cause, ". "), advice)
	reason := r.actor().Because(problem.ReasonCode(), strings.TrimSpace(text)).As(model.Failure)
	reason.Problem = problem
	return &reason
}

// moveCursor ends the current step.
func moveCursor(plan *model.Plan, out outcome) {
	rest := plan.Steps[plan.Next+1:]
	if out.replace {
		rest = nil
	}
	expansion := slices.Clone(out.expand)
	for i := range expansion {
		if expansion[i].Requested == nil && !out.replace {
			expansion[i].Requested = plan.Current().Requested
		}
	}
	plan.Steps = slices.Concat(plan.Steps[:plan.Next+1], expansion, rest)
	plan.Next, plan.Progress = plan.Next+1, model.Progress{}
}
