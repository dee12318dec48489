package model

import (
	"encoding/json"
	"time"
)

// FactKind names something that a machine has told of itself.
type FactKind string

// The content of FactBIOS is a list of settings as the API shows them, that of FactFirmware a list
// of Firmware, and that of FactInventory a Report.
const (
	FactBIOS      FactKind = "bios"
	FactFirmware  FactKind = "firmware"
	FactInventory FactKind = "inventory"
	// FactHardwareLog holds a HardwareLog.
	FactHardwareLog FactKind = "hardware_log"
	// FactFormerMachines keeps the others while the node points elsewhere. Package transition owns its content.
	FactFormerMachines FactKind = "former_machines"
)

// MachineFacts are the kinds that describe the machine which the node points at.
var MachineFacts = []FactKind{FactBIOS, FactFirmware, FactInventory, FactHardwareLog}

// Facts are stored apart from the node, since they are large and seldom read.
type Facts struct {
	// Content is nil if the machine has not been asked.
	Content   json.RawMessage
	CreatedAt time.Time
	UpdatedAt *time.Time
}

// Firmware is one component's firmware, and its past as far as we have seen it.
type Firmware struct {
	Component      string     `json:"component"`
	InitialVersion string     `json:"initial_version"`
	CurrentVersion string     `json:"current_version"`
	LastFlashed    string     `json:"last_version_flashed,omitempty"`
	Vendor         string     `json:"vendor,omitempty"`
	Model          string     `json:"model,omitempty"`
	Serial         string     `json:"serial_number,omitempty"`
	CreatedAt      time.Time  `json:"created_at"`
	UpdatedAt      *time.Time `json:"updated_at,omitempty"`
}

// Report is what an inspection found.
type Report struct {
	Inventory  Object `json:"inventory"`
	PluginData Object `json:"plugin_data"`
}
