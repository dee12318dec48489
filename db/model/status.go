package model

import (
	"time"

	"unironic/internal/access"
)

// Status is the little about a node that tells whether it is well.
type Status struct {
	UUID           string
	Name           string
	Driver         string
	ConductorGroup string
	ResourceClass  string
	State          State
	Since          time.Time
	Power          Power
	LastError      string
	Holders        access.Holders
	Tenancy        Tenancy

	Maintenance       bool
	MaintenanceReason string
	// MaintenanceCode is that of the reason for the maintenance.
	MaintenanceCode string
	Fault           Fault

	// Failure is the reason for the state, if that is a failure.
	Failure *Reason
	// LastWarning is the reason of the newest event, if that is a warning or a failure. Health events do not count.
	LastWarning *Reason

	// Served means that a conductor of the node's group is alive.
	Served  bool
	HasPlan bool
	// Queued means that the node waits for its turn to be cleaned.
	Queued       bool
	PollFailures int
	BMCFailure   BMCFailure
	// Obstacle is why the plan cannot go on, and UnreadableFields are as those of a Node.
	Obstacle         Obstacle
	UnreadableFields []string
	RefusedFiles     []RefusedFile
	// PowerSurprise is set for a deployed machine that is off by no request, whatever has happened since.
	PowerSurprise *Reason
	Health        HealthNotes
	// Imported is set only for an imported node whose BMC has not been reached yet. It has just the interfaces and
	// driver_info.
	Imported *Node
}

// NodeDetails is what was known of one node at one moment.
type NodeDetails struct {
	Now    time.Time
	NodeID int64
	// Node is nil, and Status empty, once the node has been deleted.
	Node   *Node
	Status Status
	// Plan is also nil if it cannot be decoded.
	Plan *Plan
	// Holder names the conductor that holds the node's lease for its plan.
	Holder string
	// HolderGone means that it has stopped, and its lease has not been freed yet.
	HolderGone bool
	// FailedRequest is set if the request that led to a failed state can be repeated.
	FailedRequest *FailedRequest
	Boot          *Boot
	// History is the newest events, newest first.
	History []*Event
	// HistoryIsCut means that there may be older ones.
	HistoryIsCut bool
	// Predecessor is the deletion of the last earlier node with the same name or UUID.
	Predecessor *Event
	// Duplicates are the other nodes that stand for the same machine.
	Duplicates []Status
	// HiddenDuplicates counts those that the caller may not see.
	HiddenDuplicates int

	Steps       []StepRun
	AgentLogs   []AgentLog
	HardwareLog HardwareLog
}

// NodeName is how a list points to a node.
type NodeName struct {
	UUID string `json:"uuid"`
	Name string `json:"name,omitempty"`
}
