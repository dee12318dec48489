package model

// VolumeConnector is how a node identifies itself to remote storage.
type VolumeConnector struct {
	Record
	NodeID   int64
	NodeUUID string

	Type        string
	ConnectorID string
	Extra       Object
}

// VolumeTarget is a remote volume that belongs to a node.
type VolumeTarget struct {
	Record
	NodeID   int64
	NodeUUID string

	VolumeType string
	VolumeID   string
	BootIndex  int64
	Properties Object
	Extra      Object
}
