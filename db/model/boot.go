package model

import (
	"encoding/json"
	"strings"
	"time"
)

// Boot is one boot of a machine from what we serve. Ending it voids its URLs and its token.
type Boot struct {
	NodeID int64
	// Secret is the unguessable part of the boot's URLs.
	Secret string
	// Record is the frozen boot record of package pxe. It is empty if the boot cannot be decrypted.
	Record json.RawMessage
	// LargeConfigDrive is one that is too large for the record. It is stored with a new boot, and not read with it.
	LargeConfigDrive []byte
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
	TurnedAway []TurnedAway
	// RefusedFiles are those that the boot service could not serve, and has not served since.
	RefusedFiles []RefusedFile
	// Revision differs after each write of the boot.
	Revision int64
}

// ProblemFileRefused is a file that our own boot service could not serve.
const ProblemFileRefused Problem = "boot_file_refused"

// RefusedFile is a file of a boot, or a firmware image, that the boot service could not serve.
type RefusedFile struct {
	// Name is the file's role, such as "kernel".
	Name  string `json:"name"`
	Cause string `json:"cause"`
	// At is the time of the first refusal.
	At time.Time `json:"at"`
}

func (f RefusedFile) String() string {
	return "unironic's own boot service could not serve the " + f.Name + ": " + strings.TrimRight(f.Cause, ". ") + "."
}

// DescribeRefusals makes a sentence of each.
func DescribeRefusals(files []RefusedFile) string {
	sentences := make([]string, len(files))
	for i, file := range files {
		sentences[i] = file.String()
	}
	return strings.Join(sentences, " ")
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
