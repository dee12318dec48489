package explain

import (
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/redact"
)

func workOf(d *model.NodeDetails) *Work {
	plan := d.Plan
	if plan == nil {
		return nil
	}
	work := &Work{
		Operation: plan.Operation, Purpose: plan.Purpose, Steps: []Step{}, Done: min(plan.Next, len(plan.Steps)),
		Conductor: d.Holder, StepSince: plan.Progress.StartedAt, Deadline: plan.Progress.Deadline,
		WaitingFor: withoutSecrets(plan.Progress.WaitingFor, d.Boot), Stalled: isStalled(d),
	}
	if d.HolderGone {
		work.Conductor = ""
	}
	for _, step := range plan.Steps {
		work.Steps = append(work.Steps, stepOf(step))
	}
	if plan.Failure != nil {
		work.Failure = withoutSecrets(plan.Failure.Reason.Text, d.Boot)
	}
	return work
}

func isStalled(d *model.NodeDetails) bool { return d.HolderGone || !d.Status.Served }

// withoutSecrets is for a BMC's or an agent's words while the boot lasts: they may quote its URLs.
func withoutSecrets(text string, boot *model.Boot) string {
	if boot == nil {
		boot = &model.Boot{}
	}
	return strings.TrimSpace(redact.Text(text, boot.Secret, boot.Token))
}

func stepOf(step model.Step) Step {
	if step.Requested == nil {
		return Step{Name: step.Name}
	}
	return Step{Name: step.Name, Requested: step.Requested.String()}
}

func bootOf(boot *model.Boot) *Boot {
	if boot == nil || len(boot.Milestones) == 0 && boot.Agent.LastHeartbeat == nil {
		return nil
	}
	return &Boot{Milestones: boot.Milestones, AgentVersion: boot.Agent.Version, LastHeartbeat: boot.Agent.LastHeartbeat}
}

// lookedUpOnly reports whether an agent has looked its node up, and has sent no heartbeat.
func lookedUpOnly(boot *model.Boot) bool {
	return boot != nil && boot.Agent.LastHeartbeat == nil &&
		slices.ContainsFunc(boot.Milestones, func(m model.Milestone) bool { return m.Name == model.MilestoneLookup })
}

func timeline(d *model.NodeDetails) []StepRun {
	var runs []StepRun
	for _, run := range d.Steps {
		runs = append(runs, StepRun{
			Step: Step{Name: run.Step, Requested: run.Requested}, Operation: run.Operation, RequestID: run.RequestID,
			StartedAt: run.StartedAt, EndedAt: run.EndedAt, Outcome: run.Outcome,
		})
	}
	plan := d.Plan
	if plan == nil || plan.Current() == nil || plan.Progress.StartedAt.IsZero() {
		return runs
	}
	// The steps were read a moment after the plan, and the current one may have ended meanwhile.
	runs = slices.DeleteFunc(runs, func(run StepRun) bool { return run.EndedAt.After(d.Now) })
	outcome := "running"
	if isStalled(d) {
		outcome = "stalled"
	}
	return append(runs, StepRun{
		Step: stepOf(*plan.Current()), Operation: string(plan.Operation), RequestID: plan.AskedBy.RequestID,
		StartedAt: plan.Progress.StartedAt, Outcome: outcome,
	})
}
