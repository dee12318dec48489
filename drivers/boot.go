package drivers

import (
	"context"
)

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
	// Manufacturer is the machine's maker. Vendor is the BMC's, where that is known.
	Manufacturer string
	// MemoryMB and Threads are zero unless the BMC tells them without a further request.
	MemoryMB, Threads int64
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

// SavedOverride is a boot override as the BMC has it, also one that BootOverride has no words for. Two are equal if the
// machine would boot the same way.
type SavedOverride struct {
	// Target names the device for a person. It is empty if there is no override.
	Target     string
	Persistent bool
	// Data is the protocol's own.
	Data string
}

// OverrideSaver is a Management that can put an override back exactly.
type OverrideSaver interface {
	SaveBootOverride(ctx context.Context) (SavedOverride, error)
	// RestoreBootOverride writes once, and the BMC may show it late. An OverrideClearer takes only one with a Target.
	RestoreBootOverride(ctx context.Context, saved SavedOverride) error
}
