package model

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Node is one machine. A field that clients can set to null is a pointer; in the others, the zero
// value shows as null.
type Node struct {
	ID        int64      `json:"ID"`
	UUID      string     `json:"UUID"`
	CreatedAt time.Time  `json:"CreatedAt"`
	UpdatedAt *time.Time `json:"UpdatedAt"`

	Name           *string  `json:"Name"`
	Description    *string  `json:"Description"`
	Owner          *string  `json:"Owner"`
	Lessee         *string  `json:"Lessee"`
	ResourceClass  *string  `json:"ResourceClass"`
	Shard          *string  `json:"Shard"`
	ConductorGroup string   `json:"ConductorGroup"`
	ChassisUUID    *string  `json:"ChassisUUID"`
	ParentNode     *string  `json:"ParentNode"`
	AllocationUUID *string  `json:"AllocationUUID"`
	Traits         []string `json:"Traits"`

	Driver string `json:"Driver"`
	// Interfaces maps a kind, such as "boot", to the implementation in use.
	Interfaces   map[string]string `json:"Interfaces"`
	DriverInfo   Object            `json:"DriverInfo"`
	Properties   Object            `json:"Properties"`
	Extra        Object            `json:"Extra"`
	NetworkData  Object            `json:"NetworkData"`
	InstanceInfo Object            `json:"InstanceInfo"`
	InstanceUUID *string           `json:"InstanceUUID"`
	InstanceName *string           `json:"InstanceName"`

	AutomatedClean  *bool   `json:"AutomatedClean"`
	DisablePowerOff bool    `json:"DisablePowerOff"`
	ConsoleEnabled  bool    `json:"ConsoleEnabled"`
	Protected       bool    `json:"Protected"`
	ProtectedReason *string `json:"ProtectedReason"`
	Retired         bool    `json:"Retired"`
	RetiredReason   *string `json:"RetiredReason"`

	State              State      `json:"State"`
	TargetState        State      `json:"TargetState"`
	ProvisionUpdatedAt *time.Time `json:"ProvisionUpdatedAt"`
	Power              Power      `json:"Power"`
	TargetPower        Power      `json:"TargetPower"`
	LastError          string     `json:"LastError"`
	Maintenance        bool       `json:"Maintenance"`
	// MaintenanceReason is what the client sent, or a fault's sentence.
	MaintenanceReason *string `json:"MaintenanceReason"`
	Fault             Fault   `json:"Fault"`
	// Busy is set while an operation that a client asked for excludes others: Ironic's reservation.
	Busy bool `json:"Busy"`

	// StateCause and MaintenanceCause are written by the store, from the reason given with a change.
	StateCause       Reason  `json:"StateCause"`
	MaintenanceCause *Reason `json:"MaintenanceCause"`

	CleanStep            Object     `json:"CleanStep"`
	DeployStep           Object     `json:"DeployStep"`
	ServiceStep          Object     `json:"ServiceStep"`
	RAIDConfig           Object     `json:"RAIDConfig"`
	TargetRAIDConfig     Object     `json:"TargetRAIDConfig"`
	InspectionStartedAt  *time.Time `json:"InspectionStartedAt"`
	InspectionFinishedAt *time.Time `json:"InspectionFinishedAt"`
	BootMode             string     `json:"BootMode"`
	SecureBoot           *bool      `json:"SecureBoot"`
	Health               string     `json:"Health"`

	// MachineIdentities are names for the physical machine, by which duplicate nodes are found.
	MachineIdentities []string `json:"Systems"`
	// InUseSince is when the node began to use that machine. Of two nodes for one machine, the earlier keeps it.
	InUseSince *time.Time `json:"InUseSince,omitzero"`
	Learned    Learned    `json:"Learned"`

	Tenancy Tenancy `json:"-"`
	// Agent is read with the node, and changed only through its Boot.
	Agent AgentSighting `json:"Agent"`
	// FormerAgent is the last that was heard of an agent whose boot has ended. It has no URL.
	FormerAgent AgentSighting `json:"-"`
}

// Learned is what a conductor remembers about a machine from one operation to the next.
type Learned struct {
	// BootDevice is a persistent choice that the BMC cannot keep, to be set before each power-on.
	BootDevice string `json:"boot_device,omitempty"`
	Vendor     string `json:"vendor,omitempty"`
	Model      string `json:"model,omitempty"`
	Serial     string `json:"serial,omitempty"`
	RootUUID   string `json:"root_uuid,omitempty"`
	// Manufacturer is the machine's maker. Vendor is the BMC's, where that is known.
	Manufacturer string `json:"manufacturer,omitempty"`
	// MemoryMB and Threads let a node that was never inspected be found by its size.
	MemoryMB int64 `json:"memory_mb,omitempty"`
	Threads  int64 `json:"threads,omitempty"`
	// PowerChangedAt is when the BMC was last asked to change the power, as a PlainTime.
	PowerChangedAt string     `json:"power_changed_at,omitempty"`
	Image          ImageNotes `json:"image,omitzero"`
	// Identified means that the BMC at the node's present address has said which machine it is.
	Identified bool `json:"identified,omitempty"`
	// Newcomer means that the node uses the machine, but is not known to have had an instance on it: it is on its way
	// to its first, or was pointed at this machine later.
	Newcomer bool `json:"newcomer,omitempty"`
	// TerminalPort is the console's TCP port, if a conductor chose it.
	TerminalPort int `json:"terminal_port,omitempty"`
	// IgnoredSettings is a digest of the driver_info keys that the history says are ignored.
	IgnoredSettings string `json:"ignored_settings,omitempty"`
	// SecureBootIsOurs means that a deploy switched secure boot on, so an undeploy must switch it off.
	SecureBootIsOurs bool `json:"secure_boot_is_ours,omitempty"`
	// InstanceDown means that the machine was booted into the agent in place of its instance, or left off by a
	// failed servicing.
	InstanceDown bool `json:"instance_down,omitempty"`
	// Override is the device of a boot override that a plan set for its own boot, and has to take back.
	Override string `json:"override,omitempty"`
	// OverrideWarning and MediaWarning are set if the BMC accepted the last such write and did not show it.
	OverrideWarning string `json:"override_doubt,omitempty"`
	MediaWarning    string `json:"media_doubt,omitempty"`
	// PendingBootMode and PendingSecureBoot ("on" or "off") are asked of the BMC, and not seen yet.
	PendingBootMode   string `json:"pending_boot_mode,omitempty"`
	PendingSecureBoot string `json:"pending_secure_boot,omitempty"`
	// DeployedBootMode is the mode of the last deploy, which a later change of the default must not alter.
	DeployedBootMode string `json:"deployed_boot_mode,omitempty"`
	// PendingBIOSReset means that the BMC has accepted a factory reset, and no POST has been seen since.
	PendingBIOSReset bool `json:"pending_bios_reset,omitempty"`
	// PowerBeforeOutage is the power state that a power failure made unknown. It is kept until the BMC answers again.
	PowerBeforeOutage Power `json:"power_before_outage,omitempty"`
	// OffBeforeRollback is set for an idle node whose record showed its machine off, until the BMC has been asked.
	OffBeforeRollback Rollback    `json:"off_before_rollback,omitempty"`
	Health            HealthNotes `json:"health,omitzero"`
	LogRequest        LogRequest  `json:"log_request,omitzero"`
	BMCFailure        BMCFailure  `json:"bmc_failure,omitempty"`
}

// BMCFailure says what has happened since a plan failed because the BMC refused the login, or did not answer.
type BMCFailure string

// Nothing has happened; driver_info has been changed; the BMC has answered.
const (
	BMCFailed   BMCFailure = "failed"
	BMCEdited   BMCFailure = "edited"
	BMCAnswered BMCFailure = "answered"
)

// The values of image_type.
const (
	WholeDiskImage = "whole-disk"
	PartitionImage = "partition"
)

// ImageNotes are about the image of the node's latest deploy or adoption.
type ImageNotes struct {
	Type string `json:"type,omitempty"`
	// OwnType and OwnURL mean that instance_info's image_type and image_url are ours, and not a client's.
	OwnType bool `json:"own_type,omitempty"`
	OwnURL  bool `json:"own_url,omitempty"`
}

// InspectingSince is the node's inspection_started_at, which Ironic shows only until the inspection ends.
// ironic-inspector's API shows it afterwards too, so it stays stored.
func (n *Node) InspectingSince() *time.Time {
	if n.State != Inspecting && n.State != InspectWait {
		return nil
	}
	return n.InspectionStartedAt
}

// Label is how messages name the node.
func (n *Node) Label() string {
	if n.Name != nil {
		return *n.Name
	}
	return n.UUID
}

// Interface returns the implementation of a kind, which instance_info may override.
func (n *Node) Interface(kind string) string {
	if override := Text(n.InstanceInfo, kind+"_interface"); override != "" {
		return override
	}
	return n.Interfaces[kind]
}

// InternalInfo is the node's driver_internal_info. It holds no secret.
func (n *Node) InternalInfo() Object {
	info := Object{}
	for _, member := range []struct{ key, value string }{
		{"agent_url", n.Agent.URL}, {"agent_version", cmp.Or(n.Agent.Version, n.FormerAgent.Version)},
		{"root_uuid_or_disk_id", n.Learned.RootUUID}, {"last_power_state_change", n.Learned.PowerChangedAt},
	} {
		if member.value != "" {
			info[member.key] = member.value
		}
	}
	if heard := cmp.Or(n.Agent.LastHeartbeat, n.FormerAgent.LastHeartbeat); heard != nil {
		info["agent_last_heartbeat"] = PlainTime(*heard)
	}
	if n.Learned.TerminalPort != 0 && n.ConsoleEnabled && n.UsesSocat() {
		info["allocated_ipmi_terminal_port"] = n.Learned.TerminalPort
	}
	if n.Tenancy.AutomaticLessee {
		info["automatic_lessee"] = true
	}
	if kind := n.Learned.Image.Type; kind != "" {
		info["is_whole_disk_image"] = kind == WholeDiskImage
	}
	return info
}

// PlainTime is a moment as Ironic writes it outside its API's own fields: in UTC, without a zone.
func PlainTime(moment time.Time) string { return moment.UTC().Format("2006-01-02T15:04:05.000000") }

// Clone copies the node with its maps and lists. Pointers are shared: replace them, never write
// through them.
func (n *Node) Clone() *Node {
	clone := *n
	clone.Traits = slices.Clone(n.Traits)
	clone.MachineIdentities = slices.Clone(n.MachineIdentities)
	clone.Interfaces = maps.Clone(n.Interfaces)
	for _, object := range clone.objects() {
		*object = CloneObject(*object)
	}
	return &clone
}

func (n *Node) objects() []*Object {
	return []*Object{
		&n.DriverInfo, &n.Properties, &n.Extra, &n.NetworkData, &n.InstanceInfo,
		&n.CleanStep, &n.DeployStep, &n.ServiceStep, &n.RAIDConfig, &n.TargetRAIDConfig,
	}
}
