package model

import (
	"regexp"
	"slices"
	"strings"

	"unironic/internal/access"
)

// What stands in for a text that a caller may not read.
const (
	// RedactedError is in Ironic's words.
	RedactedError = "** Value Redacted - Requires baremetal:node:get:last_error permission. **"
	ownersOnly    = "Only the node's owner is told why."
	fromBefore    = "The reason dates from before the node changed hands; a system reader can see it."
)

// Sight is how much of one node a caller is shown, given that they may see it at all. A system role shows everything.
// A project is not shown what a former holder left, or which other node a message is about. A lessee is shown no
// reason either, since those quote the BMC and the service.
type Sight struct {
	rights  access.Rights
	uuid    string
	holders access.Holders
	tenancy *Tenancy
}

func (n *Node) SeenBy(rights access.Rights) Sight {
	return Sight{rights, n.UUID, n.Holders(), &n.Tenancy}
}

func (s *Status) SeenBy(rights access.Rights) Sight {
	return Sight{rights, s.UUID, s.Holders, &s.Tenancy}
}

// Whole reports whether nothing is hidden.
func (s Sight) Whole() bool { return s.rights.MayEverywhere(access.ReadInternals) }

// Internals reports whether the caller is shown driver_info, the history and the reasons.
func (s Sight) Internals() bool { return s.rights.May(access.ReadInternals, s.holders) }

// Instance reports whether the caller is shown instance_info and instance_name, and may deploy them.
func (s Sight) Instance() bool { return s.heldAtTheTime(s.tenancy.Instance) }

func (s Sight) heldAtTheTime(leftBy []string) bool {
	return leftBy == nil || s.Whole() ||
		slices.ContainsFunc(leftBy, func(project string) bool { return s.rights.In(project) != 0 })
}

// Text is for a message about the node's present work or state.
func (s Sight) Text(text string) string { return s.reason(text, nil) }

// LastError is redacted for a lessee even if it is empty, as in Ironic.
func (s Sight) LastError(text string) string {
	if !s.Internals() {
		return RedactedError
	}
	return s.reason(text, s.tenancy.LastError)
}

// MaintenanceReason hides only a fault's sentence. A client's own words are for all who see the node.
func (s Sight) MaintenanceReason(text string, fault Fault) string {
	if fault == NoFault {
		return text
	}
	return s.reason(text, s.tenancy.MaintenanceCause)
}

func (s Sight) StateCause(cause Reason) Reason { return s.cause(cause, s.tenancy.StateCause) }

func (s Sight) MaintenanceCause(cause Reason) Reason {
	return s.cause(cause, s.tenancy.MaintenanceCause)
}

func (s Sight) cause(cause Reason, leftBy []string) Reason {
	if cause.Text = s.reason(cause.Text, leftBy); !s.Internals() || !s.heldAtTheTime(leftBy) {
		cause.Actor = Actor{}
	}
	return cause
}

func (s Sight) reason(text string, leftBy []string) string {
	switch {
	case text == "" || s.Whole():
		return text
	case !s.Internals():
		return ownersOnly
	case !s.heldAtTheTime(leftBy):
		return fromBefore
	default:
		return WithoutOtherNodes(text, s.uuid)
	}
}

// ShownTo returns an event as a caller who may read it is shown it.
func (e *Event) ShownTo(rights access.Rights) *Event {
	if rights.MayEverywhere(access.ReadInternals) {
		return e
	}
	shown := *e
	shown.Summary, shown.Reason.Text = WithoutOtherNodes(e.Summary, e.NodeUUID), WithoutOtherNodes(e.Reason.Text, e.NodeUUID)
	return &shown
}

// mention matches how a stored message must name a node other than its own: "node UUID" or "node NAME (UUID)", and
// "node: UUID and UUID" for two.
var mention = regexp.MustCompile(strings.ReplaceAll(`\b([Nn]ode):? (?:[\w.~-]+ \(UUID\)|UUID(?: and UUID)?)`,
	"UUID", `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`))

// WithoutOtherNodes hides which nodes a message names, except for the one with the UUID.
func WithoutOtherNodes(text, ownUUID string) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		if word, named, _ := strings.Cut(found, " "); named != ownUUID && !strings.HasSuffix(named, "("+ownUUID+")") {
			return word + " (hidden)"
		}
		return found
	})
}

// MentionIn names the node in a message about a relative. Only one of the same owner goes by its name alone, which
// WithoutOtherNodes cannot hide.
func (n *Node) MentionIn(relative *Node) string {
	if n.Name == nil || n.Holders().Owner == relative.Holders().Owner {
		return "node " + n.Label()
	}
	return "node " + *n.Name + " (" + n.UUID + ")"
}
