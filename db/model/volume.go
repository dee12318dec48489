package model

// VolumeConnector is how a node identifies itself to remote storage.
type VolumeConnector struct {
	Record
	NodeID   int64  `json:"NodeID"`
	NodeUUID string `json:"NodeUUID"`

	Type        string `json:"Type"`
	ConnectorID string `json:"ConnectorID"`
	Extra       Object `json:"Extra"`
}

// VolumeTarget is a remote volume that belongs to a node.
type VolumeTarget struct {
	Record
	NodeID   int64  `json:"NodeID"`
	NodeUUID string `json:"NodeUUID"`

	VolumeType string `json:"VolumeType"`
	VolumeID   string `json:"VolumeID"`
	BootIndex  int64  `json:"BootIndex"`
	Properties Object `json:"Properties"`
	Extra      Object `json:"Extra"`
}
