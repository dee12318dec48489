package model

import (
	"time"

	"unironic/internal/access"
)

// RolloutState says whether a rollout starts further nodes. Those at work finish in every state.
type RolloutState string

const (
	RolloutRunning    RolloutState = "running"
	RolloutPaused     RolloutState = "paused"
	RolloutCancelling RolloutState = "cancelling"
	RolloutCancelled  RolloutState = "cancelled"
	RolloutFinished   RolloutState = "finished"
)

// Rollout runs one runbook on many nodes, a few at a time.
type Rollout struct {
	Record
	EndedAt *time.Time
	State   RolloutState
	// Reason says why it is not running.
	Reason string
	// Query is what chose the nodes, if they were not named one by one.
	Query string
	// Runbook is a copy from the start, with only the name and what it takes to run it.
	Runbook            Runbook
	Batch, MaxFailures int
	// FailuresAccepted are those that a resume has passed over. They do not count against MaxFailures.
	FailuresAccepted int
	// OnePer names a field of nodes. Two nodes with the same value of it are never at work together.
	OnePer  string
	Starter Actor
	// Owner is the project in which the starter had the Roles. If it is nil, they were for the whole system.
	Owner *string
	Roles []string
	// RollbackSeen is when the database was last found to have lost commits, as far as the rollout knows.
	RollbackSeen *time.Time
	Counts       TurnCounts
}

// Holders returns the rollout's owner, for the access rules.
func (r *Rollout) Holders() access.Holders { return access.HoldersOf(r.Owner, nil) }

// TurnCounts says how many of a rollout's turns are in each state.
type TurnCounts struct {
	Pending   int `json:"pending"`
	Working   int `json:"working"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Skipped   int `json:"skipped"`
}

func (c TurnCounts) Total() int { return c.Pending + c.Working + c.Succeeded + c.Failed + c.Skipped }

// Add changes the count of one state.
func (c *TurnCounts) Add(state TurnState, turns int) {
	*map[TurnState]*int{
		TurnPending: &c.Pending, TurnWorking: &c.Working, TurnSucceeded: &c.Succeeded, TurnFailed: &c.Failed,
		TurnSkipped: &c.Skipped,
	}[state] += turns
}

// TurnState is how far a rollout has got with one node.
type TurnState string

const (
	TurnPending   TurnState = "pending"
	TurnWorking   TurnState = "working"
	TurnSucceeded TurnState = "succeeded"
	TurnFailed    TurnState = "failed"
	TurnSkipped   TurnState = "skipped"
)

// TurnAction is what a rollout does with a node. It follows from the node's state.
type TurnAction string

const (
	ActionService         TurnAction = "service"
	ActionClean           TurnAction = "clean"
	ActionCleanAndProvide TurnAction = "clean_and_provide"
	ActionSkip            TurnAction = "skip"
)

// Turn is one node's part in a rollout. It outlives the node.
type Turn struct {
	Position int   `json:"-"`
	NodeID   int64 `json:"-"`
	// Holders, Action and ErasesDisks are as the starter confirmed them.
	Holders     access.Holders `json:"-"`
	UUID        string         `json:"uuid"`
	Name        string         `json:"name"`
	Action      TurnAction     `json:"action"`
	ErasesDisks bool           `json:"erases_disks"`
	// Value is the node's value of the rollout's OnePer.
	Value string    `json:"value"`
	State TurnState `json:"state"`
	// Reason has nothing that the starter may not read.
	Reason string `json:"reason"`
	// MissingTrait is only in a preview. It is set if the node is skipped for lack of that trait.
	MissingTrait string `json:"missing_trait,omitempty"`
	// NodeState is not stored. It is the node's present state, in a preview and while the node is at work.
	NodeState State      `json:"provision_state"`
	StartedAt *time.Time `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
	// WasPutOff means that the node's conductor group had no conductor when its turn first came.
	WasPutOff bool `json:"-"`
}

// TurnEnd is how the work of a turn has ended.
type TurnEnd struct {
	Turn
	// Event is the first that shows the node to have left that work. It has no summary and no times.
	Event   Event
	Deleted bool
	// Busy means that the node is occupied now, as by the clean-up after an abort.
	Busy bool
}
