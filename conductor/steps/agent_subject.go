package steps

import (
	"context"
	"maps"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/drivers/registry"
	"unironic/internal/redact"
)

// downloadKeys are the keys of instance_info whose URLs a step may fetch, with their logins and signatures.
var downloadKeys = []string{"image_source", "image_url", "image_checksum", "kernel", "ramdisk", "boot_iso"}

// subject is the node and its ports as the agent's steps read them. A hardware manager may index any field of Ironic's
// own objects, which are not those of its API, so none is ever left out.
func (r *Run) subject(ctx context.Context) (agent.Subject, error) {
	references, err := r.Store.References(ctx)
	if err != nil {
		return agent.Subject{}, err
	}
	ports, err := r.Store.Ports(ctx)
	subject := agent.Subject{Node: r.nodeForAgent(references)}
	for _, port := range ports {
		subject.Ports = append(subject.Ports, portForAgent(port, references))
	}
	return subject, err
}

func (r *Run) nodeForAgent(references model.References) model.Object {
	n := r.Node
	traits := []model.Object{}
	for _, trait := range n.Traits {
		traits = append(traits, model.Object{"trait": trait})
	}
	fields := model.Object{
		"id": n.ID, "uuid": n.UUID, "created_at": timestamp(&n.CreatedAt), "updated_at": timestamp(n.UpdatedAt),
		"name": n.Name, "description": n.Description, "owner": n.Owner, "lessee": n.Lessee, "shard": n.Shard,
		"resource_class": n.ResourceClass, "traits": model.Object{"objects": traits}, "parent_node": n.ParentNode,
		"chassis_id": references.ChassisID, "allocation_id": references.AllocationID,
		"conductor_group": n.ConductorGroup, "conductor_affinity": nil, "reservation": nil,

		"driver": n.Driver, "driver_info": driverInfoForAgent(n), "driver_internal_info": r.internalInfoForAgent(),
		"properties": n.Properties, "extra": n.Extra, "network_data": n.NetworkData,
		"instance_info": instanceInfoForAgent(n), "instance_uuid": n.InstanceUUID, "instance_name": n.InstanceName,

		"automated_clean": n.AutomatedClean, "disable_power_off": n.DisablePowerOff,
		"console_enabled": n.ConsoleEnabled, "protected": n.Protected, "protected_reason": n.ProtectedReason,
		"retired": n.Retired, "retired_reason": n.RetiredReason,
		"maintenance": n.Maintenance, "maintenance_reason": n.MaintenanceReason, "fault": orNull(n.Fault),

		"provision_state": n.State, "target_provision_state": orNull(n.TargetState),
		"provision_updated_at": timestamp(n.ProvisionUpdatedAt), "last_error": orNull(n.LastError),
		"power_state": orNull(n.Power), "target_power_state": orNull(n.TargetPower),
		"clean_step": n.CleanStep, "deploy_step": n.DeployStep, "service_step": n.ServiceStep,
		"raid_config": n.RAIDConfig, "target_raid_config": n.TargetRAIDConfig,
		"boot_mode": orNull(n.BootMode), "secure_boot": n.SecureBoot, "health": orNull(n.Health),

		"inspection_started_at":  timestamp(n.InspectingSince()),
		"inspection_finished_at": timestamp(n.InspectionFinishedAt),
	}
	if n.Busy {
		fields["reservation"] = references.Conductor
	}
	for _, kind := range registry.InterfaceKinds() {
		fields[kind+"_interface"] = orNull(n.Interfaces[kind])
	}
	return fields
}

func portForAgent(p *model.Port, references model.References) model.Object {
	fields := model.Object{
		"id": p.ID, "uuid": p.UUID, "created_at": timestamp(&p.CreatedAt), "updated_at": timestamp(p.UpdatedAt),
		"node_id": p.NodeID, "node_uuid": p.NodeUUID, "address": p.Address, "pxe_enabled": p.PXEEnabled,
		"name": p.Name, "description": p.Description, "vendor": p.Vendor, "category": p.Category,
		"extra": model.ForEncoding(p.Extra), "internal_info": p.InternalInfo, "local_link_connection": p.LocalLinkConnection,
		"physical_network": p.PhysicalNetwork, "is_smartnic": p.IsSmartNIC,
		"portgroup_id": nil, "available_for_dynamic_portgroup": p.ForDynamicPortgroup,
	}
	if p.PortgroupUUID != nil {
		fields["portgroup_id"] = references.PortgroupIDs[*p.PortgroupUUID]
	}
	return fields
}

// driverInfoForAgent holds no password of the BMC's, not even one that was typed into its address.
func driverInfoForAgent(node *model.Node) model.Object {
	info := redact.AsIronic(node.DriverInfo)
	for key, value := range info {
		if address, isText := value.(string); isText && strings.HasSuffix(key, "_address") {
			info[key] = redact.Address(address)
		}
	}
	return info
}

func instanceInfoForAgent(node *model.Node) model.Object {
	info := redact.AsIronic(node.InstanceInfo)
	for _, key := range downloadKeys {
		if url, isText := node.InstanceInfo[key].(string); isText {
			info[key] = url
		}
	}
	return info
}

// internalInfoForAgent adds what the agent's stock steps read, with Ironic's defaults.
func (r *Run) internalInfoForAgent() model.Object {
	info := r.Node.InternalInfo()
	maps.Copy(info, model.Object{
		"is_whole_disk_image":                   !plan.IsPartitionImage(r.Node),
		"agent_erase_devices_iterations":        1,
		"agent_erase_devices_zeroize":           true,
		"agent_enable_ata_secure_erase":         true,
		"agent_enable_nvme_secure_erase":        true,
		"agent_continue_if_ata_erase_failed":    false,
		"agent_continue_if_secure_erase_failed": false,
		"agent_erase_skip_read_only":            false,
		"disk_erasure_concurrency":              4,
	})
	if len(r.Plan.AgentVersions) > 0 {
		info["hardware_manager_version"] = r.Plan.AgentVersions
	}
	return info
}

func orNull[Text ~string](text Text) *Text {
	if text == "" {
		return nil
	}
	return &text
}

func timestamp(moment *time.Time) *string {
	if moment == nil {
		return nil
	}
	return new(model.PlainTime(*moment))
}
