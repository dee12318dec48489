package model

import (
	"fmt"
	"strings"
)

// UnreadableKey is the only key of the object that stands in for a stored one that cannot be decoded.
const UnreadableKey = "unreadable"

const unreadableText = "The stored value cannot be decoded. Set the field again."

// UnreadableObject returns that stand-in.
func UnreadableObject() Object { return Object{UnreadableKey: unreadableText} }

// IsUnreadable reports whether an object is that stand-in, or was made from it.
func IsUnreadable(object Object) bool { return object[UnreadableKey] == unreadableText }

// UnreadableFields names the fields that decide what is done to the machine, and could not be decoded.
func (n *Node) UnreadableFields() []string {
	var names []string
	for _, field := range []struct {
		name  string
		value Object
	}{
		{"driver_info", n.DriverInfo}, {"instance_info", n.InstanceInfo}, {"properties", n.Properties},
		{"network_data", n.NetworkData},
	} {
		if IsUnreadable(field.value) {
			names = append(names, field.name)
		}
	}
	return names
}

// UnreadableNode is the obstacle of a node with those fields, if there are any.
func UnreadableNode(fields []string) Obstacle {
	if len(fields) == 0 {
		return Obstacle{}
	}
	return Obstacle{ProblemUnreadableNode, fmt.Sprintf(
		"The node's stored %s cannot be decoded, so its machine is left alone until that is set again.",
		strings.Join(fields, " and "))}
}
