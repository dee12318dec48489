package explain

import (
	"unironic/db/model"
)

// limitTo hides the texts of a living node that an owner is not shown. The history has been narrowed already.
func limitTo(sight model.Sight, d *model.NodeDetails) *model.NodeDetails {
	limited, node := *d, *d.Node
	limited.Node = &node
	node.LastError, node.StateCause = sight.LastError(node.LastError), sight.StateCause(node.StateCause)
	if cause := node.MaintenanceCause; cause != nil {
		node.MaintenanceCause = new(sight.MaintenanceCause(*cause))
	}
	if !sight.Instance() {
		limited.Status.RefusedFiles = nil
	}
	if d.Plan != nil {
		work := *d.Plan
		limited.Plan = &work
		work.Purpose, work.Progress.WaitingFor = sight.Text(work.Purpose), sight.Text(work.Progress.WaitingFor)
		if work.Failure != nil {
			work.Failure = &model.PlanFailure{Reason: work.Failure.Reason}
			work.Failure.Reason.Text = sight.Text(work.Failure.Reason.Text)
		}
	}
	return &limited
}

// forLessee names each part that a lessee is shown: what the node's own fields tell, and our fixed advice.
func forLessee(whole Explanation, node *model.Node, sight model.Sight) Explanation {
	e := Explanation{
		Now: whole.Now, Summary: whole.Summary, TargetState: whole.TargetState, Title: whole.Title, Advice: whole.Advice,
		Cause: reasonAt(sight.StateCause(node.StateCause), whole.Cause.At), Notes: instanceNote(sight),
	}
	if node.MaintenanceReason != nil && node.Fault == model.NoFault {
		e.Notes = append(e.Notes, "It is in maintenance."+given(node.MaintenanceReason))
	}
	if work := whole.Work; work != nil {
		e.Work = &Work{
			Operation: work.Operation, Purpose: "the operation " + string(work.Operation), Steps: work.Steps,
			Done: work.Done, StepSince: work.StepSince, Stalled: work.Stalled,
		}
	}
	return e
}

func instanceNote(sight model.Sight) []string {
	if sight.Instance() {
		return nil
	}
	return []string{"Its instance_info is that of a project that had the node before, and so is shown as empty. " +
		"Setting any key replaces it all."}
}

// caseText returns the words that show a node's problem, as far as the caller may read them.
func caseText(s *model.Status, sight model.Sight) string {
	limited := *s
	limited.LastError = sight.LastError(s.LastError)
	limited.MaintenanceReason = sight.MaintenanceReason(s.MaintenanceReason, s.Fault)
	if s.Failure != nil {
		limited.Failure = new(sight.StateCause(*s.Failure))
	}
	problem, text := diagnose(&limited)
	switch {
	case problem == maintenance && !sight.Internals():
		return s.MaintenanceReason
	case problem == fileRefused && !sight.Instance():
		return ""
	default:
		return sight.Text(text)
	}
}
