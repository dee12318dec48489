package v1

import (
	"math"
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

type (
	connector = model.VolumeConnector
	target    = model.VolumeTarget
)

var VolumeConnectorForm = rest.Form[connector]{Fields: withRecord("volume/connectors", []rest.Field[connector]{
	{Name: "node_uuid", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.UUID, func(v *connector) *string { return &v.NodeUUID })},
	{Name: "type", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.ShortText, func(v *connector) *string { return &v.Type })},
	{Name: "connector_id", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.ShortText, func(v *connector) *string { return &v.ConnectorID })},
	{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(v *connector) *model.Object { return &v.Extra })},
})}

var connectors = resource[connector]{
	list: list[connector]{
		Form: &VolumeConnectorForm, Path: "volume/connectors",
		Short:   []string{"uuid", "node_uuid", "type", "connector_id"},
		Filters: []filter[connector]{{Name: "node", Shape: rest.UUIDOrName}},
	},
	kind: catalog.VolumeConnectors, narrow: ofNode(catalog.VolumeConnectorNode, "node"),
	access: ofVolumes, rules: intake.VolumeConnectors, nodeUUID: func(v *connector) string { return v.NodeUUID },
}

var VolumeTargetForm = rest.Form[target]{Redact: redactTarget, Fields: withRecord("volume/targets", []rest.Field[target]{
	{Name: "node_uuid", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.UUID, func(v *target) *string { return &v.NodeUUID })},
	{Name: "volume_type", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.ShortText, func(v *target) *string { return &v.VolumeType })},
	{Name: "volume_id", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.ShortText, func(v *target) *string { return &v.VolumeID })},
	{
		Name: "boot_index", Set: rest.OnWrite, Required: true,
		Value: rest.Number(rest.Integer(math.MinInt32, math.MaxInt32), func(v *target) *int64 { return &v.BootIndex }),
	},
	{Name: "properties", Set: rest.OnWrite, Secret: true, Value: rest.Object(rest.AnyObject, func(v *target) *model.Object { return &v.Properties })},
	{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(v *target) *model.Object { return &v.Extra })},
})}

// redactTarget has no node to go by, so a user with several projects needs the role in each.
func redactTarget(r *rest.Request, v target) *target {
	rule := access.ReadTargetProperties
	if !r.Rights.MayEverywhere(rule) && len(r.Rights.Where(rule.Owner)) < len(r.Rights.Projects) {
		v.Properties = model.Object{"redacted_contents": "** Value redacted: Requires permission " +
			"baremetal:volume:view_target_properties access. Permission denied. **"}
	}
	return &v
}

var targets = resource[target]{
	list: list[target]{
		Form: &VolumeTargetForm, Path: "volume/targets",
		Short:   []string{"uuid", "node_uuid", "volume_type", "boot_index", "volume_id"},
		Filters: []filter[target]{{Name: "node", Shape: rest.UUIDOrName}},
	},
	kind: catalog.VolumeTargets, narrow: ofNode(catalog.VolumeTargetNode, "node"),
	access: ofVolumes, rules: intake.VolumeTargets, nodeUUID: func(v *target) string { return v.NodeUUID },
}

func (h *Handlers) volumeRoutes() []rest.Route {
	return rest.Since(32, slices.Concat(connectors.itemRoutes(h), targets.itemRoutes(h), []rest.Route{
		connectors.listRoute(h, ""), connectors.listRoute(h, "nodes/{node}/"), targets.listRoute(h, ""),
		targets.listRoute(h, "nodes/{node}/"),
		{
			Method: http.MethodGet, Pattern: "/v1/volume", Rule: access.Browse,
			Status: http.StatusOK,
			Handle: func(r *rest.Request) (any, error) { return volumeLinks(r, "volume/"), nil },
		},
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/volume", Rule: access.ReadNode,
			Status: http.StatusOK,
			Handle: h.onNode(func(r *rest.Request, _ *node) (any, error) {
				return volumeLinks(r, "nodes/"+r.Param("node")+"/volume/"), nil
			}),
		},
	})...)
}

func volumeLinks(r *rest.Request, path string) model.Object {
	return model.Object{
		"links": r.Links(path), "connectors": r.Links(path + "connectors"), "targets": r.Links(path + "targets"),
	}
}
