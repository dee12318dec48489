package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
)

const warningsShown = 3

// Node explains one node.
func Node(d *model.NodeDetails) Explanation {
	e := Explanation{Now: d.Now, Timeline: timeline(d)}
	for _, event := range slices.Backward(d.History) {
		e.History = append(e.History, eventOf(event))
	}
	if d.Node == nil {
		e.ofDeleted(d.History[0])
	} else {
		e.ofLiving(d)
	}
	e.findRequest(d.History)
	for _, log := range d.AgentLogs {
		path := fmt.Sprintf("/unironic/nodes/%s/agent-logs/%d", e.UUID, log.ID)
		e.AgentLogs = append(e.AgentLogs, AgentLog{ID: log.ID, At: log.CreatedAt, Operation: log.Operation, Size: log.Size, Path: path})
	}
	return e
}

func (e *Explanation) ofDeleted(deletion *model.Event) {
	e.Deleted, e.Cause = true, eventOf(deletion)
	e.Summary = Summary{
		NodeName: model.NodeName{UUID: deletion.NodeUUID, Name: deletion.NodeName},
		State:    deletion.State, Since: deletion.CreatedAt, Category: "deleted",
	}
	e.WaysOut = []Way{{Text: "To have the machine back, create a node for it and manage that. " +
		"If it still runs something, adopt it, which touches nothing; provide would erase its disks."}}
}

func (e *Explanation) ofLiving(d *model.NodeDetails) {
	node := d.Node
	e.Summary, e.TargetState, e.LastError = Summarise(&d.Status), node.TargetState, node.LastError
	e.Cause = reasonAt(node.StateCause, d.Status.Since)
	if cause := node.MaintenanceCause; cause != nil {
		e.MaintenanceCause = new(reasonAt(*cause, time.Time{}))
		if i := slices.IndexFunc(d.History, func(event *model.Event) bool { return event.Reason == *cause }); i >= 0 {
			e.MaintenanceCause.At = d.History[i].CreatedAt
		}
	}
	described := describe(e.Problem)
	e.Title, e.Advice = described.title, described.advice
	e.Work, e.Boot, e.Notes, e.WaysOut = workOf(d), bootOf(d.Boot), notes(d), waysOut(d, e.Problem)
}

// findRequest looks back to the last provision verb, for it, a later request, and the warnings since.
func (e *Explanation) findRequest(history []*model.Event) {
	for i, event := range history {
		code := event.Reason.Code
		if event.Reason.Severity == model.Warning && code != plan.PasswordAwaitedCode && len(e.Warnings) < warningsShown {
			e.Warnings = slices.Insert(e.Warnings, 0, eventOf(event))
		}
		verb := strings.HasPrefix(code, "requested_")
		// A power action matters while it runs, or if it failed.
		aside := (code == "power_requested" || code == "management_requested") &&
			(e.Work != nil && (e.Work.Operation == model.OpPower || e.Work.Operation == model.OpReconfigure) ||
				i > 0 && history[0].Reason.Severity == model.Failure && history[0].Reason.Actor.RequestID == event.Reason.Actor.RequestID)
		if e.Request == nil && (verb || aside) && (code != e.Cause.Code || event.Reason.Actor.RequestID != e.Cause.RequestID) {
			e.Request = new(eventOf(event))
		}
		if verb {
			return
		}
	}
}

func reasonAt(reason model.Reason, at time.Time) Event {
	return Event{At: at, Code: reason.Code, Severity: reason.Severity, Text: reason.Text, By: reason.Actor.String(), RequestID: reason.Actor.RequestID}
}

func eventOf(stored *model.Event) Event {
	event := reasonAt(stored.Reason, stored.CreatedAt)
	if change, found := strings.CutSuffix(stored.Summary, ": "+event.Text+" ["+event.By+"]"); found {
		event.Change = change
	}
	return event
}

// notes are the facts that bear on what can be done, and that nothing else shows.
func notes(d *model.NodeDetails) []string {
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	node := d.Node
	if !d.Status.Served {
		note("No conductor of the group %q is alive, so nothing runs and the power is not polled.", node.ConductorGroup)
	}
	if node.Busy {
		note("Until this work ends or waits, most changes are refused with 409. Maintenance can always be set.")
	}
	if d.Plan != nil && d.Plan.Interrupt != nil {
		note("The request %q of %s takes effect after the current step, which must not be cut off.", d.Plan.Interrupt.Verb, d.Plan.Interrupt.AskedBy)
	}
	if d.Plan != nil && d.Plan.Suspended != nil {
		note("After this, %s goes on.", d.Plan.Suspended.Purpose)
	}
	if lookedUpOnly(d.Boot) {
		note("An agent has looked the node up, and no heartbeat has been accepted yet. If that lasts, it may lack this boot's token, " +
			"as one left from an earlier boot does.")
	}
	if failures := d.Status.PollFailures; failures > 0 && node.Fault != model.PowerFailure {
		note("Polls of the power state are failing: %d in a row.", failures)
	}
	for _, twin := range d.Duplicates {
		note("Node %s (%s) is the same machine, and is %s.", WordFor(model.NodeName{UUID: twin.UUID, Name: twin.Name}), twin.UUID, twin.State)
	}
	if node.InstanceUUID != nil {
		note("It is associated with instance %s. Another instance_uuid is refused with 409 until that one is removed.", *node.InstanceUUID)
	}
	if node.Protected {
		note("It is protected, so it cannot be undeployed, rebuilt or deleted.%s", given(node.ProtectedReason))
	}
	if node.Retired {
		note("It is retired, so it cannot be made available.%s", given(node.RetiredReason))
	}
	if earlier := d.Predecessor; earlier != nil {
		note("An earlier node with its name or UUID (%s) was deleted in state %s by %s, at %s. This one has nothing of it.",
			earlier.NodeUUID, earlier.State, earlier.Reason.Actor, earlier.CreatedAt.UTC().Format(time.DateTime+" MST"))
	}
	return notes
}

func given(reason *string) string {
	if reason == nil || strings.TrimSpace(*reason) == "" {
		return ""
	}
	return " The reason given: " + *reason
}
