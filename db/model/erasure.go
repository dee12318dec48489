package model

import (
	"time"

	"unironic/internal/access"
)

// EraseOutcome is how an erase ended.
type EraseOutcome string

const (
	EraseSucceeded EraseOutcome = "succeeded"
	EraseFailed    EraseOutcome = "failed"
	EraseAborted   EraseOutcome = "aborted"
)

// EraseScope is how much of a disk, or of all of a machine's disks, is known to be erased.
type EraseScope string

const (
	ScopeFull EraseScope = "full"
	// ScopeMetadata is partition tables and signatures. The data can be recovered.
	ScopeMetadata EraseScope = "metadata"
	// ScopeMixed means that some disks may be wholly erased, and that others may not.
	ScopeMixed   EraseScope = "mixed"
	ScopeNone    EraseScope = "none"
	ScopeUnknown EraseScope = "unknown"
)

// Erasure is the record of one erase step. It is stored and served in this form, and never changed.
type Erasure struct {
	UUID    string        `json:"uuid"`
	Node    ErasedMachine `json:"node"`
	Owner   string        `json:"owner"`
	Step    string        `json:"step"`
	Runbook string        `json:"runbook"`
	Outcome EraseOutcome  `json:"outcome"`
	// Scope is ScopeUnknown unless the erase succeeded.
	Scope   EraseScope   `json:"scope"`
	Method  string       `json:"method"`
	Summary string       `json:"summary"`
	Error   string       `json:"error"`
	Disks   []ErasedDisk `json:"disks"`
	// DisksSource is a sentence on where the list of disks is from.
	DisksSource string    `json:"disks_source"`
	StartedAt   time.Time `json:"started_at"`
	EndedAt     time.Time `json:"ended_at"`
	RequestedBy string    `json:"requested_by"`
	RequestID   string    `json:"request_id"`
}

// ErasedMachine names a node as it was at an erase.
type ErasedMachine struct {
	UUID   string `json:"uuid"`
	Name   string `json:"name"`
	Serial string `json:"serial"`
}

// ErasedDisk is a disk that the machine had at an erase.
type ErasedDisk struct {
	Name   string     `json:"name"`
	Serial string     `json:"serial"`
	Model  string     `json:"model"`
	WWN    string     `json:"wwn"`
	Bytes  int64      `json:"size_bytes"`
	Scope  EraseScope `json:"scope"`
	// Skipped says why the agent left the disk alone, or may have.
	Skipped string `json:"skipped"`
}

// EraseStart is what a plan keeps of an erase step until it has ended.
type EraseStart struct {
	Step RequestedStep `json:"step"`
	At   time.Time     `json:"at"`
	// Listed means that the agent has told its machine's serial number and disks.
	Listed bool         `json:"listed,omitempty"`
	Serial string       `json:"serial,omitempty"`
	Disks  []ErasedDisk `json:"disks,omitempty"`
}

// ShownTo returns a record as a caller who may read it is shown it.
func (e Erasure) ShownTo(rights access.Rights) *Erasure {
	if !rights.MayEverywhere(access.ReadInternals) {
		e.Error = WithoutOtherNodes(e.Error, e.Node.UUID)
	}
	return &e
}
