package model

// Port is a network interface of a node.
type Port struct {
	Record
	NodeID   int64  `json:"NodeID"`
	NodeUUID string `json:"NodeUUID"`

	// Address is the MAC, in lower case with colons.
	Address             string  `json:"Address"`
	Name                *string `json:"Name"`
	Description         *string `json:"Description"`
	Vendor              *string `json:"Vendor"`
	Category            *string `json:"Category"`
	PhysicalNetwork     *string `json:"PhysicalNetwork"`
	PortgroupUUID       *string `json:"PortgroupUUID"`
	PXEEnabled          bool    `json:"PXEEnabled"`
	IsSmartNIC          bool    `json:"IsSmartNIC"`
	ForDynamicPortgroup bool    `json:"ForDynamicPortgroup"`
	LocalLinkConnection Object  `json:"LocalLinkConnection"`
	InternalInfo        Object  `json:"InternalInfo"`
	Extra               Object  `json:"Extra"`
}

// Portgroup is a bond of a node's ports.
type Portgroup struct {
	Record
	NodeID   int64  `json:"NodeID"`
	NodeUUID string `json:"NodeUUID"`

	Address         *string `json:"Address"`
	Name            *string `json:"Name"`
	Mode            string  `json:"Mode"`
	PhysicalNetwork *string `json:"PhysicalNetwork"`
	Category        *string `json:"Category"`
	StandalonePorts bool    `json:"StandalonePorts"`
	Properties      Object  `json:"Properties"`
	Extra           Object  `json:"Extra"`
}
