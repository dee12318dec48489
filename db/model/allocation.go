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
	NodeID   *int64
	NodeUUID *string

	Name           *string
	Owner          *string
	ResourceClass  *string
	Traits         []string
	CandidateNodes []string
	State          string
	LastError      string
	Extra          Object
}
