package model

import "time"

// Conductor stands for all the processes that have run under one name.
type Conductor struct {
	Name      string
	Group     string
	Alive     bool
	CreatedAt time.Time
	UpdatedAt time.Time
}

// ConductorLoad describes one process.
type ConductorLoad struct {
	Name string `json:"name"`
	// PID tells apart processes of one name. It is unknown for an earlier release.
	PID       int       `json:"pid,omitempty"`
	Group     string    `json:"conductor_group"`
	Alive     bool      `json:"alive"`
	StartedAt time.Time `json:"started_at"`
	RenewedAt time.Time `json:"renewed_at"`
	HeardAt   time.Time `json:"heard_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Plans     int       `json:"plans"`
	Polls     int       `json:"polls"`
	// Nodes are the first few that it holds for a plan.
	Nodes []NodeName `json:"nodes"`
}

// GroupLoad is the work of one conductor group.
type GroupLoad struct {
	Name  string `json:"conductor_group"`
	Nodes int    `json:"nodes"`
	// Each plan is running under a lease, due and not yet claimed, waiting, or stalled for want of a conductor.
	Running int `json:"running"`
	Due     int `json:"due"`
	Waiting int `json:"waiting"`
	Stalled int `json:"stalled"`
}
