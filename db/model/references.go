package model

// References are what a node and its ports point to, as Ironic names it to an agent: by row id, and not by UUID.
type References struct {
	ChassisID, AllocationID *int64
	// PortgroupIDs has the node's portgroups, by UUID.
	PortgroupIDs map[string]int64
	// Conductor is the name of the one at work on the node.
	Conductor string
}
