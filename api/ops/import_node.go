package ops

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/conductor/importing"
	"unironic/conductor/intake"
	"unironic/conductor/lifecycle"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/redact"
)

var (
	objects         = rest.Nullable(rest.ListOf(0, rest.AnyObject))
	inventoryReport = rest.ObjectWith(rest.Members{
		"inventory": rest.AnyObject, "plugin_data": rest.Nullable(rest.AnyObject),
	}, "inventory")
	nodeImportBody = rest.ObjectOf(rest.Members{
		"source": rest.TextOf(1, 255), "node": rest.AnyObject, "password": rest.Nullable(bmcPassword),
		"ports": objects, "portgroups": objects, "volume_connectors": objects, "volume_targets": objects,
		"allocation": rest.Nullable(rest.AnyObject), "inventory": rest.Nullable(inventoryReport),
	}, "source", "node")

	bmcPassword = rest.Shape(rest.AnyText).And(func(name string, text any) error {
		if redact.HoldsMask(text) {
			return rest.Invalid("%s is Ironic's row of stars.", name)
		}
		return nil
	})

	// keptOfNode are the fields that no creation may give, and an import keeps.
	keptOfNode = rest.Members{
		"traits": rest.ListOf(0, v1.TraitName), "protected": rest.StrictBool, "protected_reason": rest.AnyText,
		"maintenance_reason": rest.AnyText, "fault": knownFault, "target_provision_state": knownState,
		"last_error": rest.AnyText, "power_state": powerShown, "target_power_state": rest.ShortText,
		"raid_config": rest.AnyObject, "target_raid_config": rest.AnyObject, "health": rest.ShortText,
	}

	knownFault = rest.OneOf(model.PowerFailure, model.CleanFailure, model.RescueAbortFailure, model.ServiceFailure)
	// Early in an undeploy, Ironic shows the target state "deleted", which is not one of our states.
	knownState = rest.OneOf(append(lifecycle.States(), "deleted")...)

	// powerShown reads Ironic's "error" as unknown.
	powerShown = rest.TextThat(func(_, text string) (string, error) {
		if power := model.Power(text); power != model.PowerOn && power != model.PowerOff {
			return "", nil
		}
		return text, nil
	})
)

func (h *Handlers) importNode(r *rest.Request) (any, error) {
	checked, err := nodeImportBody("body", r.Body)
	if err != nil {
		return nil, err
	}
	body := rest.Values(checked.(model.Object))
	answer, err := h.importShown(r, body)
	if err == nil || r.Args.Flag("dry_run") {
		return answer, err
	}
	shown := body["node"].(model.Object)
	refused := importing.Node{
		Source: body.Text("source"),
		Node:   &model.Node{UUID: model.Text(shown, "uuid"), State: model.State(model.Text(shown, "provision_state"))},
	}
	return nil, cmp.Or(h.intake.HoldRefused(r.Ctx, refused, r.Caller()), err)
}

func (h *Handlers) importShown(r *rest.Request, body rest.Values) (_ any, err error) {
	theirs := importing.Node{
		Source: body.Text("source"), Password: body.Text("password"),
		DryRun: r.Args.Flag("dry_run"), IncludeDeleted: r.Args.Flag("include_deleted"),
	}
	if theirs.Node, err = readShownNode(r, body["node"].(model.Object)); err != nil {
		return nil, err
	}
	if err := readShownParts(r, body, &theirs); err != nil {
		return nil, err
	}
	if shown, given := body["inventory"].(model.Object); given {
		plugins, _ := shown["plugin_data"].(model.Object)
		report := model.Report{Inventory: shown["inventory"].(model.Object), PluginData: model.CloneObject(plugins)}
		if theirs.Inventory, err = json.Marshal(report); err != nil {
			return nil, err
		}
	}
	result, err := h.intake.ImportNode(r.Ctx, theirs, r.Caller())
	return importAnswer(result), err
}

func readShownNode(r *rest.Request, shown model.Object) (*model.Node, error) {
	n, err := readShown(r, &v1.NodeForm, shown, keptOfNode)
	if err != nil {
		return nil, err
	}
	state, err := rest.OneOf(lifecycle.States()...)("provision_state", shown["provision_state"])
	if err != nil {
		return nil, err
	}
	n.State = model.State(state.(string))
	if n.Traits, err = intake.TraitSet(n.Traits); err != nil {
		return nil, err
	}
	var createdAt *time.Time
	for name, at := range map[string]**time.Time{
		"created_at": &createdAt, "provision_updated_at": &n.ProvisionUpdatedAt,
		"inspection_started_at": &n.InspectionStartedAt, "inspection_finished_at": &n.InspectionFinishedAt,
	} {
		if model.IsEmpty(shown[name]) {
			continue
		}
		parsed, err := time.Parse(time.RFC3339, model.Text(shown, name))
		if err != nil {
			return nil, rest.Invalid("%s must be a time such as 2026-01-31T08:00:00+00:00.", name)
		}
		*at = new(parsed.UTC().Truncate(time.Microsecond))
	}
	if createdAt != nil {
		n.CreatedAt = *createdAt
	}
	internal, _ := shown["driver_internal_info"].(model.Object)
	n.Learned.RootUUID = model.Text(internal, "root_uuid_or_disk_id")
	n.Tenancy.AutomaticLessee = internal["automatic_lessee"] == true
	if at, err := time.Parse("2006-01-02T15:04:05", model.Text(internal, "last_power_state_change")); err == nil {
		n.Learned.PowerChangedAt = model.PlainTime(at)
	}
	if isWhole, known := internal["is_whole_disk_image"].(bool); isWhole {
		n.Learned.Image.Type = model.WholeDiskImage
	} else if known {
		n.Learned.Image.Type = model.PartitionImage
	}
	if registry.ForcesBootDevice(n.DriverInfo) && internal["persistent_boot_device"] == "disk" {
		n.Learned.BootDevice = "disk"
	}
	return n.Clone(), nil
}

func readShownParts(r *rest.Request, body rest.Values, theirs *importing.Node) error {
	parts, nodeUUID := &theirs.Parts, theirs.Node.UUID
	var allocations []any
	if body.Has("allocation") {
		allocations = []any{body["allocation"]}
	}
	keptOfPort := rest.Members{"internal_info": rest.AnyObject}
	err := cmp.Or(
		readShownList(r, &parts.Portgroups, body["portgroups"], nodeUUID, catalog.Portgroups, &v1.PortgroupForm, nil),
		readShownList(r, &parts.Ports, body["ports"], nodeUUID, catalog.Ports, &v1.PortForm, keptOfPort),
		readShownList(r, &parts.Connectors, body["volume_connectors"], nodeUUID,
			catalog.VolumeConnectors, &v1.VolumeConnectorForm, nil),
		readShownList(r, &parts.Targets, body["volume_targets"], nodeUUID,
			catalog.VolumeTargets, &v1.VolumeTargetForm, nil),
		readShownList(r, &parts.Allocations, allocations, nodeUUID,
			catalog.Allocations, &v1.AllocationForm, allocationResult),
	)
	theirs.PortErrs = map[string]error{}
	for _, port := range parts.Ports {
		theirs.PortErrs[port.UUID] = v1.CheckLinkVersion(r, port)
	}
	return err
}

func readShownList[T any](
	r *rest.Request, into *[]*T, list any, nodeUUID string, kind catalog.Kind[T], form *rest.Form[T], kept rest.Members,
) error {
	for _, shown := range rest.ListOfType[model.Object](list) {
		shown = maps.Clone(shown)
		shown["node_uuid"] = nodeUUID
		item, err := readShown(r, form, shown, kept)
		if err != nil {
			return rest.Invalid("%s %s: %v", kind.Title(), model.Brief(model.Text(shown, "uuid")), err)
		}
		*into = append(*into, item)
	}
	return nil
}
