package db

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// nodeColumn ties a column to the field that is scanned from it and written to it.
type nodeColumn struct {
	name   string
	field  func(*model.Node) any
	sealed bool
	// constrained columns are unique or refer to other rows, so that a write of one may be refused.
	constrained bool
}

var nodeColumns = []nodeColumn{
	{name: "uuid", field: func(n *model.Node) any { return &n.UUID }, constrained: true},
	{name: "name", field: func(n *model.Node) any { return &n.Name }, constrained: true},
	{name: "description", field: func(n *model.Node) any { return &n.Description }},
	{name: "owner", field: func(n *model.Node) any { return &n.Owner }},
	{name: "lessee", field: func(n *model.Node) any { return &n.Lessee }},
	{name: "resource_class", field: func(n *model.Node) any { return &n.ResourceClass }},
	{name: "shard", field: func(n *model.Node) any { return &n.Shard }},
	{name: "conductor_group", field: func(n *model.Node) any { return &n.ConductorGroup }},
	{name: "chassis_uuid", field: func(n *model.Node) any { return &n.ChassisUUID }, constrained: true},
	{name: "parent_node", field: func(n *model.Node) any { return &n.ParentNode }, constrained: true},
	{name: "allocation_uuid", field: func(n *model.Node) any { return &n.AllocationUUID }},
	{name: "traits", field: func(n *model.Node) any { return &n.Traits }},
	{name: "driver", field: func(n *model.Node) any { return &n.Driver }},
	{name: "interfaces", field: func(n *model.Node) any { return &n.Interfaces }},
	{name: "driver_info", field: func(n *model.Node) any { return &n.DriverInfo }, sealed: true},
	{name: "properties", field: func(n *model.Node) any { return &n.Properties }},
	{name: "extra", field: func(n *model.Node) any { return &n.Extra }},
	{name: "network_data", field: func(n *model.Node) any { return &n.NetworkData }},
	{name: "instance_info", field: func(n *model.Node) any { return &n.InstanceInfo }, sealed: true},
	{name: "instance_uuid", field: func(n *model.Node) any { return &n.InstanceUUID }, constrained: true},
	{name: "instance_name", field: func(n *model.Node) any { return &n.InstanceName }},
	{name: "automated_clean", field: func(n *model.Node) any { return &n.AutomatedClean }},
	{name: "disable_power_off", field: func(n *model.Node) any { return &n.DisablePowerOff }},
	{name: "console_enabled", field: func(n *model.Node) any { return &n.ConsoleEnabled }},
	{name: "protected", field: func(n *model.Node) any { return &n.Protected }},
	{name: "protected_reason", field: func(n *model.Node) any { return &n.ProtectedReason }},
	{name: "retired", field: func(n *model.Node) any { return &n.Retired }},
	{name: "retired_reason", field: func(n *model.Node) any { return &n.RetiredReason }},
	{name: "provision_state", field: func(n *model.Node) any { return &n.State }},
	{name: "target_provision_state", field: func(n *model.Node) any { return &n.TargetState }},
	{name: "provision_updated_at", field: func(n *model.Node) any { return &n.ProvisionUpdatedAt }},
	{name: "power_state", field: func(n *model.Node) any { return &n.Power }},
	{name: "target_power_state", field: func(n *model.Node) any { return &n.TargetPower }},
	{name: "last_error", field: func(n *model.Node) any { return &n.LastError }},
	{name: "maintenance", field: func(n *model.Node) any { return &n.Maintenance }},
	{name: "maintenance_reason", field: func(n *model.Node) any { return &n.MaintenanceReason }},
	{name: "fault", field: func(n *model.Node) any { return &n.Fault }},
	{name: "busy", field: func(n *model.Node) any { return &n.Busy }},
	{name: "state_cause", field: func(n *model.Node) any { return &n.StateCause }},
	{name: "maintenance_cause", field: func(n *model.Node) any { return &n.MaintenanceCause }},
	{name: "clean_step", field: func(n *model.Node) any { return &n.CleanStep }},
	{name: "deploy_step", field: func(n *model.Node) any { return &n.DeployStep }},
	{name: "service_step", field: func(n *model.Node) any { return &n.ServiceStep }},
	{name: "raid_config", field: func(n *model.Node) any { return &n.RAIDConfig }},
	{name: "target_raid_config", field: func(n *model.Node) any { return &n.TargetRAIDConfig }},
	{name: "inspection_started_at", field: func(n *model.Node) any { return &n.InspectionStartedAt }},
	{name: "inspection_finished_at", field: func(n *model.Node) any { return &n.InspectionFinishedAt }},
	{name: "boot_mode", field: func(n *model.Node) any { return &n.BootMode }},
	{name: "secure_boot", field: func(n *model.Node) any { return &n.SecureBoot }},
	{name: "health", field: func(n *model.Node) any { return &n.Health }},
	{name: "systems", field: func(n *model.Node) any { return &n.MachineIdentities }},
	{name: "in_use_since", field: func(n *model.Node) any { return &n.InUseSince }},
	{name: "learned", field: func(n *model.Node) any { return &n.Learned }},
	{name: "tenancy", field: func(n *model.Node) any { return &n.Tenancy }},
}

// nodeFields and nodeSource make the query that scanNode reads. The nodes table is n.
var nodeFields = fieldsOf(nodeColumns)

const nodeSource = `nodes n LEFT JOIN boots b ON b.node_id = n.id`

func fieldsOf(columns []nodeColumn) string {
	names := []string{
		"n.id", "n.created_at", "n.updated_at",
		"coalesce(b.agent_url, '')", "coalesce(b.agent_version, '')", "b.last_heartbeat",
		"n.former_agent_version", "n.former_heartbeat",
	}
	for _, column := range columns {
		names = append(names, "n."+column.name)
	}
	return strings.Join(names, ", ")
}

// targetsOf goes with fieldsOf.
func (s *Store) targetsOf(columns []nodeColumn, node *model.Node, extra ...any) wideRow {
	targets := make([]any, 0, 8+len(columns)+len(extra))
	targets = append(targets, &node.ID, &node.CreatedAt, &node.UpdatedAt,
		&node.Agent.URL, &node.Agent.Version, &node.Agent.LastHeartbeat,
		&node.FormerAgent.Version, &node.FormerAgent.LastHeartbeat)
	for _, column := range columns {
		targets = append(targets, s.bind(column, node))
	}
	return append(targets, extra...)
}

// scanNode reads nodeFields, and then any further columns into extra.
func (s *Store) scanNode(row pgx.Row, extra ...any) (*model.Node, error) {
	node := &model.Node{}
	err := row.Scan(s.targetsOf(nodeColumns, node, extra...))
	redactMessages(node)
	return node, err
}

// bind returns what pgx scans the column into, or encodes it from.
func (s *Store) bind(column nodeColumn, node *model.Node) any {
	field := column.field(node)
	object, isObject := field.(*model.Object)
	switch {
	case column.sealed:
		return sealedObject(s.key, object)
	case isObject:
		return objectColumn{object: object}
	default:
		return field
	}
}

// argument is bind for writing, where a missing reason must become NULL and not JSON's null.
func (s *Store) argument(column nodeColumn, node *model.Node) any {
	if cause, ok := column.field(node).(**model.Reason); ok {
		return *cause
	}
	return s.bind(column, node)
}
