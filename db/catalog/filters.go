package catalog

import (
	"unironic/db"
	"unironic/db/model"
)

// Filter narrows a list of T.
type Filter[T any] struct {
	condition db.Condition
}

// Text is an attribute of T that holds a string, or null.
type Text[T any] struct {
	column string
}

func (a Text[T]) Is(value string) Filter[T]       { return Filter[T]{db.Equal(a.column, value)} }
func (a Text[T]) OneOf(values []string) Filter[T] { return Filter[T]{db.OneOf(a.column, values)} }
func (a Text[T]) IsSet(set bool) Filter[T]        { return Filter[T]{db.IsSet(a.column, set)} }

// Contains ignores letter case. As in Ironic, % and _ are wildcards.
func (a Text[T]) Contains(text string) Filter[T] { return Filter[T]{db.Contains(a.column, text)} }

// Flag is an attribute of T that is true or false.
type Flag[T any] struct {
	column string
}

func (a Flag[T]) Is(value bool) Filter[T] { return Filter[T]{db.Equal(a.column, value)} }

// NodeOf is the attribute of T that says which node an item belongs to.
type NodeOf[T any] struct {
	column string
}

func (a NodeOf[T]) Is(node *model.Node) Filter[T] { return Filter[T]{db.Equal(a.column, node.ID)} }
func (a NodeOf[T]) IsSet() Filter[T]              { return Filter[T]{db.IsSet(a.column, true)} }

// Passes keeps the items whose node passes a filter.
func (NodeOf[T]) Passes(node Filter[model.Node]) Filter[T] {
	return Filter[T]{db.OfNodes(node.condition)}
}

var (
	NodeUUID           = Text[model.Node]{"uuid"}
	NodeChassis        = Text[model.Node]{"chassis_uuid"}
	NodeConductorGroup = Text[model.Node]{"conductor_group"}
	NodeDescription    = Text[model.Node]{"description"}
	NodeDriver         = Text[model.Node]{db.InByteOrder("driver")}
	NodeFault          = Text[model.Node]{"fault"}
	NodeInstanceName   = Text[model.Node]{"instance_name"}
	NodeInstanceUUID   = Text[model.Node]{"instance_uuid"}
	NodeLessee         = Text[model.Node]{"lessee"}
	NodeOwner          = Text[model.Node]{"owner"}
	NodeParent         = Text[model.Node]{"parent_node"}
	NodeResourceClass  = Text[model.Node]{db.InByteOrder("resource_class")}
	NodeShard          = Text[model.Node]{db.InByteOrder("shard")}
	NodeState          = Text[model.Node]{db.InByteOrder("provision_state")}
	NodeMaintenance    = Flag[model.Node]{"maintenance"}
	NodeRetired        = Flag[model.Node]{"retired"}

	PortNode        = NodeOf[model.Port]{"node_id"}
	PortAddress     = Text[model.Port]{"address"}
	PortDescription = Text[model.Port]{"description"}
	PortPortgroup   = Text[model.Port]{"portgroup_uuid"}

	PortgroupNode    = NodeOf[model.Portgroup]{"node_id"}
	PortgroupAddress = Text[model.Portgroup]{"address"}

	AllocationNode          = NodeOf[model.Allocation]{"node_id"}
	AllocationOwner         = Text[model.Allocation]{"owner"}
	AllocationResourceClass = Text[model.Allocation]{"resource_class"}
	AllocationState         = Text[model.Allocation]{"state"}

	VolumeConnectorNode = NodeOf[model.VolumeConnector]{"node_id"}
	VolumeTargetNode    = NodeOf[model.VolumeTarget]{"node_id"}
	EventNode           = NodeOf[model.Event]{"node_id"}
	StatusUUID          = Text[model.Status]{"uuid"}
	ConductorAlive      = Flag[model.Conductor]{"alive"}
	InspectionRulePhase = Text[model.InspectionRule]{"phase"}
)

// NodesOfProject keeps the nodes that a project owns or leases.
func NodesOfProject(project string) Filter[model.Node] {
	return Filter[model.Node]{db.Either(NodeOwner.Is(project).condition, NodeLessee.Is(project).condition)}
}

// NodesWithInstanceShownTo goes with a filter on the instance, which could otherwise confirm a guess about a former one.
func NodesWithInstanceShownTo(projects []string) Filter[model.Node] {
	return Filter[model.Node]{db.WithInstanceShownTo(projects)}
}

// RunbooksOfProject keeps a project's runbooks, and the public ones.
func RunbooksOfProject(project string) Filter[model.Runbook] {
	return Filter[model.Runbook]{asRunbooks.among([]string{project}, nil)}
}

// EventsOfNodesEver keeps the events of the node that has the key, and of the nodes that had it when they were
// deleted.
func EventsOfNodesEver(key Key) Filter[model.Event] {
	return Filter[model.Event]{db.OfNodesEver(key.column, key.value)}
}
