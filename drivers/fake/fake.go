// Package fake is the machine behind Ironic's fake interfaces. It talks to nothing, and answers as
// they do.
package fake

import (
	"context"
	"fmt"

	"unironic/drivers"
)

// Machine has whatever power state it was last given, and boots only from the network.
type Machine struct {
	Power drivers.PowerState
}

// PowerState implements drivers.Power.
func (m *Machine) PowerState(context.Context) (drivers.PowerState, error) { return m.Power, nil }

// SetPower implements drivers.Power.
func (m *Machine) SetPower(_ context.Context, action drivers.PowerAction) error {
	switch action {
	case drivers.SwitchOff, drivers.ShutDown:
		m.Power = drivers.PowerOff
	case drivers.SwitchOn, drivers.Restart, drivers.SoftRestart:
		m.Power = drivers.PowerOn
	default:
		return fmt.Errorf("%s on a fake machine: %w", action, drivers.ErrUnsupported)
	}
	return nil
}

// Identify implements drivers.Management. There is no machine to tell from another.
func (*Machine) Identify(context.Context) (drivers.Identity, error) { return drivers.Identity{}, nil }

// BootDevices implements drivers.Management.
func (*Machine) BootDevices(context.Context) ([]drivers.BootDevice, error) {
	return []drivers.BootDevice{drivers.BootPXE}, nil
}

// BootOverride implements drivers.Management.
func (*Machine) BootOverride(context.Context) (drivers.BootOverride, error) {
	return drivers.BootOverride{Device: drivers.BootPXE}, nil
}

// SetBootOverride implements drivers.Management.
func (*Machine) SetBootOverride(_ context.Context, want drivers.BootOverride) (drivers.BootOverride, error) {
	if want.Device != drivers.BootPXE {
		return drivers.BootOverride{}, fmt.Errorf("boot device %s on a fake machine: %w", want.Device,
			drivers.ErrUnsupported)
	}
	return want, nil
}

// Unmanaged is Ironic's noop management: a machine that is set by hand to try the network first
// and then its disk.
type Unmanaged struct{}

// Identify implements drivers.Management.
func (Unmanaged) Identify(context.Context) (drivers.Identity, error) { return drivers.Identity{}, nil }

// BootDevices implements drivers.Management.
func (Unmanaged) BootDevices(context.Context) ([]drivers.BootDevice, error) {
	return []drivers.BootDevice{drivers.BootPXE, drivers.BootDisk}, nil
}

// BootOverride implements drivers.Management.
func (Unmanaged) BootOverride(context.Context) (drivers.BootOverride, error) {
	return drivers.BootOverride{Device: drivers.BootPXE, Persistent: true}, nil
}

// SetBootOverride implements drivers.Management.
func (Unmanaged) SetBootOverride(_ context.Context, want drivers.BootOverride) (drivers.BootOverride, error) {
	if want.Device != drivers.BootPXE && want.Device != drivers.BootDisk {
		return drivers.BootOverride{}, fmt.Errorf("boot device %s with noop management: %w", want.Device,
			drivers.ErrUnsupported)
	}
	return want, nil
}
