package drivers

import "context"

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
}

// Identity tells one machine from another, as far as its BMC knows.
type Identity struct {
	// System is the BMC's address and the system's path in one canonical spelling, so that two
	// nodes on one machine have the same.
	System     string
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
	// SetBootOverride writes the override, reads it back and returns what now holds. That is a
	// one-time override where the BMC has no persistent one. An override that the BMC accepts and
	// then does not show is an error that says so.
	SetBootOverride(ctx context.Context, want BootOverride) (BootOverride, error)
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

// VirtualMedia attaches images to a machine. Errors never repeat an image's URL, which is a secret.
type VirtualMedia interface {
	Slots(ctx context.Context) ([]Slot, error)
	// InsertMedia fills a free slot of that kind and reads it back. It fails with ErrBusy while an
	// eject is still under way, and with ErrUnsupported if there is no such slot.
	InsertMedia(ctx context.Context, kind MediaKind, url string) error
	// EjectMedia asks every filled slot of that kind to empty; the BMC may finish later.
	EjectMedia(ctx context.Context, kind MediaKind) error
}
