package conductor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/console"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db/model"
	"unironic/internal/redact"
)

const (
	// idleRecheck is the pause of a plan that only a request can move on. The request wakes it sooner.
	idleRecheck = 10 * time.Minute
	minRecheck  = 50 * time.Millisecond
)

// outcome is what an attempt means for its plan. The zero value goes on to the next step.
type outcome struct {
	effects steps.Effects
	// pause, if set, parks the plan.
	pause time.Duration
	// waits puts the node in its wait state during the pause; holds puts it in its hold state.
	waits, holds bool
	failure      *model.Reason
	// cause is the failure's own words, without advice.
	cause string
	// unreachable says that further calls to the device would fail too.
	unreachable bool
	optional    bool
	expand      []model.Step
	replace     bool
}

// attempt runs the plan's current step once. An error means that the runner must stop.
func (r *runner) attempt(ctx context.Context) (outcome, error) {
	step, progress := r.plan.Current(), &r.plan.Progress
	definition, _ := r.holder.Tools.Definition(step.Name) // A plan with an unknown step is never run.
	begun := progress.Intent != nil || progress.Errand != nil || r.plan.Change != nil
	if definition.Waits && r.node.Maintenance && !begun {
		*progress = model.Progress{StartedAt: progress.StartedAt, WaitingFor: "maintenance to be lifted"}
		return outcome{pause: idleRecheck, waits: true}, nil
	}
	if err := r.excuseOutages(ctx); err != nil {
		return outcome{}, err
	}
	started := r.Now()
	definition = r.holder.Tools.DuringChange(definition, r.plan)
	if r.cleaningUp() && r.plan.Operation != model.OpService {
		definition.RetryBudget = min(definition.RetryBudget, cleanupRetryBudget)
	}

	run := r.newRun()
	var result steps.Result
	tried := r.talk(ctx, definition.Timeout, func(ctx context.Context) error {
		down, err := run.AwaitsBootService(ctx)
		if down || err != nil {
			return cmp.Or(err, errBootRoleDown)
		}
		result, err = definition.Run(run, ctx)
		return err
	})
	if stop := r.reasonToStop(ctx, tried.err); stop != nil {
		return outcome{}, stop
	}
	r.plan.Excuse(model.Outages{{From: started, To: started.Add(tried.heldUp)}}, r.Now())
	if tried.ours == nil {
		progress.OwnTroubleSince = time.Time{}
	}
	var out outcome
	switch {
	case tried.ours != nil:
		out = r.waitOutOwnTrouble(tried.ours, started)
	case tried.err != nil:
		out = r.retryOrFail(tried.err, definition, started.Add(tried.heldUp))
	default:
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
	if out.failure != nil {
		err := r.blameRefusals(ctx, &out)
		r.mentionOutages(ctx, out.failure)
		return out, err
	}
	return out, nil
}

func (r *runner) cleaningUp() bool {
	return r.plan.Failure != nil || r.plan.Operation == model.OpCleanUpAbort
}

// waitOrFail parks the plan, briefly at first and then for longer, until the wait's deadline. While inMaintenance, the
// deadline starts anew at each attempt.
func (r *runner) waitOrFail(wait *steps.Wait, inMaintenance bool) outcome {
	progress, now := &r.plan.Progress, r.Now()
	if progress.Since.IsZero() {
		progress.Since = now
	}
	if progress.Deadline.IsZero() || inMaintenance {
		progress.Deadline = now.Add(wait.Limit)
	}
	progress.WaitingFor = wait.For
	left := progress.Deadline.Sub(now)
	if left <= 0 {
		cause := fmt.Sprintf("timeout after %s of waiting for %s", wait.Limit, wait.For)
		return outcome{failure: r.failure(cmp.Or(wait.Problem, model.ProblemTimeout), cause, wait.Advice), cause: cause}
	}
	return outcome{pause: max(min(now.Sub(progress.Since)/2, wait.Recheck, left), minRecheck)}
}

// failure words why the current step failed.
func (r *runner) failure(problem model.Problem, cause, advice string) *model.Reason {
	what := transition.Capitalised(r.plan.Purpose) + " failed"
	if step := r.plan.Current(); r.cleaningUp() {
		what = "The clean-up failed"
	} else if step != nil {
		if definition, _ := r.holder.Tools.Definition(step.Name); definition.Optional {
			what = transition.Capitalised(r.plan.Purpose) + " goes on, though it had trouble"
		}
	}
	if r.holder.consoles.Records(r.node) {
		advice = console.PointToRecording(advice)
	}
	text := fmt.Sprintf("%s at step %s: %s. %s",
		what, transition.StepLabel(r.plan), strings.TrimRight(cause, ". "), advice)
	reason := r.actor().Because(problem.ReasonCode(), redact.Text(strings.TrimSpace(text), r.secrets()...)).
		As(model.Failure)
	reason.Problem = problem
	return &reason
}

// blameRefusals rewords a failure if our boot service has refused a file that the plan had the machine or its BMC
// fetch. The usual advice would blame them.
func (r *runner) blameRefusals(ctx context.Context, out *outcome) error {
	servesFiles := len(r.plan.Cleanup) > 0 || len(r.plan.Firmware) > 0
	hasOtherCause := slices.Contains(
		[]model.Problem{model.ProblemCredentials, model.ProblemOwnHost, model.ProblemSameMachine}, out.failure.Problem)
	if !servesFiles || hasOtherCause || r.cleaningUp() {
		return nil
	}
	refused, err := r.store().RefusedFiles(ctx, r.lease.NodeID)
	if len(r.plan.Cleanup) == 0 { // The boot is an earlier plan's.
		refused = steps.RefusedFirmware(refused)
	}
	if len(refused) > 0 {
		code := out.failure.Code // Programs depend on it.
		out.failure = r.failure(model.ProblemFileRefused, out.cause, model.DescribeRefusals(refused))
		out.failure.Code = code
	}
	return err
}

// moveCursor ends the current step, and inserts the steps that it expands to.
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
