package api

import (
	"fmt"
	"math"
	"net/http"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

type (
	connector = model.VolumeConnector
	target    = model.VolumeTarget
)

var byNodeOnly = []filter{{name: "node", shape: uuidOrName}}

func narrowToNode(c *call) ([]db.Condition, error) { return c.ofNode("node") }

var connectors = resource[connector]{
	collection: collection[connector]{
		view: &db.VolumeConnectors.View, path: "volume/connectors", filters: byNodeOnly, narrow: narrowToNode,
		short: []string{"uuid", "node_uuid", "type", "connector_id"},
		form: form[connector]{fields: withRecord(db.VolumeConnectors.Record, "volume/connectors", []field[connector]{
			{name: "node_uuid", set: onWrite, required: true, is: plain(uuidText, func(v *connector) *string { return &v.NodeUUID })},
			{name: "type", set: onWrite, required: true, is: plain(label, func(v *connector) *string { return &v.Type })},
			{name: "connector_id", set: onWrite, required: true, is: plain(label, func(v *connector) *string { return &v.ConnectorID })},
			{name: "extra", set: onWrite, is: object(anyObject, func(v *connector) *model.Object { return &v.Extra })},
		})},
	},
	table:    db.VolumeConnectors,
	node:     func(v *connector) (*int64, *string) { return &v.NodeID, &v.NodeUUID },
	identity: func(v *connector) string { return fmt.Sprintf("type %q and id %q", v.Type, v.ConnectorID) },
	admit:    admitVolume[connector]("volume connector update"),
	release:  releaseVolume[connector],
}

var targets = resource[target]{
	collection: collection[target]{
		view: &db.VolumeTargets.View, path: "volume/targets", filters: byNodeOnly, narrow: narrowToNode,
		short: []string{"uuid", "node_uuid", "volume_type", "boot_index", "volume_id"},
		form: form[target]{fields: withRecord(db.VolumeTargets.Record, "volume/targets", []field[target]{
			{name: "node_uuid", set: onWrite, required: true, is: plain(uuidText, func(v *target) *string { return &v.NodeUUID })},
			{name: "volume_type", set: onWrite, required: true, is: plain(label, func(v *target) *string { return &v.VolumeType })},
			{name: "volume_id", set: onWrite, required: true, is: plain(label, func(v *target) *string { return &v.VolumeID })},
			{
				name: "boot_index", set: onWrite, required: true,
				is: number(integer(math.MinInt32, math.MaxInt32), func(v *target) *int64 { return &v.BootIndex }),
			},
			{name: "properties", set: onWrite, secret: true, is: object(anyObject, func(v *target) *model.Object { return &v.Properties })},
			{name: "extra", set: onWrite, is: object(anyObject, func(v *target) *model.Object { return &v.Extra })},
		})},
	},
	table:    db.VolumeTargets,
	node:     func(v *target) (*int64, *string) { return &v.NodeID, &v.NodeUUID },
	identity: func(v *target) string { return fmt.Sprintf("boot index %d on node %s", v.BootIndex, v.NodeUUID) },
	admit:    admitVolume[target]("volume target update"),
	release:  releaseVolume[target],
}

func volumeRoutes() []route {
	return since(32, slices.Concat(connectors.itemRoutes(), targets.itemRoutes(), []route{
		connectors.listRoute(""), connectors.listRoute("nodes/{node}/"), targets.listRoute(""), targets.listRoute("nodes/{node}/"),
		{
			method: http.MethodGet, pattern: "/v1/volume", status: http.StatusOK,
			handle: func(c *call) (any, error) { return c.volumeLinks("volume/"), nil },
		},
		{
			method: http.MethodGet, pattern: "/v1/nodes/{node}/volume", status: http.StatusOK,
			handle: onNode(func(c *call, _ *node) (any, error) {
				return c.volumeLinks("nodes/" + c.param("node") + "/volume/"), nil
			}),
		},
	})...)
}

func (c *call) volumeLinks(path string) model.Object {
	return model.Object{"links": c.links(path), "connectors": c.links(path + "connectors"), "targets": c.links(path + "targets")}
}

// admitVolume words its refusal as Ironic's test suite expects.
func admitVolume[T any](action string) func(*change[T]) error {
	return func(ch *change[T]) error {
		if ch.before != nil && ch.node.Power != model.PowerOff {
			return invalid("The requested action %q can not be performed on node %s unless it is powered off.", action, ch.node.Label())
		}
		return nil
	}
}

func releaseVolume[T any](ch *change[T]) error {
	unused := []model.State{model.Enroll, model.Manageable, model.AdoptFailed}
	if ch.node.Power != model.PowerOff && !slices.Contains(unused, ch.node.State) {
		return invalid("A volume record can be deleted only while node %s is powered off or in one of the states %q.", ch.node.Label(), unused)
	}
	return nil
}
