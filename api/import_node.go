package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"unironic/conductor/importing"
	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
)

var (
	objects     = orNothing(listOf(0, anyObject))
	arrivalBody = objectOf(members{
		"source": textOf(1, 255), "node": anyObject, "password": orNothing(bmcPassword),
		"ports": objects, "portgroups": objects, "volume_connectors": objects, "volume_targets": objects,
		"allocation": orNothing(anyObject), "inventory": orNothing(objectWith(members{"inventory": anyObject, "plugin_data": orNothing(anyObject)}, "inventory")),
	}, "source", "node")

	bmcPassword = shape(anyText).and(func(name string, text any) error {
		if model.HoldsMask(text) {
			return invalid("%s is Ironic's row of stars.", name)
		}
		return nil
	})

	// keptOfNode are the fields that no creation may give, and an import keeps.
	keptOfNode = members{
		"traits": listOf(0, traitName), "protected": strictBool, "protected_reason": anyText, "maintenance_reason": anyText,
		"fault":                  oneOf(model.PowerFailure, model.CleanFailure, model.RescueAbortFailure, model.ServiceFailure),
		"target_provision_state": knownState, "last_error": anyText, "power_state": powerShown, "target_power_state": label,
		"raid_config": anyObject, "target_raid_config": anyObject, "health": label,
	}

	// Ironic's target for an undeploy is "deleted" at first.
	knownState = oneOf(append(lifecycle.States(), "deleted")...)

	// powerShown reads Ironic's "error" as unknown.
	powerShown = textThat(func(_, text string) (string, error) {
		if power := model.Power(text); power != model.PowerOn && power != model.PowerOff {
			return "", nil
		}
		return text, nil
	})
)

func importNode(c *call) (any, error) {
	checked, err := arrivalBody("body", c.body)
	if err != nil {
		return nil, err
	}
	body := values(checked.(model.Object))
	answer, err := c.importShown(body)
	if err == nil || c.args.flag("dry_run") {
		return answer, err
	}
	shown := body["node"].(model.Object)
	refused := &importing.Node{Source: body.text("source"), Node: &node{UUID: model.Text(shown, "uuid"), State: model.State(model.Text(shown, "provision_state"))}}
	return nil, cmp.Or(c.intake.HoldRefused(c.ctx, refused, c.actor()), err)
}

func (c *call) importShown(body values) (_ any, err error) {
	a := &importing.Node{
		Source: body.text("source"), Password: body.text("password"),
		DryRun: c.args.flag("dry_run"), IncludeDeleted: c.args.flag("include_deleted"),
	}
	if a.Node, err = c.readShownNode(body["node"].(model.Object)); err != nil {
		return nil, err
	}
	if a.Parts, err = c.readShownParts(body, a.Node); err != nil {
		return nil, err
	}
	if report, given := body["inventory"].(model.Object); given {
		plugins, _ := report["plugin_data"].(model.Object)
		if a.Inventory, err = json.Marshal(model.Report{Inventory: report["inventory"].(model.Object), PluginData: model.CloneObject(plugins)}); err != nil {
			return nil, err
		}
	}
	if err := c.checkShownChassis(a.Node); err != nil {
		return nil, err
	}
	a.Check = func(tx *db.Tx) error { return c.checkArrival(tx, a) }
	if err := c.intake.ImportNode(c.ctx, a, c.actor()); err != nil {
		return nil, err
	}
	return importAnswer(a.Outcome, a.Notes, a.AwaitsPassword), nil
}

func (c *call) readShownNode(shown model.Object) (*node, error) {
	n, err := nodeForm.readShown(c, shown, keptOfNode)
	if err != nil {
		return nil, err
	}
	state, err := oneOf(lifecycle.States()...)("provision_state", shown["provision_state"])
	if err != nil {
		return nil, err
	}
	n.State = model.State(state.(string))
	if n.Traits, err = traitSet(n.Traits); err != nil {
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
			return nil, invalid("%s must be a time such as 2026-01-31T08:00:00+00:00.", name)
		}
		*at = new(parsed.UTC().Truncate(time.Microsecond))
	}
	if createdAt != nil {
		n.CreatedAt = *createdAt
	}
	internal, _ := shown["driver_internal_info"].(model.Object)
	n.Learned.RootUUID = model.Text(internal, "root_uuid_or_disk_id")
	if registry.ForcesBootDevice(n.DriverInfo) && internal["persistent_boot_device"] == "disk" {
		n.Learned.BootDevice = "disk"
	}
	return n.Clone(), nil
}

func (c *call) readShownParts(body values, n *node) (parts db.NodeParts, err error) {
	if parts.Portgroups, err = readShownList(c, &portgroups, body["portgroups"], n, nil); err != nil {
		return parts, err
	}
	if parts.Ports, err = readShownList(c, &ports, body["ports"], n, members{"internal_info": anyObject}); err != nil {
		return parts, err
	}
	if parts.Connectors, err = readShownList(c, &connectors, body["volume_connectors"], n, nil); err != nil {
		return parts, err
	}
	if parts.Targets, err = readShownList(c, &targets, body["volume_targets"], n, nil); err != nil || !body.has("allocation") {
		return parts, err
	}
	if parts.Allocations, err = readShownList(c, &allocations, []any{body["allocation"]}, n, allocationResult); err != nil {
		return parts, err
	}
	if a := parts.Allocations[0]; a.State != model.AllocationActive || n.InstanceUUID == nil || *n.InstanceUUID != a.UUID {
		return parts, invalid("Allocation %s is not active with the node's instance_uuid. Import again once it has settled.", a.UUID)
	}
	n.AllocationUUID = n.InstanceUUID
	return parts, nil
}

func readShownList[T any](c *call, r *resource[T], list any, n *node, kept members) ([]*T, error) {
	var items []*T
	for _, shown := range listOfType[model.Object](list) {
		shown = maps.Clone(shown)
		shown["node_uuid"] = n.UUID
		item, err := r.readShown(c, shown, kept)
		if err != nil {
			return nil, invalid("%s %s: %v", r.view.Kind(), brief(model.Text(shown, "uuid")), err)
		}
		items = append(items, item)
	}
	return items, nil
}

// checkShownChassis lets a dry run pass over a chassis that the same dry run has not stored.
func (c *call) checkShownChassis(n *node) error {
	err := c.checkReferences(c.store, n, changes{"chassis_uuid": true})
	if c.args.flag("dry_run") && model.Refused(err, model.Invalid) {
		n.ChassisUUID = nil
		return nil
	}
	return err
}

// checkArrival makes the checks of a creation that need the database.
func (c *call) checkArrival(tx *db.Tx, a *importing.Node) error {
	// A dry run has not stored the parent.
	if err := c.checkReferences(tx, a.Node, changes{"parent_node": !a.DryRun}); err != nil {
		return err
	}
	for _, p := range a.Parts.Ports {
		if err := admitPort(&change[port]{call: c, tx: tx, node: a.Node, item: p}); err != nil {
			return err
		}
	}
	return nil
}
