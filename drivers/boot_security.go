package drivers

import "context"

// SecureBootKeys is a way to reset the secure boot key databases, in Redfish's words.
type SecureBootKeys string

// Ironic's reset_secure_boot_keys_to_default and clear_secure_boot_keys.
const (
	KeysToDefault SecureBootKeys = "ResetAllKeysToDefault"
	DeleteAllKeys SecureBootKeys = "DeleteAllKeys"
)

// BootSecurity reads and changes how a machine boots. The setters return once the BMC has accepted;
// many BMCs show the change only after a reboot. All are safe to repeat.
type BootSecurity interface {
	// SecureBoot fails with ErrUnsupported if the machine has none, and may fail with
	// ErrUnreachable while a change is pending.
	SecureBoot(ctx context.Context) (bool, error)
	// SetSecureBoot does nothing if the state is right, which includes off on a machine without
	// secure boot. It refuses to turn it on in legacy boot mode.
	SetSecureBoot(ctx context.Context, on bool) error
	ResetSecureBootKeys(ctx context.Context, how SecureBootKeys) error
	// BootMode is BootModeUnknown for a BMC that shows none.
	BootMode(ctx context.Context) (BootMode, error)
	// SetBootMode leaves the boot device alone. It fails with ErrUnsupported if the BMC has no such mode.
	SetBootMode(ctx context.Context, mode BootMode) error
}
