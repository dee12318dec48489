package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/access"
)

const warningsShown = 3

// shownWhileTrue are the codes of warnings that the explanation takes from the node's present state instead.
var shownWhileTrue = []Problem{
	plan.PasswordAwaitedCode, unreadablePlan, unreadableNode, stalled, newerPlan, fileRefused,
}

// Node explains one node, as far as the caller may know. The catalog has narrowed the lists in its details.
func Node(d *model.NodeDetails, rights access.Rights) Explanation {
	e := explainTo(d, rights)
	if node := d.Node; node != nil {
		holders := node.Holders()
		e.Owner, e.Lessee, e.Protected = holders.Owner, holders.Lessee, node.Protected
		e.WaysOut = waysOut(d, e.Problem, rights)
	}
	return e
}

// WithholdAgentLogs is for a caller who may know of the logs, and may not download them.
func (e *Explanation) WithholdAgentLogs() {
	for i := range e.AgentLogs {
		e.AgentLogs[i].Path = ""
	}
}

func explainTo(d *model.NodeDetails, rights access.Rights) Explanation {
	if rights.MayEverywhere(access.ReadInternals) {
		return explain(d)
	}
	limited := *d
	limited.History = make([]*model.Event, len(d.History))
	for i, event := range d.History {
		limited.History[i] = event.ShownTo(rights)
	}
	if d.Node == nil {
		return explain(&limited)
	}
	sight := d.Node.SeenBy(rights)
	if !sight.Internals() {
		return forLessee(explain(d), d.Node, sight)
	}
	e := explain(limitTo(sight, &limited))
	e.Notes = append(e.Notes, instanceNote(sight)...)
	return e
}

func explain(d *model.NodeDetails) Explanation {
	e := Explanation{Now: d.Now, Timeline: timeline(d), HistoryIsCut: d.HistoryIsCut}
	for _, event := range slices.Backward(d.History) {
		if !event.IsRepeat() {
			e.History = append(e.History, eventOf(event))
		}
	}
	if d.Node == nil {
		e.ofDeleted(d.History[0])
	} else {
		e.ofLiving(d)
	}
	e.findRequest(d.History)
	for _, log := range d.AgentLogs {
		path := fmt.Sprintf("/unironic/nodes/%s/agent-logs/%d", e.UUID, log.ID)
		e.AgentLogs = append(e.AgentLogs, AgentLog{
			ID: log.ID, At: log.CreatedAt, Operation: log.Operation, Size: log.Size, Path: path,
		})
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
	e.HealthReport, e.HardwareLog = healthOf(node.Learned.Health), hardwareLogOf(d)
	described := describe(e.Problem)
	e.Title, e.Advice = described.title, described.advice
	e.Work, e.Boot, e.Notes = workOf(d), bootOf(d.Boot), notes(d)
}

// findRequest sets Request and Warnings from the history since the last provision verb.
func (e *Explanation) findRequest(history []*model.Event) {
	history = slices.DeleteFunc(slices.Clone(history), func(event *model.Event) bool {
		return event.Type == model.EventMonitoring || event.IsAudit()
	})
	for i, event := range history {
		code := event.Reason.Code
		if event.Reason.Severity == model.Warning && !slices.Contains(shownWhileTrue, Problem(code)) &&
			len(e.Warnings) < warningsShown {
			e.Warnings = slices.Insert(e.Warnings, 0, eventOf(event))
		}
		verb := strings.HasPrefix(code, "requested_")
		// A request that leaves the provision state alone matters while it runs, or if it failed.
		keepsState := code == "power_requested" || code == "management_requested"
		running := e.Work != nil && (e.Work.Operation == model.OpPower || e.Work.Operation == model.OpReconfigure)
		requestID, newest := event.Reason.Actor.RequestID, history[0].Reason
		hasFailed := i > 0 && newest.Severity == model.Failure && newest.Actor.RequestID == requestID
		isCause := code == e.Cause.Code && requestID == e.Cause.RequestID
		if e.Request == nil && !isCause && (verb || keepsState && (running || hasFailed)) {
			e.Request = new(eventOf(event))
		}
		if verb {
			return
		}
	}
}

func reasonAt(reason model.Reason, at time.Time) Event {
	return Event{
		At: at, Code: reason.Code, Severity: reason.Severity, Text: reason.Text, By: reason.Actor.String(),
		RequestID: reason.Actor.RequestID,
	}
}

func eventOf(stored *model.Event) Event {
	event := reasonAt(stored.Reason, stored.CreatedAt)
	if change, found := strings.CutSuffix(stored.Summary, ": "+event.Text+" ["+event.By+"]"); found {
		event.Change = change
	}
	return event
}
