package model

import (
	"encoding/json"
	"time"
)

// Boot is one boot of a machine from what we serve. Ending it voids its URLs and its token.
type Boot struct {
	NodeID int64
	// Secret is the unguessable part of the boot's URLs.
	Secret string
	// Record is the frozen boot record of package pxe; it is empty for the fake boot interface.
	Record json.RawMessage
	// RunsAgent is false when the machine boots its instance.
	RunsAgent bool
	// Token is what the agent must show. It is empty until made, for the ISO or by the first lookup.
	Token string
	// TokenInISO means that the agent has its token from the start, so lookup never reveals it.
	TokenInISO bool
	Agent      AgentSighting
	// AgentCA is the certificate pinned at the first heartbeat.
	AgentCA    string
	Milestones []Milestone
}

// AgentSighting is what heartbeats have told of an agent.
type AgentSighting struct {
	URL           string
	Version       string
	LastHeartbeat *time.Time
}

// MilestoneLookup names the milestone of an agent's lookup. Packages pxe and steps name the others.
const MilestoneLookup = "the agent looked its node up"

// Milestone is something that a booting machine was seen to do.
type Milestone struct {
	Name string    `json:"name"`
	At   time.Time `json:"at"`
}
