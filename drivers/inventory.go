package drivers

import "context"

// Inventory is what a BMC knows of its machine. As JSON it is a part of the agent's inventory.
type Inventory struct {
	Hostname     string             `json:"hostname,omitempty"`
	Interfaces   []NetworkInterface `json:"interfaces"`
	Disks        []Disk             `json:"disks"`
	Storage      []StorageSubsystem `json:"storage_controllers,omitempty"`
	CPU          CPU                `json:"cpu"`
	Memory       Memory             `json:"memory,omitzero"`
	SystemVendor SystemVendor       `json:"system_vendor"`
	Boot         BootInfo           `json:"boot,omitzero"`
}

// NetworkInterface is one of the host's Ethernet ports.
type NetworkInterface struct {
	Name string `json:"name"`
	// MAC is in lower case, with colons.
	MAC       string `json:"mac_address"`
	SpeedMbps int64  `json:"speed_mbps,omitempty"`
}

// Disk is a physical disk. Its name is the BMC's, not a device path.
type Disk struct {
	Name       string `json:"name"`
	Bytes      int64  `json:"size"`
	Model      string `json:"model,omitempty"`
	Vendor     string `json:"vendor,omitempty"`
	Serial     string `json:"serial,omitempty"`
	Rotational *bool  `json:"rotational,omitempty"`
}

// StorageSubsystem is a controller with its drives, in the form that Ironic's inspection rules see.
type StorageSubsystem struct {
	ID          string              `json:"id"`
	Name        string              `json:"name,omitempty"`
	Controllers []StorageController `json:"storage_controllers"`
	Drives      []StorageDrive      `json:"drives"`
}

// StorageController is one chip of a subsystem. Its lists are in Redfish's words.
type StorageController struct {
	MemberID            string     `json:"member_id,omitempty"`
	Name                string     `json:"name,omitempty"`
	RAIDTypes           []string   `json:"raid_types"`
	SpeedGbps           float64    `json:"speed_gbps,omitempty"`
	ControllerProtocols []string   `json:"controller_protocols"`
	DeviceProtocols     []string   `json:"device_protocols"`
	Status              PartStatus `json:"status,omitzero"`
}

// StorageDrive is a drive of a subsystem. Its ID is what target_raid_config takes in physical_disks.
type StorageDrive struct {
	ID           string     `json:"id"`
	Name         string     `json:"name,omitempty"`
	Bytes        int64      `json:"size"`
	MediaType    string     `json:"media_type,omitempty"`
	Protocol     string     `json:"protocol,omitempty"`
	Serial       string     `json:"serial_number,omitempty"`
	Manufacturer string     `json:"manufacturer,omitempty"`
	Model        string     `json:"model,omitempty"`
	Revision     string     `json:"revision,omitempty"`
	Status       PartStatus `json:"status,omitzero"`
}

// PartStatus is a part's Redfish status.
type PartStatus struct {
	State        string `json:"state,omitempty"`
	Health       string `json:"health,omitempty"`
	HealthRollup string `json:"health_rollup,omitempty"`
}

// CPU describes all processors together. Count is of threads.
type CPU struct {
	Count        int64  `json:"count"`
	Architecture string `json:"architecture"`
	Model        string `json:"model_name,omitempty"`
	MHz          int64  `json:"frequency,omitempty,string"`
}

// Memory is the installed memory.
type Memory struct {
	PhysicalMB int64 `json:"physical_mb"`
}

// SystemVendor says who made the machine.
type SystemVendor struct {
	Manufacturer string `json:"manufacturer,omitempty"`
	Product      string `json:"product_name,omitempty"`
	Serial       string `json:"serial_number,omitempty"`
	UUID         string `json:"system_uuid,omitempty"`
}

// BootInfo says how the machine boots.
type BootInfo struct {
	Mode BootMode `json:"current_boot_mode"`
	// PXEInterface is the MAC of the one port that boots from the network, where the BMC tells.
	PXEInterface string `json:"pxe_interface,omitempty"`
}

// Inspector reads a machine's inventory without booting it.
type Inspector interface {
	// Inventory leaves out what the BMC does not have. It takes a request for each part, so allow minutes.
	Inventory(ctx context.Context) (Inventory, error)
}

// NICLister tells a machine's MAC addresses without booting it.
type NICLister interface {
	// MACAddresses lists those of the host's enabled Ethernet ports, in lower case with colons. It may be empty.
	MACAddresses(ctx context.Context) ([]string, error)
}
