package db

import "unironic/db/model"

// VolumeConnectors holds the storage identities of all nodes.
var VolumeConnectors = newTable("volume_connectors", "Volume connector",
	func(v *model.VolumeConnector) *model.Record { return &v.Record },
	[]tableColumn[model.VolumeConnector]{
		{name: "node_id", field: func(v *model.VolumeConnector) any { return &v.NodeID }},
		{name: "node_uuid", field: func(v *model.VolumeConnector) any { return &v.NodeUUID }, derived: uuidOfNode},
		{name: "type", field: func(v *model.VolumeConnector) any { return &v.Type }},
		{name: "connector_id", field: func(v *model.VolumeConnector) any { return &v.ConnectorID }},
		{name: "extra", field: func(v *model.VolumeConnector) any { return &v.Extra }},
	})

// VolumeTargets holds the remote volumes of all nodes.
var VolumeTargets = newTable("volume_targets", "Volume target",
	func(v *model.VolumeTarget) *model.Record { return &v.Record },
	[]tableColumn[model.VolumeTarget]{
		{name: "node_id", field: func(v *model.VolumeTarget) any { return &v.NodeID }},
		{name: "node_uuid", field: func(v *model.VolumeTarget) any { return &v.NodeUUID }, derived: uuidOfNode},
		{name: "volume_type", field: func(v *model.VolumeTarget) any { return &v.VolumeType }},
		{name: "volume_id", field: func(v *model.VolumeTarget) any { return &v.VolumeID }},
		{name: "boot_index", field: func(v *model.VolumeTarget) any { return &v.BootIndex }},
		{name: "properties", field: func(v *model.VolumeTarget) any { return &v.Properties }, sealed: true},
		{name: "extra", field: func(v *model.VolumeTarget) any { return &v.Extra }},
	})
