package model

import (
	"slices"
	"strings"
	"time"
)

// ProblemAgentTurnedAway is a wait for an agent that timed out after we had refused one.
const ProblemAgentTurnedAway Problem = "agent_turned_away"

// AgentRequest is one of the requests that an agent makes of the API.
type AgentRequest string

// The requests, as messages name them.
const (
	AgentInventory AgentRequest = "inventory"
	AgentLookup    AgentRequest = "lookup"
	AgentHeartbeat AgentRequest = "heartbeat"
)

// TurnedAway is an agent's request that was refused while a node waited for its agent.
type TurnedAway struct {
	Request AgentRequest `json:"request"`
	// Named means that the request named the node, or had the address of one of its ports. Otherwise it may be from
	// any machine.
	Named bool      `json:"named"`
	Cause string    `json:"cause"`
	At    time.Time `json:"at"`
}

func (t TurnedAway) String() string {
	whose := "An agent that may be this node's"
	if t.Named {
		whose = "An agent"
	}
	return whose + " called, and unironic turned its " + string(t.Request) + " away. " + t.Cause
}

// AgentsTurnedAway returns the refusals that may be why an operation does not hear from the boot's agent.
func (b *Boot) AgentsTurnedAway(operation Operation) []TurnedAway {
	return slices.DeleteFunc(slices.Clone(b.TurnedAway), func(t TurnedAway) bool {
		if t.Request == AgentInventory { // Its agent goes on to a lookup and to heartbeats, which may be accepted.
			return operation != OpInspect
		}
		return b.Agent.LastHeartbeat != nil && t.At.Before(*b.Agent.LastHeartbeat)
	})
}

// DescribeTurnedAway joins their sentences.
func DescribeTurnedAway(refusals []TurnedAway) string {
	sentences := make([]string, len(refusals))
	for i, refusal := range refusals {
		sentences[i] = refusal.String()
	}
	return strings.Join(sentences, " ")
}
