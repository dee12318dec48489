package model

import (
	"unironic/internal/boolean"
)

// DedicatedPowerKey is the key of driver_info for a child that does not draw its power from its parent.
const DedicatedPowerKey = "has_dedicated_power_supply"

// SharesParentsPower reports whether the node is a child that is switched together with its parent. As in Ironic, any
// other word in the key counts as true, which switches nothing.
func (n *Node) SharesParentsPower() bool {
	value := n.DriverInfo[DedicatedPowerKey]
	dedicated, isBool := boolean.Parse(value)
	if !isBool {
		dedicated = !IsEmpty(value)
	}
	return n.ParentNode != nil && !dedicated
}

// IsChildOf looks only one generation up.
func (n *Node) IsChildOf(other *Node) bool { return n.ParentNode != nil && *n.ParentNode == other.UUID }

// Errand marks a plan that a node runs for its parent or for a child.
type Errand struct {
	ID string `json:"id"`
	// For has the UUID of the node that waits for the errand, and then of those that wait for that one.
	For []string `json:"for"`
}

// SentErrand is an errand as the step that waits for it remembers it.
type SentErrand struct {
	ID       string `json:"id"`
	NodeUUID string `json:"node"`
	// Relative names that node in a sentence.
	Relative string `json:"relative"`
}

// ErrandStatus is how far an errand has got.
type ErrandStatus struct {
	Ended bool
	// Failure is set if it has ended badly.
	Failure string
	// Stalled says why no conductor goes on with it, and WaitingFor what its step waits for.
	Stalled, WaitingFor string
}
