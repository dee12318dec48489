package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"unironic/drivers"
)

// bootShape says which unchanged fields a PATCH repeats. No one shape suits all BMCs.
type bootShape int

const (
	changesOnly bootShape = iota // some refuse an unchanged Enabled
	withEnabled                  // Supermicro falls back to Once without it
	withMode                     // AMI and ASRock Rack want all three
)

// errOtherMode means that the boot mode must be written first, by itself, so that a refusal is blamed on the right
// change.
var errOtherMode = errors.New("the boot mode has to change first")

// bootWrite is one change of the override. It tries other forms only after a refusal.
type bootWrite struct {
	*operation
	view   *bootView
	want   drivers.BootOverride
	shapes []bootShape
	// target and mode are in the BMC's words; mode is the one to end up with, if any is known.
	target, mode string
	// onSystem means to write to the system, because the settings object has refused the write.
	onSystem bool
	// enabled and task are those of the write that was accepted.
	enabled, task string
	// unread means that the BMC accepted a write and could not be read back, which is usual with iDRAC for a while.
	unread bool
}

// SetBootOverride writes the override and returns what the BMC shows then; BootNone clears it. Where a
// change of mode takes a reboot, the result still shows the old mode.
func (m *Machine) SetBootOverride(ctx context.Context, want drivers.BootOverride) (drivers.BootOverride, error) {
	shown, err := m.setBootOverride(ctx, want, false)
	if !errors.Is(err, errOtherMode) {
		return shown, err
	}
	if err := m.SetBootMode(ctx, want.Mode); err != nil {
		return drivers.BootOverride{}, err
	}
	return m.setBootOverride(ctx, want, true)
}

func (m *Machine) setBootOverride(
	ctx context.Context, want drivers.BootOverride, modeSent bool,
) (drivers.BootOverride, error) {
	doing := fmt.Sprintf("set the boot device to %s", cmp.Or(want.Device, "none"))
	return run(ctx, m, doing, func(op *operation) (drivers.BootOverride, error) {
		op.hide(want.URL)
		w, err := op.newBootWrite(ctx, want)
		if err != nil {
			return drivers.BootOverride{}, err
		}
		if now := w.view.value(fieldMode); now != "" && now != w.mode && !modeSent {
			return drivers.BootOverride{}, errOtherMode
		}
		idrac, err := w.importingIDRAC(ctx)
		switch {
		case err != nil:
			return drivers.BootOverride{}, err
		case idrac != nil:
			return op.importBootDevice(ctx, idrac, want)
		}
		return w.write(ctx)
	})
}

func (op *operation) newBootWrite(ctx context.Context, want drivers.BootOverride) (*bootWrite, error) {
	view, err := op.bootView(ctx)
	if err != nil {
		return nil, err
	}
	maker, err := op.maker(ctx, view.system)
	if err != nil {
		return nil, err
	}
	w := &bootWrite{
		operation: op, view: view, want: want, mode: cmp.Or(modeNames[want.Mode], view.value(fieldMode)),
		shapes: []bootShape{changesOnly, withEnabled, withMode},
	}
	if maker.wantsAllBootFields() {
		w.shapes = []bootShape{withMode, withEnabled, changesOnly}
		if view.value(fieldMode) == "" {
			w.shapes = []bootShape{withEnabled, withMode, changesOnly}
		}
	}
	return w, nil
}

// CheckBoot refuses a boot that the BMC says it cannot do. It writes nothing.
func (m *Machine) CheckBoot(ctx context.Context, want drivers.BootOverride) error {
	return act(ctx, m, fmt.Sprintf("check that the machine can boot from %s", want.Device), func(op *operation) error {
		w, err := op.newBootWrite(ctx, want)
		if err != nil {
			return err
		}
		if want.Mode != drivers.BootModeUnknown && w.view.system.Boot.text(fieldMode) != w.mode {
			if err := w.view.checkMode(w.mode); err != nil {
				return err
			}
		}
		if unlisted := w.chooseTarget(); unlisted != nil {
			if idrac, err := w.importingIDRAC(ctx); idrac == nil {
				return cmp.Or(err, unlisted)
			}
		}
		if want.Device != drivers.BootCD {
			return nil
		}
		return op.requireCDSlot(ctx, w.view.system)
	})
}

// ClearBootOverride removes the override that we set, if the BMC still shows it. With hidden, it does so whatever the
// BMC shows.
func (m *Machine) ClearBootOverride(
	ctx context.Context, ours drivers.BootOverride, hidden bool,
) (drivers.BootOverride, error) {
	return run(ctx, m, "clear the boot override", func(op *operation) (drivers.BootOverride, error) {
		w, err := op.newBootWrite(ctx, drivers.BootOverride{Device: ours.Device})
		if err != nil {
			return drivers.BootOverride{}, err
		}
		idrac, err := w.importingIDRAC(ctx)
		w.want = drivers.BootOverride{}
		switch before := w.view.override(); {
		case err != nil:
			return drivers.BootOverride{}, err
		case idrac != nil:
			// An iDRAC does not show whether a boot has used up a one-time import, so always undo it.
			return op.importBootDevice(ctx, idrac, w.want)
		case before.Device != ours.Device && !hidden:
			return before, nil
		}
		if w.view.allows(fieldTarget, targetNone) {
			after, err := w.write(ctx)
			if refused(err) == nil &&
				(err != nil || after.Device == drivers.BootNone || after.Device == drivers.BootDisk) {
				return after, err
			}
		}
		// sushy-tools ignores Disabled, and answers the target None with a server error.
		w.want.Device, w.onSystem = drivers.BootDisk, false
		return w.write(ctx)
	})
}

func (w *bootWrite) chooseTarget() error {
	if !w.view.bootable() {
		return fmt.Errorf("%w: %s has no boot settings; check driver_info %s",
			drivers.ErrUnsupported, w.view.system.source.path, keySystemID)
	}
	var allowed bool
	if w.target, allowed = w.view.target(w.want.Device); !allowed {
		return fmt.Errorf("%w: the BMC's boot targets are %v", drivers.ErrUnsupported, w.view.allowed(fieldTarget))
	}
	return nil
}

func (w *bootWrite) write(ctx context.Context) (drivers.BootOverride, error) {
	if err := w.chooseTarget(); err != nil {
		return drivers.BootOverride{}, err
	}
	return w.writeTarget(ctx)
}

func (w *bootWrite) writeTarget(ctx context.Context) (drivers.BootOverride, error) {
	modeBefore := w.view.value(fieldMode)
	err := w.tryDurations(ctx)
	if rejected(err) && w.view.settings.Boot != nil {
		w.onSystem = true
		if again := w.tryDurations(ctx); !rejected(again) {
			err = again
		}
	}
	now := w.view.value(fieldMode)
	if err == nil && modeBefore != "" && now != "" && now != modeBefore && now != w.mode {
		err = w.restoreMode(ctx)
	}
	if err != nil {
		return drivers.BootOverride{}, err
	}
	shown := w.view.override()
	if w.unread {
		shown = drivers.BootOverride{
			Device: w.want.Device, Persistent: w.enabled == overrideContinuous, URL: w.want.URL,
		}
	}
	if shown.Device != w.want.Device {
		shown.Task = w.task
	}
	return shown, nil
}

// tryDurations settles for Once where Continuous is refused (Lenovo), or is dropped while the target is kept.
func (w *bootWrite) tryDurations(ctx context.Context) error {
	if w.want.Device == drivers.BootNone {
		return w.tryShapes(ctx, overrideOff)
	}
	if w.want.Persistent && w.view.allows(fieldEnabled, overrideContinuous) {
		shownBefore := w.showsTarget()
		err := w.tryShapes(ctx, overrideContinuous)
		dropped := err == nil && !shownBefore && w.showsTarget() && w.view.value(fieldEnabled) == overrideOff
		if !rejected(err) && !dropped {
			return err
		}
	}
	return w.tryShapes(ctx, overrideOnce)
}

func (w *bootWrite) showsTarget() bool { return !w.unread && w.view.value(fieldTarget) == w.target }

// tryShapes sends each different payload until one is accepted, and else returns the first refusal.
func (w *bootWrite) tryShapes(ctx context.Context, enabled string) error {
	var tried []bootFields
	var first error
	for _, shape := range w.shapes {
		fields := w.payload(shape, enabled)
		if slices.ContainsFunc(tried, func(old bootFields) bool { return maps.Equal(old, fields) }) {
			continue
		}
		tried = append(tried, fields)
		err := w.send(ctx, fields)
		if err == nil && !fields.has(fieldEnabled) && w.showsTarget() && w.view.value(fieldEnabled) != enabled {
			// Leaving Enabled out has reset it. Supermicro's BMCs do that, even when sold under another name.
			err = w.send(ctx, w.payload(withEnabled, enabled))
		}
		if err == nil {
			w.enabled = enabled
		}
		if !rejected(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (w *bootWrite) payload(shape bootShape, enabled string) bootFields {
	fields := bootFields{fieldTarget: w.target}
	if shape >= withEnabled || w.resourceFor(fieldEnabled).Boot.text(fieldEnabled) != enabled {
		fields[fieldEnabled] = enabled
	}
	if shape == withMode && w.view.has(fieldMode) {
		// If the mode is unknown, send one only if the BMC allows just one.
		if allowed := w.view.allowed(fieldMode); w.mode != "" {
			fields[fieldMode] = w.mode
		} else if len(allowed) == 1 {
			fields[fieldMode] = allowed[0]
		}
	}
	if w.want.Device == drivers.BootUEFIHTTP {
		if w.want.URL != "" {
			fields[fieldURL] = w.want.URL
		} else if w.view.value(fieldURL) != "" {
			fields[fieldURL] = nil
		}
	}
	return fields
}

// resourceFor returns the resource on which a field is written. Nokia and iDRAC10 accept it only on the settings
// object.
func (w *bootWrite) resourceFor(field string) *computerSystem {
	if !w.onSystem && w.view.settings.Boot.has(field) {
		return &w.view.settings
	}
	return w.view.system
}

// send patches each field on its resource, and reads the view again.
func (w *bootWrite) send(ctx context.Context, fields bootFields) error {
	for _, settings := range []bool{true, false} {
		var resource *computerSystem
		part := bootFields{}
		for field, value := range fields {
			if h := w.resourceFor(field); (h != w.view.system) == settings {
				resource, part[field] = h, value
			}
		}
		if resource == nil {
			continue
		}
		got, err := w.patch(ctx, resource.source, map[string]any{"Boot": part})
		if err != nil {
			return err
		}
		w.task = receipt(got, false).Task
		view, err := w.bootView(ctx)
		if w.unread = err != nil; !w.unread {
			w.view = view
		}
	}
	return nil
}

// restoreMode sets the mode by itself, because on some BMCs setting the device flips it.
func (w *bootWrite) restoreMode(ctx context.Context) error {
	shownBefore := w.showsTarget()
	err := w.send(ctx, bootFields{fieldMode: w.mode})
	if err == nil && !w.unread && shownBefore && !w.showsTarget() {
		err = w.send(ctx, w.payload(withMode, w.enabled))
	}
	if err != nil {
		return fmt.Errorf("that changed the boot mode, and setting it back to %s failed: %w", w.mode, err)
	}
	return nil
}
