package model

import (
	"fmt"
	"time"

	"unironic/internal/access"
)

// Actor is who caused a change: a client, or a conductor at work.
type Actor struct {
	// User is the authenticated name, if there is authentication.
	User string `json:"user,omitempty"`
	// UserID is Keystone's, and Project the one in which the user acted. A system role has none.
	UserID  string `json:"user_id,omitempty"`
	Project string `json:"project,omitempty"`
	// Client is the caller's User-Agent and address.
	Client    string `json:"client,omitempty"`
	Conductor string `json:"conductor,omitempty"`
	Step      string `json:"step,omitempty"`
	// RequestID is also carried by the work that a request started.
	RequestID string `json:"request_id,omitempty"`
}

func (a Actor) String() string {
	switch {
	case a.Conductor != "" && a.Step != "":
		return fmt.Sprintf("conductor %s, step %s", a.Conductor, a.Step)
	case a.Conductor != "":
		return "conductor " + a.Conductor
	case a.Project != "":
		return fmt.Sprintf("user %s of project %s through %s", a.User, a.Project, a.Client)
	case a.User != "":
		return fmt.Sprintf("user %s through %s", a.User, a.Client)
	case a.Client == "":
		return "somebody"
	default:
		return "client " + a.Client
	}
}

// Severity grades a history entry, in Ironic's words.
type Severity string

// The severities in use.
const (
	Info    Severity = "INFO"
	Warning Severity = "WARNING"
	Failure Severity = "ERROR"
)

// Reason says why something happened. Code is stable, for programs; Text is a sentence.
type Reason struct {
	Code  string `json:"code"`
	Text  string `json:"text"`
	Actor Actor  `json:"actor"`
	// Severity is Info if empty.
	Severity Severity `json:"severity,omitempty"`
	// Problem is set for a failure of a step or a poll, except in what the first release stored.
	Problem Problem `json:"problem,omitempty"`
}

// Because makes a reason of severity Info.
func (a Actor) Because(code, text string) Reason {
	return Reason{Code: code, Text: text, Actor: a}
}

// As returns the reason with another severity.
func (r Reason) As(severity Severity) Reason {
	r.Severity = severity
	return r
}

// Event is one entry of a node's history. It outlives the node.
type Event struct {
	ID        int64
	UUID      string
	CreatedAt time.Time
	NodeID    int64
	NodeUUID  string
	NodeName  string
	// Holders are those that the node had at the time.
	Holders access.Holders
	// Type is Ironic's event_type: "provisioning", "power", "maintenance" and so on.
	Type string
	// Summary is Ironic's event: what changed, why, and who did it.
	Summary     string
	Reason      Reason
	State       State
	TargetState State
	// Seconds is how long the node was in the state that this event ended.
	Seconds *int64
}
