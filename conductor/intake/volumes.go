package intake

import (
	"context"
	"fmt"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

// VolumeConnectors holds the rules for volume connectors.
var VolumeConnectors = &Resource[model.VolumeConnector]{
	table:  db.VolumeConnectors,
	nodeID: func(connector *model.VolumeConnector) *int64 { return &connector.NodeID },
	uniqueBy: func(connector *model.VolumeConnector) string {
		return fmt.Sprintf("type %q and id %q", connector.Type, connector.ConnectorID)
	},
	checkPatch:  requirePowerOff[model.VolumeConnector]("volume connector update"),
	checkDelete: requireVolumesUnused[model.VolumeConnector],
}

// VolumeTargets holds the rules for volume targets.
var VolumeTargets = &Resource[model.VolumeTarget]{
	table:  db.VolumeTargets,
	nodeID: func(target *model.VolumeTarget) *int64 { return &target.NodeID },
	uniqueBy: func(target *model.VolumeTarget) string {
		return fmt.Sprintf("boot index %d on node %s", target.BootIndex, target.NodeUUID)
	},
	checkPatch:  requirePowerOff[model.VolumeTarget]("volume target update"),
	checkDelete: requireVolumesUnused[model.VolumeTarget],
}

// requirePowerOff words its refusal as Ironic's test suite expects.
func requirePowerOff[T any](action string) rule[T] {
	return func(_ context.Context, c *change[T]) error {
		if c.node.Power != model.PowerOff {
			return invalid("The requested action %q can not be performed on node %s unless it is powered off.",
				action, c.node.Label())
		}
		return nil
	}
}

func requireVolumesUnused[T any](_ context.Context, c *change[T]) error {
	unused := []model.State{model.Enroll, model.Manageable, model.AdoptFailed}
	if c.node.Power != model.PowerOff && !slices.Contains(unused, c.node.State) {
		return invalid("A volume record can be deleted only while node %s is powered off or in one of the states %q.",
			c.node.Label(), unused)
	}
	return nil
}
