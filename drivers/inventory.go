package drivers

import "context"

// Inventory is what a BMC knows of its machine. As JSON it is a part of the agent's inventory.
type Inventory struct {
	Hostname     string             `json:"hostname,omitempty"`
	Interfaces   []NetworkInterface `json:"interfaces"`
	Disks        []Disk             `json:"disks"`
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
}

// Inspector reads a machine's inventory without booting it.
type Inspector interface {
	// Inventory leaves out what the BMC does not have. It takes a request for each part, so allow minutes.
	Inventory(ctx context.Context) (Inventory, error)
}
