package sim

import (
	"maps"
	"slices"
	"time"
)

// Software is what a machine is running.
type Software string

// What a machine can run.
const (
	RunningNothing Software = "nothing" // off, in its firmware, or without a bootable device
	RunningAgent   Software = "agent"
	RunningDisk    Software = "disk"
	RunningLiveISO Software = "live ISO"
	RunningRamdisk Software = "ramdisk" // a network-booted kernel that is not the agent
	RunningRescue  Software = "rescue"  // the agent's ramdisk, after finalize_rescue
)

// Snapshot is a copy of a machine's state at one moment.
type Snapshot struct {
	BootState
	Counts

	PoweredOn       bool
	InPOST          bool
	BootMode        BootMode // as the BMC shows it
	StagedBootMode  BootMode // empty unless it differs from the mode of the latest POST
	OverrideTarget  string   // the real one, whatever the BMC shows: None, Cd, Pxe, Hdd and so on
	OverrideEnabled string   // Disabled, Once or Continuous
	CD, USB         string   // the URLs of the inserted media
	OpenSessions    int

	Disks     []DiskContents
	Installed DiskContents // the first disk that holds an image; zero if none does
	Steps     []string     // each in-band step ever begun, such as "deploy.write_image"

	NodeConfigDrive any // instance_info.configdrive as the latest in-band step was shown it

	// StepNode and StepPorts are all that the latest in-band step was sent. They are not copies.
	StepNode  map[string]any
	StepPorts []any
	// LookupConfig is the config in the answer to the latest agent's first lookup.
	LookupConfig map[string]any

	NetworkData string // network_data.json of the latest boot other than from disk, if its ISO had one
	Health      Health
	Indicator   string // Off, Lit or Blinking

	BIOS, StagedBIOS         map[string]any // a value is a string, int64, bool or nil
	BIOSResetStaged          bool
	SecureBootEnabled        bool // as asked for
	SecureBootStaged         bool // SecureBootEnabled has changed since the latest POST
	SecureBootActive         bool // as of the latest POST
	SecureBootKeysDeleted    bool
	Firmware, StagedFirmware map[Component]string
	Tasks                    []Task // all ever accepted, even those that the BMC hides
	Volumes                  []Volume
	SoftwareRAID             []SoftwareRAID
	Subscriptions            []Subscription
	Updates                  []Update

	BMCAway     bool          // restarting
	ClockSkew   time.Duration // how far the BMC's clock is ahead
	ClockOffset string        // its DateTimeLocalOffset

	FirstBootDevice string // as imported on a Dell: Normal or VCD-DVD
	FirstBootOnce   bool
	DriveStates     []DriveState // parallel to MachineConfig.Drives
	ControllerMode  string       // RAID or EnhancedHBA
}

// BootState describes the current boot. It is cleared when the power goes off.
type BootState struct {
	Running         Software
	BootError       string // why the devices tried so far did not boot
	KernelLine      string
	KernelSHA256    string
	RamdiskSHA256   string
	LiveISOSHA256   string
	AgentURL        string // the callback URL, once the agent listens
	AgentError      string // why the agent's latest lookup or heartbeat failed
	InspectionError string // why the agent's inspection failed

	RescuePassword       string // as given to finalize_rescue
	RescuePasswordHashed bool
	LockedDown           bool // the agent has carried out system.lockdown
}

// Counts are totals over a machine's life.
type Counts struct {
	ImageWrites  int // write_image steps that began to write, whatever their end
	Erases       int // erase steps that ran
	Boots        int // power-ons and restarts
	Resets       int // power commands that the BMC accepted
	NMIs         int
	Heartbeats   int // those answered with 202
	BMCRequests  int // all that arrived, whatever the answer
	BMCWrites    int // those that asked for a change, other than logins and logouts
	Logins       int // Redfish sessions made
	FailedLogins int // wrong Redfish credentials, for a session or in Basic auth

	InspectionPosts int // attempts to post an inventory
	Inspections     int // those whose successful answer came before the power was cut
	BIOSChanges     int // accepted requests to stage settings
	BIOSResets      int // accepted requests for the factory's settings
	UpdateRequests  int // accepted SimpleUpdate requests and pushes, whatever their end
	BIOSUpdates     int // images downloaded and staged
	NICUpdates      int // likewise
	BMCUpdates      int // images downloaded and flashed
	Subscribes      int // subscriptions made
	VolumeCreations int // accepted requests, whatever their end
	VolumeDeletions int // likewise

	GracefulOffs     int // graceful shutdowns and restarts asked of a machine that was on, obeyed or not
	ForcedOffs       int // forced power-offs, restarts and power cycles of a machine that was on
	ForcedOffsOfOS   int // those that hit a system running from disk or a live ISO
	OverrideWrites   int // accepted Redfish writes of the target, Enabled or HttpBootUri
	BootModeWrites   int // accepted Redfish writes of the mode, changed or not
	SecureBootWrites int // accepted writes of SecureBootEnable, changed or not
	InsertRequests   int // inserts that reached a slot, accepted or refused
	ClockWrites      int // accepted writes of the BMC's time or offset
	ManagerResets    int // accepted Manager.Reset requests

	ImportRequests        int // Dell's configuration imports, accepted or refused
	Imports               int // those that took effect
	JobQueueDeletions     int // accepted DeleteJobQueue requests
	IDRACResets           int // accepted iDRACReset requests
	LCStatusQueries       int // answered GetRemoteServicesAPIStatus requests
	ForeignClears         int // accepted ClearForeignConfig requests
	DriveConversions      int // accepted ConvertToRAID requests
	ControllerConversions int // accepted changes of the controller's mode
}

// DiskContents is what has been written to a disk.
type DiskContents struct {
	Name        string
	ImageSHA256 string            // of the image as downloaded; empty if the disk is blank
	ConfigDrive map[string]string // contents by path, such as openstack/latest/user_data
	Bootloader  bool              // install_bootloader has run since the image was written
	Partitions  Partitions
	Container   ContainerInstall
	Ignition    any // the user data that install_coreos found in the config drive
}

// Snapshot copies the machine's state.
func (m *Machine) Snapshot() Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expireSessions()
	s := Snapshot{
		BootState:       m.boot,
		Counts:          m.counts,
		PoweredOn:       m.isOn(),
		InPOST:          m.inPOST(),
		BootMode:        m.shownBootMode(),
		OverrideTarget:  m.override.target,
		OverrideEnabled: m.override.enabled,
		CD:              m.mounted(opticalSlot),
		USB:             m.mounted(usbSlot),
		OpenSessions:    len(m.sessions),
		Disks:           slices.Clone(m.contents),
		Steps:           slices.Clone(m.steps),
	}
	if m.override.mode != m.modeAtPOST {
		s.StagedBootMode = m.override.mode
	}
	m.snapshotMaintenance(&s)
	for i := range s.Disks {
		s.Disks[i].ConfigDrive = maps.Clone(s.Disks[i].ConfigDrive)
	}
	if i := m.installedDisk(); i >= 0 {
		s.Installed = s.Disks[i]
	}
	return s
}

func (m *Machine) snapshotMaintenance(s *Snapshot) {
	s.LookupConfig = m.lookupConfig
	s.NodeConfigDrive, s.StepNode, s.StepPorts = m.nodeConfigDrive, m.stepNode, m.stepPorts
	s.NetworkData, s.Health, s.Indicator = m.networkData, m.health, m.indicator
	s.BIOS, s.StagedBIOS, s.BIOSResetStaged = m.bios.current(), maps.Clone(m.bios.staged), m.bios.resetStaged
	s.SecureBootEnabled, s.SecureBootActive = m.secureBoot.enabled, m.secureBoot.active
	s.SecureBootKeysDeleted = m.secureBoot.keysDeleted
	s.SecureBootStaged = m.secureBoot.enabled != m.secureBoot.settled
	s.Updates, s.BMCAway = slices.Clone(m.updates), m.restart.away > 0
	s.ClockSkew, s.ClockOffset = m.clock.skew, m.clock.at(time.Now()).Format(offsetLayout)
	s.FirstBootDevice, s.FirstBootOnce = m.dell.firstBoot.device, m.dell.firstBoot.once
	s.DriveStates, s.ControllerMode = slices.Clone(m.dell.drives), m.dell.controllerMode
	s.Firmware, s.StagedFirmware = map[Component]string{}, maps.Clone(m.stagedFirmware)
	for component := range componentPaths {
		s.Firmware[component] = m.firmwareVersion(component)
	}
	for _, t := range m.tasks {
		s.Tasks = append(s.Tasks, t.Task)
	}
	for _, volume := range m.volumes {
		volume.Drives = slices.Clone(volume.Drives)
		s.Volumes = append(s.Volumes, volume)
	}
	for _, subscription := range m.subscriptions {
		s.Subscriptions = append(s.Subscriptions, subscription.clone())
	}
	for _, array := range m.arrays {
		array.Members = slices.Clone(array.Members)
		s.SoftwareRAID = append(s.SoftwareRAID, array)
	}
}

// installedDisk returns the index of the first disk with an image, or -1.
func (m *Machine) installedDisk() int {
	return slices.IndexFunc(m.contents, func(disk DiskContents) bool { return disk.ImageSHA256 != "" })
}
