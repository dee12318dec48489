package model

import "unironic/internal/access"

// FailedRequest is a servicing or a manual cleaning that has failed, with all that it takes to ask for it again.
type FailedRequest struct {
	AskedBy Actor           `json:"asked_by"`
	Steps   []RequestedStep `json:"steps"`
	// Runbook names the one that the steps were copied from, if any.
	Runbook        string `json:"runbook,omitempty"`
	DisableRamdisk bool   `json:"disable_ramdisk,omitempty"`
}

// KeepsFailedRequest reports whether a node in this state may have a FailedRequest.
func KeepsFailedRequest(state State) bool { return state == ServiceFailed || state == CleanFailed }

// OpenTo reports whether a caller who may provision the node may also repeat the request. A project repeats only its
// own, since the steps may carry another's secrets to the machine.
func (r *FailedRequest) OpenTo(rights access.Rights, holders access.Holders) bool {
	asker := r.AskedBy.Project
	if holders.Owner != asker {
		holders.Owner = ""
	}
	if holders.Lessee != asker {
		holders.Lessee = ""
	}
	return rights.May(access.Provision, holders)
}
