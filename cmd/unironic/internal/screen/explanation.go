package screen

import (
	"cmp"
	"fmt"
	"strings"

	"unironic/conductor/explain"
	"unironic/db/model"
)

// stepsAround is how many steps are named before and after the current one.
const stepsAround = 3

func (p *page) explanation(e explain.Explanation) {
	if e.Name == "" {
		p.row("Node", bold, e.UUID)
	} else {
		p.row("Node", bold, e.Name+" ("+e.UUID+")")
	}
	p.row("State", plain, p.state(e))
	p.causes(e)
	if e.Work != nil {
		p.work(e.Work)
	}
	if e.Boot != nil {
		p.boot(e.Boot)
	}
	p.hardware(e)
	for _, note := range e.Notes {
		p.row("Note", plain, note)
	}
	p.agentLog(e)
	p.console(e)
	p.waysOut(e)
}

func (p *page) agentLog(e explain.Explanation) {
	if len(e.AgentLogs) == 0 {
		return
	}
	newest := e.AgentLogs[len(e.AgentLogs)-1]
	kept := fmt.Sprintf("kept from the failed %s at %s", newest.Operation, p.moment(newest.At))
	if newest.Path == "" {
		p.row("Agent's log", plain, kept+"; it may hold secrets, so a reader cannot download it")
		return
	}
	p.row("Agent's log", plain, kept+":")
	p.line(strings.Repeat(" ", labelWidth), typed,
		"unironic explain --agent-log agent-log.tar.gz "+explain.WordFor(e.NodeName))
}

func (p *page) state(e explain.Explanation) string {
	if e.Deleted {
		return "deleted at " + p.moment(e.Since)
	}
	state := string(e.State)
	if e.TargetState != "" {
		state += " (target: " + string(e.TargetState) + ")"
	}
	return fmt.Sprintf("%s since %s; %s", state, p.moment(e.Since), cmp.Or(string(e.Power), "power unknown"))
}

func (p *page) causes(e explain.Explanation) {
	said := map[string]bool{}
	event := func(label string, event *explain.Event) {
		if event == nil || said[event.Text] {
			return
		}
		if said[event.Text] = true; label == "Warning" && event.Change != "" {
			p.row(label, plain, event.Change+": "+event.Text)
		} else {
			p.row(label, plain, event.Text)
		}
		by := "by " + event.By
		if !event.At.IsZero() {
			by += ", " + p.age(event.At) + " ago"
		}
		p.row("", faint, by)
		if !said[event.RequestID] {
			said[event.RequestID] = true
			p.row("", faint, event.RequestID)
		}
	}
	// The problem's title goes above the state or the maintenance, whichever shows the problem.
	stateIsProblem := e.Cause.Severity == model.Failure || e.Work != nil && !e.Maintenance
	if stateIsProblem {
		p.row("Problem", alarm, e.Title)
	}
	event("Why", &e.Cause)
	event("Request", e.Request)
	if !stateIsProblem {
		p.row("Problem", alarm, e.Title)
	}
	if cause := e.MaintenanceCause; cause != nil && said[cause.Text] {
		p.row("Maintenance", plain, "set for this "+cmp.Or(string(e.Fault), "reason"))
	}
	event("Maintenance", e.MaintenanceCause)
	if !said[e.LastError] {
		p.row("Last error", plain, e.LastError)
	}
	for _, warning := range e.Warnings {
		event("Warning", &warning)
	}
}

func (p *page) work(w *explain.Work) {
	done := min(max(w.Done, 0), len(w.Steps))
	if done == len(w.Steps) {
		p.row("Plan", plain, w.Purpose+", finishing")
		return
	}
	heading := w.Purpose
	if w.Failure != "" {
		p.row("Failure", alarm, w.Failure)
		heading = "the clean-up after " + heading
	}
	heading += fmt.Sprintf(", step %d of %d so far", done+1, len(w.Steps))
	if w.Conductor != "" {
		heading += ", on conductor " + w.Conductor
	}
	if w.Stalled {
		heading += ", stalled"
	}
	p.row("Plan", plain, heading)

	margin := strings.Repeat(" ", labelWidth)
	before, after := w.Steps[max(done-stepsAround, 0):done], w.Steps[done+1:min(done+1+stepsAround, len(w.Steps))]
	current := stepNames(w.Steps[done : done+1])
	if !w.StepSince.IsZero() {
		current += ", for " + p.age(w.StepSince)
	}
	p.wrapped(margin+"done  ", faint, stepNames(before))
	p.wrapped(margin+"now   ", bold, current)
	p.wrapped(margin+"next  ", faint, stepNames(after))
	p.row("Waiting for", plain, w.WaitingFor)
	if !w.Deadline.IsZero() {
		p.row("Deadline", plain, p.moment(w.Deadline))
	}
}

func stepNames(steps []explain.Step) string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.Name
		if step.Name == "run_agent_step" {
			names[i] = step.Requested
		}
	}
	return strings.Join(names, ", ")
}

func (p *page) boot(b *explain.Boot) {
	var seen []string
	for _, milestone := range b.Milestones {
		seen = append(seen, fmt.Sprintf("%s (%s ago)", milestone.Name, p.age(milestone.At)))
	}
	if b.LastHeartbeat != nil {
		seen = append(seen, fmt.Sprintf("the last heartbeat came %s ago", p.age(*b.LastHeartbeat)))
	}
	p.row("Boot", plain, strings.Join(seen, "; "))
}

func (p *page) waysOut(e explain.Explanation) {
	if e.Advice == "" && len(e.WaysOut) == 0 {
		return
	}
	p.WriteString("\n")
	if e.Problem == "" {
		p.line("", bold, "What can be done")
	} else {
		p.line("", bold, "Ways out")
	}
	p.wrapped("  ", plain, e.Advice)
	for _, way := range e.WaysOut {
		p.wrapped("  - ", plain, way.Text)
		for _, command := range way.Commands {
			p.line("      ", typed, command)
		}
	}
}
