package model

// An allocation is settled in the transaction that makes it, so it is never stored as allocating.
const (
	AllocationActive = "active"
	AllocationFailed = "error"
)

// Allocation is a request for a node, and its outcome.
type Allocation struct {
	Record
	// NodeID and NodeUUID are nil unless the allocation is active.
	NodeID   *int64  `json:"NodeID"`
	NodeUUID *string `json:"NodeUUID"`

	Name           *string  `json:"Name"`
	Owner          *string  `json:"Owner"`
	ResourceClass  *string  `json:"ResourceClass"`
	Traits         []string `json:"Traits"`
	CandidateNodes []string `json:"CandidateNodes"`
	State          string   `json:"State"`
	LastError      string   `json:"LastError"`
	Extra          Object   `json:"Extra"`
}
