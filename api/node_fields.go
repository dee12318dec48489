package api

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"unironic/db/model"
)

type node = model.Node

// interfacesSince holds the kinds of interface, each with the version in which nodes got its field.
var interfacesSince = []struct {
	kind  string
	since int
}{
	{"bios", 40}, {"boot", 31}, {"console", 31}, {"deploy", 31}, {"firmware", 86}, {"inspect", 31}, {"management", 31},
	{"network", 20}, {"power", 31}, {"raid", 31}, {"rescue", 38}, {"storage", 33}, {"vendor", 31},
}

var nodeForm = form[node]{
	blank:            func() *node { return &node{Interfaces: map[string]string{}} },
	clearsAnyVersion: true,
	fields: slices.Concat([]field[node]{
		{name: "uuid", set: onCreate, is: plain(uuidText, func(n *node) *string { return &n.UUID })},
		{name: "created_at", unlisted: true, is: moment(func(n *node) *time.Time { return &n.CreatedAt })},
		{name: "updated_at", unlisted: true, is: moment(func(n *node) *time.Time { return n.UpdatedAt })},
		{name: "name", since: 5, set: onWrite, is: optional(nodeName, func(n *node) **string { return &n.Name })},
		{name: "description", since: 51, set: onWrite, is: optional(textOf(0, 4096), func(n *node) **string { return &n.Description })},
		{name: "owner", since: 50, set: onWrite, is: optional(label, func(n *node) **string { return &n.Owner })},
		{name: "lessee", since: 65, set: onWrite, is: optional(label, func(n *node) **string { return &n.Lessee })},
		{name: "resource_class", since: 21, set: onWrite, is: optional(resourceClass, func(n *node) **string { return &n.ResourceClass })},
		{name: "shard", since: 82, set: onWrite, is: optional(label, func(n *node) **string { return &n.Shard })},
		{name: "conductor_group", since: 46, set: onWrite, is: plain(conductorGroup, func(n *node) *string { return &n.ConductorGroup })},
		{name: "conductor", since: 49, is: computed(func(c *call, n *node) any { return orNull(c.conductorOf(n.ConductorGroup)) })},
		{name: "chassis_uuid", set: onWrite, is: optional(uuidText, func(n *node) **string { return &n.ChassisUUID })},
		{name: "parent_node", since: 83, set: onWrite, is: optional(uuidOrName, func(n *node) **string { return &n.ParentNode })},
		{name: "allocation_uuid", since: 52, is: optional(nil, func(n *node) **string { return &n.AllocationUUID })},
		{name: "traits", since: 37, is: list(nil, func(n *node) *[]string { return &n.Traits })},

		{name: "driver", set: onWrite, required: true, is: plain(label, func(n *node) *string { return &n.Driver })},
		{name: "driver_info", set: onWrite, secret: true, is: object(anyObject, func(n *node) *model.Object { return &n.DriverInfo })},
		{name: "driver_internal_info", since: 3, secret: true, is: computed(func(_ *call, n *node) any { return n.InternalInfo() })},
		{name: "properties", set: onWrite, is: object(nodeProperties, func(n *node) *model.Object { return &n.Properties })},
		{name: "extra", set: onWrite, is: object(anyObject, func(n *node) *model.Object { return &n.Extra })},
		{name: "network_data", since: 66, set: onWrite, is: object(networkData, func(n *node) *model.Object { return &n.NetworkData })},
		{name: "instance_info", set: onWrite, secret: true, is: object(anyObject, func(n *node) *model.Object { return &n.InstanceInfo })},
		{name: "instance_uuid", set: onWrite, is: optional(uuidText, func(n *node) **string { return &n.InstanceUUID })},
		{name: "instance_name", since: 104, set: onWrite, is: optional(instanceName, func(n *node) **string { return &n.InstanceName })},

		{name: "automated_clean", since: 47, set: onWrite, is: optional(boolOrText, func(n *node) **bool { return &n.AutomatedClean })},
		{name: "disable_power_off", since: 95, set: onWrite, is: plain(boolOrText, func(n *node) *bool { return &n.DisablePowerOff })},
		{name: "console_enabled", set: onCreate, is: plain(boolOrText, func(n *node) *bool { return &n.ConsoleEnabled })},
		{name: "protected", since: 48, set: onPatch, is: plain(boolOrText, func(n *node) *bool { return &n.Protected })},
		{name: "protected_reason", since: 48, set: onPatch, is: optional(anyText, func(n *node) **string { return &n.ProtectedReason })},
		{name: "retired", since: 61, set: onWrite, is: plain(boolOrText, func(n *node) *bool { return &n.Retired })},
		{name: "retired_reason", since: 61, set: onWrite, is: optional(anyText, func(n *node) **string { return &n.RetiredReason })},
		{name: "maintenance", set: onWrite, is: plain(boolOrText, func(n *node) *bool { return &n.Maintenance })},
		{name: "maintenance_reason", is: optional(nil, func(n *node) **string { return &n.MaintenanceReason })},
		{name: "fault", since: 42, is: blankable(nil, func(n *node) *model.Fault { return &n.Fault })},

		{name: "provision_state", is: computed(provisionState).sortable()},
		{name: "target_provision_state", is: blankable(nil, func(n *node) *model.State { return &n.TargetState })},
		{name: "provision_updated_at", is: moment(func(n *node) *time.Time { return n.ProvisionUpdatedAt })},
		{name: "power_state", is: blankable(nil, func(n *node) *model.Power { return &n.Power })},
		{name: "target_power_state", is: blankable(nil, func(n *node) *model.Power { return &n.TargetPower })},
		{name: "last_error", is: blankable(nil, func(n *node) *string { return &n.LastError })},
		{name: "reservation", is: computed(reservation).sortable()},
		{name: "clean_step", since: 7, secret: true, is: object(nil, func(n *node) *model.Object { return &n.CleanStep })},
		{name: "deploy_step", since: 44, secret: true, is: object(nil, func(n *node) *model.Object { return &n.DeployStep })},
		{name: "service_step", since: 87, secret: true, is: object(nil, func(n *node) *model.Object { return &n.ServiceStep })},
		{name: "raid_config", since: 12, is: object(nil, func(n *node) *model.Object { return &n.RAIDConfig })},
		{name: "target_raid_config", since: 12, is: object(nil, func(n *node) *model.Object { return &n.TargetRAIDConfig })},
		{name: "inspection_started_at", since: 6, is: moment(func(n *node) *time.Time { return n.InspectionStartedAt })},
		{name: "inspection_finished_at", since: 6, is: moment(func(n *node) *time.Time { return n.InspectionFinishedAt })},
		{name: "boot_mode", since: 75, set: onCreate, is: blankable(label, func(n *node) *string { return &n.BootMode })},
		{name: "secure_boot", since: 75, set: onCreate, is: optional(boolOrText, func(n *node) **bool { return &n.SecureBoot })},
		{name: "health", since: 109, is: blankable(nil, func(n *node) *string { return &n.Health })},

		{name: "links", unlisted: true, is: nodeLinks("")},
		{name: "ports", unlisted: true, is: nodeLinks("/ports")},
		{name: "states", since: 14, unlisted: true, is: nodeLinks("/states")},
		{name: "portgroups", since: 24, unlisted: true, is: nodeLinks("/portgroups")},
		{name: "volume", since: 32, unlisted: true, is: nodeLinks("/volume")},
	}, interfaceFields()),
}

func interfaceFields() []field[node] {
	var fields []field[node]
	for _, iface := range interfacesSince {
		fields = append(fields, field[node]{name: iface.kind + "_interface", since: iface.since, set: onWrite, is: binding[node]{
			get:   func(_ *call, n *node) any { return orNull(n.Interfaces[iface.kind]) },
			put:   func(n *node, value any) { n.Interfaces[iface.kind], _ = value.(string) },
			shape: textOf(1, 255), sorts: true,
		}})
	}
	return fields
}

func nodeLinks(below string) binding[node] {
	return computed(func(c *call, n *node) any { return c.links("nodes/" + n.UUID + below) })
}

// provisionState hides the states that a version does not have.
func provisionState(c *call, n *node) any {
	switch {
	case n.State == model.Available && c.version < 2:
		return nil
	case n.State == model.InspectWait && c.version < 39:
		return string(model.Inspecting)
	default:
		return string(n.State)
	}
}

func reservation(c *call, n *node) any {
	if !n.Busy {
		return nil
	}
	return cmp.Or(c.conductorOf(n.ConductorGroup), "unironic")
}

var (
	label         = textOf(0, 255)
	resourceClass = textOf(0, 80)
	instanceName  = textOf(1, 255)

	conductorGroupPattern = regexp.MustCompile(`^[a-z0-9._-]{0,255}$`)
	conductorGroup        = parsedBy(func(text string) (string, bool) {
		text = strings.ToLower(text)
		return text, conductorGroupPattern.MatchString(text)
	}, "letters, digits, dots, dashes and underscores")

	reservedNodeNames = []string{"detail", "maintenance", "management", "states", "validate", "vendor_passthru"}
	nodeName          = logicalName.and(func(_ string, value any) error {
		if _, isUUID := parseUUID(value.(string)); isUUID {
			return invalid("A node's name must not look like a UUID.")
		}
		if slices.Contains(reservedNodeNames, value.(string)) {
			return invalid("A node cannot be named %q. The reserved words are %q.", value, reservedNodeNames)
		}
		return nil
	})

	nodeProperties = objectWith(members{"local_gb": orNothing(size), "memory_mb": orNothing(size)})
)

// size is a number that is not negative, or a string of one. It is kept as it was given.
func size(name string, value any) (any, error) {
	switch given := value.(type) {
	case json.Number:
		if amount, _ := given.Float64(); amount > -1 {
			return value, nil
		}
	case string:
		if _, err := strconv.ParseUint(strings.TrimSpace(given), 10, 64); err == nil {
			return value, nil
		}
	}
	return nil, invalid("%s must be a whole number that is not negative.", name)
}
