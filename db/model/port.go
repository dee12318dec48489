package model

import "time"

// Port is a network interface of a node.
type Port struct {
	ID        int64
	UUID      string
	CreatedAt time.Time
	UpdatedAt *time.Time
	NodeID    int64
	NodeUUID  string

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
