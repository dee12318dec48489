package model

import (
	"fmt"
)

// The problems of work that a conductor leaves as it is.
const (
	// ProblemNewerPlan is a plan with a step or a field that only a newer release knows.
	ProblemNewerPlan Problem = "needs_newer_conductor"
	// ProblemUnreadablePlan is a plan that cannot be decoded, or is missing.
	ProblemUnreadablePlan Problem = "unreadable_plan"
	// ProblemUnreadableNode is a node with a field that cannot be decoded.
	ProblemUnreadableNode Problem = "unreadable_node"
	// ProblemStalled is a plan whose progress cannot be stored, for a fault of ours.
	ProblemStalled Problem = "stalled"
)

// Obstacle is why a node's work cannot go on. The zero value is none.
type Obstacle struct {
	Problem Problem
	Text    string
}

// NewerPlan is the obstacle of a plan that has something unknown, as named by Plan.Unknown.
func NewerPlan(unknown string) Obstacle {
	return Obstacle{ProblemNewerPlan, fmt.Sprintf(
		"The plan has %s, which this release does not know, so it is left as it is for a newer conductor.", unknown)}
}

// UnreadablePlan is the obstacle of a plan that failed to decode with that error.
func UnreadablePlan(err error) Obstacle {
	return Obstacle{ProblemUnreadablePlan, fmt.Sprintf("The work cannot go on, because %v.", err)}
}

// ErrPlanMissing is the ErrUnreadable of a node that has no plan, in a state that needs one.
var ErrPlanMissing = Unreadable("the stored plan", "it is missing")
