package model

import "time"

// Notice is one thing that the webhook is to be told. Either Node or Rollout is set.
type Notice struct {
	ID      int64
	At      time.Time
	Node    *NodeNotice
	Rollout *RolloutNotice
}

// NodeNotice says that a node has come to need attention, has another problem now, or has none any more.
type NodeNotice struct {
	NodeName
	State State `json:"provision_state,omitempty"`
	// Problem is empty if the node needs no attention. Previous is the one that was last told, if any.
	Problem  Problem `json:"problem,omitempty"`
	Previous Problem `json:"previous_problem,omitempty"`
	// Detail is the words that show the problem.
	Detail  string `json:"detail,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
}

// RolloutNotice says that a rollout has paused or ended.
type RolloutNotice struct {
	UUID    string `json:"uuid"`
	Runbook string `json:"runbook"`
	Query   string `json:"query"`
	State   string `json:"state"`
	// Ended is false for a pause.
	Ended     bool   `json:"ended"`
	Reason    string `json:"reason,omitempty"`
	StartedBy string `json:"started_by,omitempty"`
	Nodes     int    `json:"nodes"`
	Succeeded int    `json:"succeeded"`
	Failed    int    `json:"failed"`
	Skipped   int    `json:"skipped"`
}
