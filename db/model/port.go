package model

// Port is a network interface of a node.
type Port struct {
	Record
	NodeID   int64
	NodeUUID string

	// Address is the MAC, in lower case with colons.
	Address             string
	Name                *string
	Description         *string
	Vendor              *string
	Category            *string
	PhysicalNetwork     *string
	PortgroupUUID       *string
	PXEEnabled          bool
	IsSmartNIC          bool
	ForDynamicPortgroup bool
	LocalLinkConnection Object
	InternalInfo        Object
	Extra               Object
}

// Portgroup is a bond of a node's ports.
type Portgroup struct {
	Record
	NodeID   int64
	NodeUUID string

	Address         *string
	Name            *string
	Mode            string
	PhysicalNetwork *string
	Category        *string
	StandalonePorts bool
	Properties      Object
	Extra           Object
}
