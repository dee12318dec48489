package drivers

import (
	"context"
)

// PowerState is what a BMC reported, in Ironic's words.
type PowerState string

// A machine that is still powering off counts as on, and one still powering on as off.
const (
	PowerUnknown PowerState = ""
	PowerOn      PowerState = "power on"
	PowerOff     PowerState = "power off"
)

// PowerAction is one request to a BMC. A reboot is two of them, off and on.
type PowerAction string

// The restarts serve only machines that must never be switched off.
const (
	SwitchOn    PowerAction = "on"
	SwitchOff   PowerAction = "off"
	ShutDown    PowerAction = "soft off"
	Restart     PowerAction = "restart"
	SoftRestart PowerAction = "soft restart"
	InjectNMI   PowerAction = "nmi"
)

// Power reads and switches a machine's power.
type Power interface {
	PowerState(ctx context.Context) (PowerState, error)
	// SetPower returns once the BMC has accepted the request; the state may follow minutes later.
	// Asking for the state the machine is in succeeds.
	SetPower(ctx context.Context, action PowerAction) error
}

// BootDevice is a boot source, in Ironic's words.
type BootDevice string

// The boot devices that some driver can select.
const (
	BootNone     BootDevice = ""
	BootPXE      BootDevice = "pxe"
	BootDisk     BootDevice = "disk"
	BootCD       BootDevice = "cdrom"
	BootSetup    BootDevice = "bios"
	BootSafe     BootDevice = "safe"
	BootUEFIHTTP BootDevice = "uefihttp"
)

// BootMode is the kind of firmware a machine boots with.
type BootMode string

// BootModeUnknown is also how a caller says "leave the mode alone".
const (
	BootModeUnknown BootMode = ""
	BootModeUEFI    BootMode = "uefi"
	BootModeBIOS    BootMode = "bios"
)

// BootOverride says what a machine boots next.
type BootOverride struct {
	Device     BootDevice `json:"device"`
	Persistent bool       `json:"persistent"`
	Mode       BootMode   `json:"mode,omitempty"`
	// URL is what BootUEFIHTTP loads; when empty, DHCP decides.
	URL string `json:"url,omitempty"`
	// Task is set in the result of a write that takes effect only when the BMC has finished that task.
	Task string `json:"task,omitempty"`
}

// Identity tells one machine from another, as far as its BMC knows.
type Identity struct {
	// Machine is the BMC's address and the system's path in one canonical spelling, so that two
	// nodes on one machine have the same.
	Machine    string
	UUID       string
	Serial     string
	Vendor     string
	Model      string
	BootMode   BootMode
	SecureBoot *bool
}

// Management identifies a machine and chooses what it boots.
type Management interface {
	Identify(ctx context.Context) (Identity, error)
	BootDevices(ctx context.Context) ([]BootDevice, error)
	BootOverride(ctx context.Context) (BootOverride, error)
	// SetBootOverride writes the override once, and returns what the BMC shows then, or what it accepted
	// if it cannot be read. That is a one-time override where the BMC has no persistent one. Some BMCs
	// show an override late or never and obey it all the same, so a difference is no error.
	SetBootOverride(ctx context.Context, want BootOverride) (BootOverride, error)
}

// BootChecker tells beforehand whether a boot is possible.
type BootChecker interface {
	// CheckBoot fails with ErrUnsupported if the BMC lacks the device, the mode or a virtual drive.
	CheckBoot(ctx context.Context, want BootOverride) error
}

// OverrideClearer is a Management that can take an override back.
type OverrideClearer interface {
	// ClearBootOverride leaves no override, or one for the disk, in place of ours. It writes nothing if
	// the BMC shows that ours is gone, unless the BMC has hidden it before.
	ClearBootOverride(ctx context.Context, ours BootOverride, hidden bool) (BootOverride, error)
}

// MediaKind is a type of virtual drive, in Ironic's words.
type MediaKind string

// MediaDisk is a USB stick.
const (
	MediaCD     MediaKind = "cdrom"
	MediaDisk   MediaKind = "disk"
	MediaFloppy MediaKind = "floppy"
)

// Slot is one virtual drive.
type Slot struct {
	ID    string
	Kinds []MediaKind
	// MediaTypes are the BMC's own names for Kinds.
	MediaTypes []string
	Inserted   bool
	Image      string
}

// Insertion is an image that a BMC has accepted.
type Insertion struct {
	// Shown means that a slot has it already. If not, the BMC may have named the Task that mounts it.
	Shown bool
	Task  string
}

// VirtualMedia attaches images to a machine. Errors never repeat an image's URL, which is a secret.
type VirtualMedia interface {
	Slots(ctx context.Context) ([]Slot, error)
	// SlotsOf lists the slots that take a kind, or all for "".
	SlotsOf(ctx context.Context, kind MediaKind) ([]Slot, error)
	// InsertMedia has a free slot of that kind take the image. It fails with ErrBusy while an eject is
	// still under way, and with ErrUnsupported if there is no such slot. It is not safe to repeat: after
	// ErrUnreachable, or an insertion that does not show yet, ask HasMedia.
	InsertMedia(ctx context.Context, kind MediaKind, url string) (Insertion, error)
	HasMedia(ctx context.Context, kind MediaKind, url string) (bool, error)
	// EjectMedia asks every filled slot of that kind to empty; the BMC may finish later.
	EjectMedia(ctx context.Context, kind MediaKind) error
}
