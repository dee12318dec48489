package ipmi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

// Boot options are written as raw bytes, so that UEFI and persistence can be set together.
const (
	paramProgress         = 0
	paramValidBitClearing = 3
	paramAcknowledge      = 4
	paramBootFlags        = 5

	setComplete   = 0
	setInProgress = 1
	commitWrite   = 2

	keepAfterTimeout = 0x08
	unseenByBIOS     = 0x01

	flagValid      = 0x80
	flagPersistent = 0x40
	flagUEFI       = 0x20

	selectorMask = 0x3c
	// Supermicro's UEFI firmware boots from disk with the selector that the specification calls primary remote media.
	selectorSupermicroDisk = 0x24
)

var selectors = map[drivers.BootDevice]byte{
	drivers.BootNone:  0x00,
	drivers.BootPXE:   0x04,
	drivers.BootDisk:  0x08,
	drivers.BootSafe:  0x0c,
	drivers.BootCD:    0x14,
	drivers.BootSetup: 0x18,
}

// bootFlags is the first two bytes of the boot flags parameter. Only a saved override has the rest.
type bootFlags struct {
	flags, selector byte
	rest            [3]byte
}

func (b bootFlags) override() drivers.BootOverride {
	var override drivers.BootOverride
	for device, selector := range selectors {
		if b.selector == selector || (b.selector == selectorSupermicroDisk && device == drivers.BootDisk) {
			override.Device = device
		}
	}
	override.Persistent = override.Device != drivers.BootNone && b.flags&flagPersistent != 0
	if b.flags&flagUEFI != 0 {
		override.Mode = drivers.BootModeUEFI
	} else if b.flags&flagValid != 0 {
		override.Mode = drivers.BootModeBIOS
	}
	return override
}

func (s *session) bootFlags(ctx context.Context) (bootFlags, error) {
	answer, err := s.ask(ctx, types.CommandGetSystemBootOptions, 4, paramBootFlags, 0, 0)
	if err != nil {
		return bootFlags{}, err
	}
	return bootFlags{flags: answer[2], selector: answer[3] & selectorMask}, nil
}

// BootDevices lists what IPMI can select; a BMC cannot be asked.
func (m *Machine) BootDevices(context.Context) ([]drivers.BootDevice, error) {
	return []drivers.BootDevice{drivers.BootPXE, drivers.BootDisk, drivers.BootCD, drivers.BootSetup,
		drivers.BootSafe}, nil
}

// BootOverride reads the boot flags. Like Ironic it names the device whether or not the flags are
// marked valid, because some BMCs never mark them: a one-time device may have been used up.
func (m *Machine) BootOverride(ctx context.Context) (drivers.BootOverride, error) {
	return run(ctx, m, "read the boot device", func(s *session) (drivers.BootOverride, error) {
		flags, err := s.bootFlags(ctx)
		return flags.override(), err
	})
}

// SetBootOverride writes the boot flags once, and returns what the BMC then shows. If that cannot be read, it returns
// want without its mode. If want has no mode, the BMC's current mode is kept.
func (m *Machine) SetBootOverride(ctx context.Context, want drivers.BootOverride) (drivers.BootOverride, error) {
	doing := fmt.Sprintf("set the boot device to %s", cmp.Or(want.Device, "none"))
	if _, known := selectors[want.Device]; !known {
		return drivers.BootOverride{}, fmt.Errorf("%s at BMC %s: %w: IPMI has no such device", doing,
			m.config.MachineIdentity(), drivers.ErrUnsupported)
	}
	want.Persistent = want.Persistent && !m.config.neverPersist
	return run(ctx, m, doing, func(s *session) (drivers.BootOverride, error) {
		flags, err := s.flagsFor(ctx, want)
		if err != nil {
			return drivers.BootOverride{}, err
		}
		if err := s.writeBootFlags(ctx, flags); err != nil {
			return drivers.BootOverride{}, err
		}
		if shown, err := s.bootFlags(ctx); err == nil {
			return shown.override(), nil
		}
		return drivers.BootOverride{Device: want.Device, Persistent: want.Persistent}, nil
	})
}

// writeBootFlags sends what Ironic sends: only the flags for UEFI, and the whole sequence of "ipmitool chassis bootdev"
// for BIOS. The other parameters are optional; OpenBMC, for one, lacks the timer.
func (s *session) writeBootFlags(ctx context.Context, flags bootFlags) error {
	option := func(data ...byte) error {
		_, err := s.ask(ctx, types.CommandSetSystemBootOptions, 0, data...)
		return err
	}
	if s.config.stopBootTimer {
		if err := option(paramValidBitClearing, keepAfterTimeout); err != nil && !declined(err) {
			return err
		}
	}
	var locked bool
	if flags.flags&flagUEFI == 0 {
		err := option(paramProgress, setInProgress)
		if err != nil && !declined(err) {
			return err
		}
		// A change may still be open from a call that was cut short.
		if locked = err == nil || completionCode(err) == codeInProgress; locked {
			defer func() { _ = option(paramProgress, setComplete) }()
		}
		if err := option(paramAcknowledge, unseenByBIOS, unseenByBIOS); err != nil && !declined(err) {
			return err
		}
	}
	_, err := s.write(ctx, types.CommandSetSystemBootOptions, paramBootFlags, flags.flags, flags.selector,
		flags.rest[0], flags.rest[1], flags.rest[2])
	if err == nil && locked {
		_ = option(paramProgress, commitWrite) // Only a BMC that can roll back supports a commit.
	}
	return err
}

func (s *session) flagsFor(ctx context.Context, want drivers.BootOverride) (bootFlags, error) {
	if want.Mode == drivers.BootModeUnknown {
		current, err := s.bootFlags(ctx)
		if err != nil && !declined(err) {
			return bootFlags{}, err
		}
		want.Mode = current.override().Mode
	}
	flags := bootFlags{flags: flagValid, selector: selectors[want.Device]}
	if want.Persistent {
		flags.flags |= flagPersistent
	}
	if want.Mode != drivers.BootModeUEFI {
		return flags, nil
	}
	flags.flags |= flagUEFI
	if want.Device == drivers.BootDisk {
		vendor, err := s.vendor(ctx)
		if err != nil {
			return bootFlags{}, err
		}
		if vendor == supermicro {
			flags.selector = selectorSupermicroDisk
		}
	}
	return flags, nil
}
