package model

import (
	"reflect"

	"unironic/internal/access"
)

// The codes of the events of a handover: a change of a node's owner or lessee.
const (
	OwnerRemovedCode  = "owner_removed"
	OwnerSetCode      = "owner_set"
	LesseeRemovedCode = "lessee_removed"
	LesseeSetCode     = "lessee_set"
)

// Tenancy is what a node remembers of the projects that have held it.
type Tenancy struct {
	// AutomaticLessee means that a deploy set the lessee, so the undeploy removes it.
	AutomaticLessee bool `json:"automatic_lessee,omitempty"`

	// Each of these is set while that part of the node is as a former holder left it. It lists the holders of that
	// time, and no other project is shown the part.
	Instance         []string `json:"instance,omitempty"`
	LastError        []string `json:"last_error,omitempty"`
	StateCause       []string `json:"state_cause,omitempty"`
	MaintenanceCause []string `json:"maintenance_cause,omitempty"`
}

// Holders returns the node's owner and lessee.
func (n *Node) Holders() access.Holders { return access.HoldersOf(n.Owner, n.Lessee) }

// NoteHandover brings the Tenancy of a node up to date with a change from before.
func (n *Node) NoteHandover(before *Node) {
	handedOver := before.Holders().LosesAnyTo(n.Holders())
	follow := func(leftBy *[]string, remains bool) {
		if !remains {
			*leftBy = nil
		} else if *leftBy == nil && handedOver {
			*leftBy = before.Holders().Projects()
		}
	}
	t := &n.Tenancy
	if t.Instance != nil || handedOver { // Comparing a large instance_info takes time.
		follow(&t.Instance, n.keepsInstanceOf(before))
	}
	follow(&t.LastError, n.LastError != "" && n.LastError == before.LastError)
	follow(&t.StateCause, n.StateCause == before.StateCause)
	follow(&t.MaintenanceCause, n.Maintenance && reflect.DeepEqual(n.MaintenanceCause, before.MaintenanceCause))
}

// keepsInstanceOf reports whether anything that described the earlier instance is left.
func (n *Node) keepsInstanceOf(before *Node) bool {
	for key, value := range before.InstanceInfo {
		if kept, has := n.InstanceInfo[key]; has && reflect.DeepEqual(kept, value) {
			return true
		}
	}
	return n.InstanceName != nil && reflect.DeepEqual(n.InstanceName, before.InstanceName)
}

// FormerHolder returns the project that the event takes the node from, or "".
func (e *Event) FormerHolder() string {
	switch e.Reason.Code {
	case OwnerRemovedCode:
		return e.Holders.Owner
	case LesseeRemovedCode:
		return e.Holders.Lessee
	default:
		return ""
	}
}
