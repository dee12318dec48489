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

// Health is a BMC's verdict on its machine, in Ironic's words.
type Health string

// Health is empty where the BMC gives none.
const (
	HealthOK       Health = "OK"
	HealthWarning  Health = "Warning"
	HealthCritical Health = "Critical"
)

// HealthReader is a Power that learns the health from the same request.
type HealthReader interface {
	PowerAndHealth(ctx context.Context) (PowerState, Health, error)
}

// IndicatorState is the state of a light, in Ironic's words.
type IndicatorState string

// IndicatorUnknown cannot be set.
const (
	IndicatorUnknown  IndicatorState = "unknown"
	IndicatorOn       IndicatorState = "on"
	IndicatorOff      IndicatorState = "off"
	IndicatorBlinking IndicatorState = "blinking"
)

// Indicator is one light. Ironic's API calls it ID@Component.
type Indicator struct {
	// Component is "system", "chassis" or "disk".
	Component string
	ID        string
	State     IndicatorState
	// States are those that can be set.
	States []IndicatorState
}

// Indicators reads and switches the lights that help to find a machine.
type Indicators interface {
	// Indicators lists the lights of one kind of component, or of all for "".
	Indicators(ctx context.Context, component string) ([]Indicator, error)
	// Indicator and SetIndicator fail with ErrNotFound for a light that does not exist.
	Indicator(ctx context.Context, component, id string) (Indicator, error)
	SetIndicator(ctx context.Context, component, id string, state IndicatorState) error
}
