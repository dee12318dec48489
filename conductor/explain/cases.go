package explain

import (
	"unironic/conductor/lifecycle"
	"unironic/db/model"
)

// CaseOf returns a node as the attention list shows it to a reader of the whole system. Its Problem may be empty.
func CaseOf(s *model.Status) Case {
	_, text := diagnose(s)
	return Case{Summary: Summarise(s), Text: text}
}

// Groups returns a group for each problem, the gravest first, with no nodes.
func Groups() []Group {
	groups := make([]Group, len(problems))
	for i, d := range problems {
		groups[i] = Group{Problem: d.problem, Title: d.title, Advice: d.advice}
	}
	return groups
}

// NoConductor is the one problem that comes and goes with no change of the node.
const NoConductor = noConductor

// IsWell reports whether a node has no problem of its own, not even one that its present work hides.
func IsWell(s *model.Status) bool {
	atRest := *s
	atRest.Served, atRest.HasPlan = true, false
	problem, _ := diagnose(&atRest)
	return problem == ""
}

// Hindrance says what keeps a node's work from going on, in words that tell nothing internal. It is empty if nothing does.
func Hindrance(s *model.Status) string {
	switch problem, _ := diagnoseService(s); problem {
	case noConductor, unreadablePlan, unreadableNode, stalled, newerPlan, held, cleanQueue:
		return describe(problem).title + "."
	}
	if s.Maintenance && lifecycle.HasWork(s.State) {
		return "It is in maintenance, which holds its work up."
	}
	return ""
}
