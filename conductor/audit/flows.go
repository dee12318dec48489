package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
)

// flow is Ironic's name for one, and the same in the title case of its messages.
type flow struct {
	name, title string
}

// flowOf needs the node in a state of the plan's own. A cleaning that is switched off is no flow.
func flowOf(node *model.Node, work *model.Plan) (flow, bool) {
	switch {
	case work.Operation == model.OpDeploy:
		return flow{"deployment", "Deployment"}, true
	case work.Operation == model.OpService:
		return flow{"servicing", "Servicing"}, true
	case work.Operation != model.OpClean || len(work.Steps) == 0 && work.Failure == nil:
		return flow{}, false
	case work.Manual && node.TargetState == model.Manageable:
		return flow{"manual_cleaning", "Manual Cleaning"}, true
	default:
		return flow{"automated_cleaning", "Automated Cleaning"}, true
	}
}

// failureTypes are those under which Ironic records an operation's last_error.
var failureTypes = map[model.Operation]string{
	model.OpVerify: "verify", model.OpInspect: "introspection", model.OpClean: "cleaning", model.OpDeploy: "deploying",
	model.OpUndeploy: "unprovision", model.OpAdopt: "adoption", model.OpService: "servicing",
	model.OpRescue: "rescue", model.OpUnrescue: "rescue",
}

// Started returns the events with which a plan begins.
func Started(node *model.Node, work *model.Plan) (entries []Entry) {
	if flow, is := flowOf(node, work); is {
		steps := planned(work)
		if !work.Manual {
			steps = append(steps, names(work.RequestedSteps)...)
		}
		entries = append(entries, flow.event("start", model.Info, "Starting "+strings.ToLower(flow.title), steps))
	}
	if work.Runbook != "" {
		entries = append(entries, RunbookStarted(work))
	}
	return entries
}

// Ended returns the events of a plan that has no step left, and still has its timings.
func Ended(node *model.Node, work *model.Plan) []Entry {
	if work.Failure == nil {
		if flow, is := flowOf(node, work); is {
			return []Entry{flow.event("end", model.Info, flow.title+" completed successfully", planned(work))}
		}
		return nil
	}
	// The clean-up has taken the place of the steps, so only the timings tell which they were.
	var steps []string
	failed := work.Failure.Reason.Actor.Step
	for _, lap := range work.Timings.Laps {
		if lap.Requested != "" {
			steps = append(steps, lap.Requested)
		}
		if lap.Outcome == model.StepFailed && lap.Step == failed {
			failed = cmp.Or(lap.Requested, failed)
			break
		}
	}
	if steps = slices.Compact(steps); work.Manual {
		steps = planned(work)
	}
	return broken(node, work, failed, steps, work.Failure.Reason.Text)
}

// CutOff returns the events of a plan that is dropped at its current step. lastError may be empty.
func CutOff(node *model.Node, work *model.Plan, lastError string) []Entry {
	var at string
	if step := work.Current(); step != nil && step.Requested != nil {
		at = step.Requested.String()
	} else if step != nil {
		at = step.Name
	}
	return broken(node, work, at, planned(work), lastError)
}

func broken(node *model.Node, work *model.Plan, at string, steps []string, lastError string) (entries []Entry) {
	if flow, is := flowOf(node, work); is {
		what := fmt.Sprintf("%s aborted at step '%s'", flow.title, cmp.Or(at[strings.Index(at, ".")+1:], "unknown"))
		entries = append(entries, flow.event("end", model.Failure, what, steps))
	}
	if eventType := failureTypes[work.Operation]; eventType != "" && lastError != "" {
		entries = append(entries, Entry{Type: eventType, Code: model.LastErrorCode, Text: lastError, Severity: model.Failure})
	}
	return entries
}

// planned names the requested steps that the plan has so far.
func planned(work *model.Plan) []string {
	if work.Manual {
		return names(work.RequestedSteps)
	}
	var steps []string
	for _, step := range work.Steps {
		if step.Requested != nil {
			steps = append(steps, step.Requested.String())
		}
	}
	return slices.Compact(steps)
}

// event lists the steps as Python prints them. Their arguments are left out, since the history is not encrypted.
func (f flow) event(edge string, severity model.Severity, what string, steps []string) Entry {
	printed := make([]string, len(steps))
	for i, step := range steps {
		kind, name, _ := strings.Cut(step, ".")
		printed[i] = fmt.Sprintf("{'interface': '%s', 'step': '%s'}", kind, name)
	}
	eventType := f.name + "_" + edge
	return Entry{
		Type: eventType, Code: eventType, Severity: severity, Text: what + " with steps=[" + strings.Join(printed, ", ") + "]",
	}
}
