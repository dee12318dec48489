package v1

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"unironic/api/rest"
	"unironic/db/model"
)

type node = model.Node

// inspectWaitSince is the version that brought the state inspect wait. From it on, a node in state inspecting and
// its ports cannot be patched.
const inspectWaitSince = 39

// interfacesSince holds the kinds of interface, each with the version in which nodes got its field.
var interfacesSince = []struct {
	kind  string
	since int
}{
	{"bios", 40}, {"boot", 31}, {"console", 31}, {"deploy", 31}, {"firmware", 86}, {"inspect", 31}, {"management", 31},
	{"network", 20}, {"power", 31}, {"raid", 31}, {"rescue", 38}, {"storage", 33}, {"vendor", 31},
}

var NodeForm = rest.Form[node]{
	Defaults:         func() *node { return &node{Interfaces: map[string]string{}} },
	ClearsAnyVersion: true,
	Secrets:          (*node).Secrets,
	Fields: slices.Concat([]rest.Field[node]{
		{Name: "uuid", Set: rest.OnCreate, Value: rest.Plain(rest.UUID, func(n *node) *string { return &n.UUID })},
		{Name: "created_at", Unlisted: true, Value: rest.Timestamp(func(n *node) *time.Time { return &n.CreatedAt })},
		{Name: "updated_at", Unlisted: true, Value: rest.Timestamp(func(n *node) *time.Time { return n.UpdatedAt })},
		{Name: "name", Since: 5, Set: rest.OnWrite, Value: rest.Optional(nodeName, func(n *node) **string { return &n.Name })},
		{Name: "description", Since: 51, Set: rest.OnWrite, Value: rest.Optional(rest.TextOf(0, 4096), func(n *node) **string { return &n.Description })},
		{Name: "owner", Since: 50, Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(n *node) **string { return &n.Owner })},
		{Name: "lessee", Since: 65, Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(n *node) **string { return &n.Lessee })},
		{Name: "resource_class", Since: 21, Set: rest.OnWrite, Value: rest.Optional(resourceClass, func(n *node) **string { return &n.ResourceClass })},
		{Name: "shard", Since: 82, Set: rest.OnWrite, Value: rest.Optional(rest.ShortText, func(n *node) **string { return &n.Shard })},
		{Name: "conductor_group", Since: 46, Set: rest.OnWrite, Value: rest.Plain(conductorGroup, func(n *node) *string { return &n.ConductorGroup })},
		{Name: "conductor", Since: 49, Value: rest.Computed(func(r *rest.Request, n *node) any { return rest.OrNull(conductorOf(r, n)) })},
		{Name: "chassis_uuid", Set: rest.OnWrite, Value: rest.Optional(rest.UUID, func(n *node) **string { return &n.ChassisUUID })},
		{Name: "parent_node", Since: 83, Set: rest.OnWrite, Value: rest.Optional(rest.UUIDOrName, func(n *node) **string { return &n.ParentNode })},
		{Name: "allocation_uuid", Since: 52, Value: rest.Optional(nil, func(n *node) **string { return &n.AllocationUUID })},
		{Name: "traits", Since: 37, Value: rest.Items(nil, func(n *node) *[]string { return &n.Traits })},

		{Name: "driver", Set: rest.OnWrite, Required: true, Value: rest.Plain(rest.ShortText, func(n *node) *string { return &n.Driver })},
		{Name: "driver_info", Set: rest.OnWrite, Secret: true, Value: shownIf(model.Sight.Internals, redactedDriverInfo,
			rest.Object(rest.AnyObject, func(n *node) *model.Object { return &n.DriverInfo }))},
		{Name: "driver_internal_info", Since: 3, Secret: true, Value: shownIf(model.Sight.Internals, redactedInternalInfo,
			rest.Computed(func(_ *rest.Request, n *node) any { return n.InternalInfo() }))},
		{Name: "properties", Set: rest.OnWrite, Value: rest.Object(nodeProperties, func(n *node) *model.Object { return &n.Properties })},
		{Name: "extra", Set: rest.OnWrite, Value: rest.Object(rest.AnyObject, func(n *node) *model.Object { return &n.Extra })},
		{Name: "network_data", Since: 66, Set: rest.OnWrite, Value: rest.Object(networkData, func(n *node) *model.Object { return &n.NetworkData })},
		{Name: "instance_info", Set: rest.OnWrite, Secret: true, Value: shownIf(model.Sight.Instance, model.Object{},
			rest.Object(rest.AnyObject, func(n *node) *model.Object { return &n.InstanceInfo }))},
		{Name: "instance_uuid", Set: rest.OnWrite, Value: rest.Optional(rest.UUID, func(n *node) **string { return &n.InstanceUUID })},
		{Name: "instance_name", Since: 104, Set: rest.OnWrite, Value: shownIf(model.Sight.Instance, nil,
			rest.Optional(instanceName, func(n *node) **string { return &n.InstanceName }))},

		{Name: "automated_clean", Since: 47, Set: rest.OnWrite, Value: rest.Optional(rest.BoolOrText, func(n *node) **bool { return &n.AutomatedClean })},
		{Name: "disable_power_off", Since: 95, Set: rest.OnWrite, Value: rest.Plain(rest.BoolOrText, func(n *node) *bool { return &n.DisablePowerOff })},
		{Name: "console_enabled", Set: rest.OnCreate, Value: rest.Plain(rest.BoolOrText, func(n *node) *bool { return &n.ConsoleEnabled })},
		{Name: "protected", Since: 48, Set: rest.OnPatch, Value: rest.Plain(rest.BoolOrText, func(n *node) *bool { return &n.Protected })},
		{Name: "protected_reason", Since: 48, Set: rest.OnPatch, Value: rest.Optional(rest.AnyText, func(n *node) **string { return &n.ProtectedReason })},
		{Name: "retired", Since: 61, Set: rest.OnWrite, Value: rest.Plain(rest.BoolOrText, func(n *node) *bool { return &n.Retired })},
		{Name: "retired_reason", Since: 61, Set: rest.OnWrite, Value: rest.Optional(rest.AnyText, func(n *node) **string { return &n.RetiredReason })},
		{Name: "maintenance", Set: rest.OnWrite, Value: rest.Plain(rest.BoolOrText, func(n *node) *bool { return &n.Maintenance })},
		{Name: "maintenance_reason", Value: maintenanceReason()},
		{Name: "fault", Since: 42, Value: rest.Blankable(nil, func(n *node) *model.Fault { return &n.Fault })},

		{Name: "provision_state", Value: rest.Computed(provisionState).Sortable()},
		{Name: "target_provision_state", Value: rest.Blankable(nil, func(n *node) *model.State { return &n.TargetState })},
		{Name: "provision_updated_at", Value: rest.Timestamp(func(n *node) *time.Time { return n.ProvisionUpdatedAt })},
		{Name: "power_state", Value: rest.Blankable(nil, func(n *node) *model.Power { return &n.Power })},
		{Name: "target_power_state", Value: rest.Blankable(nil, func(n *node) *model.Power { return &n.TargetPower })},
		{Name: "last_error", Value: lastError()},
		{Name: "reservation", Value: shownIf(model.Sight.Internals, redactedReservation, rest.Computed(reservation).Sortable())},
		{Name: "clean_step", Since: 7, Secret: true, Value: rest.Object(nil, func(n *node) *model.Object { return &n.CleanStep })},
		{Name: "deploy_step", Since: 44, Secret: true, Value: rest.Object(nil, func(n *node) *model.Object { return &n.DeployStep })},
		{Name: "service_step", Since: 87, Secret: true, Value: rest.Object(nil, func(n *node) *model.Object { return &n.ServiceStep })},
		{Name: "raid_config", Since: 12, Value: rest.Object(nil, func(n *node) *model.Object { return &n.RAIDConfig })},
		{Name: "target_raid_config", Since: 12, Value: rest.Object(nil, func(n *node) *model.Object { return &n.TargetRAIDConfig })},
		{Name: "inspection_started_at", Since: 6, Value: rest.Timestamp(func(n *node) *time.Time { return n.InspectingSince() })},
		{Name: "inspection_finished_at", Since: 6, Value: rest.Timestamp(func(n *node) *time.Time { return n.InspectionFinishedAt })},
		{Name: "boot_mode", Since: 75, Set: rest.OnCreate, Value: rest.Blankable(rest.ShortText, func(n *node) *string { return &n.BootMode })},
		{Name: "secure_boot", Since: 75, Set: rest.OnCreate, Value: rest.Optional(rest.BoolOrText, func(n *node) **bool { return &n.SecureBoot })},
		{Name: "health", Since: 109, Value: rest.Blankable(nil, func(n *node) *string { return &n.Health })},

		{Name: "links", Unlisted: true, Value: nodeLinks("")},
		{Name: "ports", Unlisted: true, Value: nodeLinks("/ports")},
		{Name: "states", Since: 14, Unlisted: true, Value: nodeLinks("/states")},
		{Name: "portgroups", Since: 24, Unlisted: true, Value: nodeLinks("/portgroups")},
		{Name: "volume", Since: 32, Unlisted: true, Value: nodeLinks("/volume")},
	}, interfaceFields()),
}

func interfaceFields() []rest.Field[node] {
	var fields []rest.Field[node]
	for _, iface := range interfacesSince {
		fields = append(fields, rest.Field[node]{
			Name: iface.kind + "_interface", Since: iface.since, Set: rest.OnWrite,
			Value: rest.Binding[node]{
				Get: func(_ *rest.Request, n *node) any { return rest.OrNull(n.Interfaces[iface.kind]) },
				Append: func(out []byte, _ *rest.Request, n *node) []byte {
					return rest.AppendOrNull(out, n.Interfaces[iface.kind])
				},
				Put:   func(n *node, value any) { n.Interfaces[iface.kind], _ = value.(string) },
				Shape: rest.TextOf(1, 255), Sorts: true,
			},
		})
	}
	return fields
}

func nodeLinks(below string) rest.Binding[node] {
	return rest.Binding[node]{
		Get:    func(r *rest.Request, n *node) any { return r.Links("nodes/" + n.UUID + below) },
		Append: func(out []byte, r *rest.Request, n *node) []byte { return r.AppendLinks(out, "nodes/", n.UUID, below) },
	}
}

// provisionState hides the states that a version does not have.
func provisionState(r *rest.Request, n *node) any {
	switch {
	case n.State == model.Available && r.Version < 2:
		return nil
	case n.State == model.InspectWait && r.Version < inspectWaitSince:
		return string(model.Inspecting)
	default:
		return string(n.State)
	}
}

func reservation(r *rest.Request, n *node) any {
	if !n.Busy {
		return nil
	}
	return cmp.Or(conductorOf(r, n), "unironic")
}

var (
	resourceClass = rest.TextOf(0, 80)
	instanceName  = rest.TextOf(1, 255)

	conductorGroupPattern = regexp.MustCompile(`^[a-z0-9._-]{0,255}$`)
	conductorGroup        = rest.ParsedBy(func(text string) (string, bool) {
		text = strings.ToLower(text)
		return text, conductorGroupPattern.MatchString(text)
	}, "letters, digits, dots, dashes and underscores")

	reservedNodeNames = []string{"detail", "maintenance", "management", "states", "validate", "vendor_passthru"}
	nodeName          = rest.LogicalName.And(func(_ string, value any) error {
		if isUUID(value.(string)) {
			return rest.Invalid("A node's name must not look like a UUID.")
		}
		if slices.Contains(reservedNodeNames, value.(string)) {
			return rest.Invalid("A node cannot be named %q. The reserved words are %q.", value, reservedNodeNames)
		}
		return nil
	})

	nodeProperties = rest.ObjectWith(rest.Members{"local_gb": rest.Nullable(size), "memory_mb": rest.Nullable(size)})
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
	return nil, rest.Invalid("%s must be a whole number that is not negative.", name)
}
