package model

import "slices"

// EventAudit is the type of the events that say what was done, and change no state.
const EventAudit = "audit"

// LastErrorCode is the code of an event that repeats a failure under Ironic's type for it.
const LastErrorCode = "last_error"

// AuditTypes are EventAudit and the types that Ironic gives its events. Such an event is never why a node is where it
// is, so whoever asks for a node's newest event passes over it.
var AuditTypes = []string{
	EventAudit,
	"deployment_start", "deployment_end", "servicing_start", "servicing_end",
	"automated_cleaning_start", "automated_cleaning_end", "manual_cleaning_start", "manual_cleaning_end",
	"verify", "introspection", "cleaning", "deploying", "unprovision", "adoption", "servicing", "rescue",
}

// IsAudit reports whether the event has one of the AuditTypes.
func (e *Event) IsAudit() bool { return slices.Contains(AuditTypes, e.Type) }

// IsRepeat reports whether the event only says, in Ironic's words, what another says too: that an operation began,
// ended or failed.
func (e *Event) IsRepeat() bool {
	return e.IsAudit() && (e.Reason.Code == LastErrorCode || e.Reason.Code == e.Type)
}
