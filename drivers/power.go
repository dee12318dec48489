package drivers

import (
	"context"
	"slices"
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

// Health is a BMC's verdict on its machine, in Ironic's words.
type Health string

// Health is empty where the BMC gives none.
const (
	HealthOK       Health = "OK"
	HealthWarning  Health = "Warning"
	HealthCritical Health = "Critical"
)

// Rank rises with the gravity. It is zero for OK, and for no verdict.
func (h Health) Rank() int {
	return max(0, slices.Index([]Health{HealthOK, HealthWarning, HealthCritical}, h))
}

// HealthReport is what a BMC says of its machine's condition.
type HealthReport struct {
	// System is the verdict on the system itself, which is Ironic's health.
	System Health
	// Overall is the worse of that and the verdict on the system's parts.
	Overall Health
	// Evidence is what the BMC shows, such as "HealthRollup is Critical", if Overall is worse than OK.
	Evidence string
	// Progress is the boot progress, if the same answer has it.
	Progress BootProgress
}

// HealthReader is a Power that learns the health from the same request.
type HealthReader interface {
	PowerAndHealth(ctx context.Context) (PowerState, HealthReport, error)
}
