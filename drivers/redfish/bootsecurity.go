package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"unironic/drivers"
)

type secureBoot struct {
	SecureBootEnable flag
	Actions          struct {
		ResetKeys struct {
			Target string                   `json:"target"`
			Types  []drivers.SecureBootKeys `json:"ResetKeysType@Redfish.AllowableValues"`
		} `json:"#SecureBoot.ResetKeys"`
	}

	system *computerSystem
	source *answer
}

func (op *operation) secureBoot(ctx context.Context) (*secureBoot, error) {
	var secure secureBoot
	var err error
	if secure.system, err = op.system(ctx); err != nil {
		return nil, err
	}
	if secure.source, err = op.required(ctx, "secure boot", secure.system.SecureBoot, &secure); err != nil {
		return nil, err
	}
	if !secure.SecureBootEnable.known {
		return nil, fmt.Errorf("%w: %s shows no SecureBootEnable", drivers.ErrUnsupported, secure.source.path)
	}
	return &secure, nil
}

// SecureBoot reads whether secure boot is enabled.
func (m *Machine) SecureBoot(ctx context.Context) (bool, error) {
	return run(ctx, m, "read the secure boot state", func(op *operation) (bool, error) {
		secure, err := op.secureBoot(ctx)
		return err == nil && secure.SecureBootEnable.on, err
	})
}

// SetSecureBoot enables or disables secure boot from the next boot.
func (m *Machine) SetSecureBoot(ctx context.Context, on bool) error {
	return act(ctx, m, fmt.Sprintf("set secure boot to %t", on), func(op *operation) error {
		secure, err := op.secureBoot(ctx)
		switch {
		case !on && errors.Is(err, drivers.ErrUnsupported):
			return nil
		case err != nil || secure.SecureBootEnable.on == on:
			return err
		case on && bootModes[secure.system.Boot.text(fieldMode)] == drivers.BootModeBIOS:
			return fmt.Errorf("%w: secure boot needs the boot mode uefi", drivers.ErrInvalid)
		}
		_, err = op.patch(ctx, secure.source, map[string]any{"SecureBootEnable": on})
		return err
	})
}

// ResetSecureBootKeys runs the ResetKeys action.
func (m *Machine) ResetSecureBootKeys(ctx context.Context, how drivers.SecureBootKeys) error {
	return act(ctx, m, fmt.Sprintf("reset the secure boot keys (%s)", how), func(op *operation) error {
		secure, err := op.secureBoot(ctx)
		if err != nil {
			return err
		}
		reset := secure.Actions.ResetKeys
		if reset.Target == "" {
			return fmt.Errorf("%w: %s has no ResetKeys action", drivers.ErrUnsupported, secure.source.path)
		}
		if len(reset.Types) > 0 && !slices.Contains(reset.Types, how) {
			return fmt.Errorf("%w: the BMC offers only %v", drivers.ErrUnsupported, reset.Types)
		}
		_, err = op.post(ctx, reset.Target, map[string]any{"ResetKeysType": how})
		return err
	})
}

// BootMode reads the mode in effect, and not one that is pending in a settings object.
func (m *Machine) BootMode(ctx context.Context) (drivers.BootMode, error) {
	return run(ctx, m, "read the boot mode", func(op *operation) (drivers.BootMode, error) {
		system, err := op.system(ctx)
		if err != nil {
			return drivers.BootModeUnknown, err
		}
		return bootModes[system.Boot.text(fieldMode)], nil
	})
}

// SetBootMode writes the mode, repeating the override for a BMC that wants all fields.
func (m *Machine) SetBootMode(ctx context.Context, mode drivers.BootMode) error {
	return act(ctx, m, fmt.Sprintf("set the boot mode to %.20q", mode), func(op *operation) error {
		name, known := modeNames[mode]
		if !known {
			return fmt.Errorf("%w: the mode must be uefi or bios", drivers.ErrInvalid)
		}
		view, err := op.bootView(ctx)
		switch {
		case err != nil || view.value(fieldMode) == name:
			return err
		case !view.has(fieldMode):
			return fmt.Errorf("%w: the BMC shows no boot mode", drivers.ErrUnsupported)
		}
		if err := view.checkMode(name); err != nil {
			return err
		}
		maker, err := op.maker(ctx, view.system)
		if err != nil {
			return err
		}
		payloads := []bootFields{{fieldMode: name}, {
			fieldMode: name, fieldTarget: cmp.Or(view.value(fieldTarget), targetNone),
			fieldEnabled: cmp.Or(view.value(fieldEnabled), overrideOff),
		}}
		if maker.wantsAllBootFields() {
			slices.Reverse(payloads)
		}
		w := &bootWrite{operation: op, view: view}
		var first error
		for _, w.onSystem = range []bool{false, true} {
			for _, fields := range payloads {
				err := w.patchMode(ctx, fields)
				if !rejected(err) {
					return err
				}
				first = cmp.Or(first, err)
			}
			if view.settings.Boot == nil {
				break
			}
		}
		if view.value(fieldMode) == "" { // HPE Gen9 has the field, and neither shows nor takes a value.
			return refused(first).as(drivers.ErrUnsupported)
		}
		return first
	})
}

// patchMode does not read back: the mode may show only after a reboot.
func (w *bootWrite) patchMode(ctx context.Context, fields bootFields) error {
	_, err := w.patch(ctx, w.resourceFor(fieldMode).source, map[string]any{"Boot": fields})
	return err
}

func (m maker) wantsAllBootFields() bool {
	return m.is("supermicro", "ami", "megatrends", "asrock", "asrockrack")
}
