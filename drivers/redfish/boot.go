package redfish

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"unironic/drivers"
)

// bootShape says which unchanged fields a PATCH repeats. No one shape suits all BMCs.
type bootShape int

const (
	changesOnly bootShape = iota // some refuse an unchanged Enabled
	withEnabled                  // Supermicro falls back to Once without it
	withMode                     // AMI and ASRock Rack want all three
)

// bootReceipt notes a write that the BMC accepted and was then too busy to show, as iDRAC is for a
// while after each one. Writing again on every attempt would keep it busy for ever.
type bootReceipt struct {
	want          drivers.BootOverride
	sent, hadMode bool
}

// bootWrite is one SetBootOverride as it goes through its attempts.
type bootWrite struct {
	*call
	view *bootView
	want drivers.BootOverride
	// target and mode are in the BMC's words; mode is the one to end up with, if any is known.
	target, mode string
	// onSystem ignores the settings object, after that has refused.
	onSystem bool
	// deferred means that the BMC has answered 202, so a change may show later.
	deferred bool
}

// SetBootOverride writes the override and returns what holds then; BootNone clears it. Where a
// change of mode takes a reboot, the result still shows the old mode.
func (m *Machine) SetBootOverride(ctx context.Context, want drivers.BootOverride) (drivers.BootOverride, error) {
	doing := fmt.Sprintf("set the boot device to %s", cmp.Or(want.Device, "none"))
	return run(ctx, m, doing, func(c *call) (drivers.BootOverride, error) {
		c.hide(want.URL)
		view, err := c.bootView(ctx)
		if err != nil {
			return drivers.BootOverride{}, err
		}
		w := &bootWrite{call: c, view: view, want: want, mode: cmp.Or(modeNames[want.Mode], view.value(fieldMode))}
		if c.unreadBoot.want != want {
			c.unreadBoot = bootReceipt{want: want}
		}
		if err = w.write(ctx); !drivers.Passing(err) {
			c.unreadBoot = bootReceipt{}
		}
		if err != nil {
			return drivers.BootOverride{}, err
		}
		return w.view.override(), nil
	})
}

func (w *bootWrite) write(ctx context.Context) error {
	maker, err := w.maker(ctx, w.view.system)
	if err != nil {
		return err
	}
	if err := w.check(ctx, maker); err != nil {
		return err
	}
	modeBefore := w.view.value(fieldMode)
	shapes := []bootShape{changesOnly, withEnabled, withMode}
	if maker.wantsAllBootFields() {
		shapes = []bootShape{withMode, withEnabled, changesOnly}
		if modeBefore == "" {
			shapes = []bootShape{withEnabled, withMode, changesOnly}
		}
	}

	err = w.tryDurations(ctx, shapes)
	if rejected(err) && w.view.settings.Boot != nil {
		w.onSystem = true
		if w.tryDurations(ctx, shapes) == nil {
			err = nil
		}
	}
	if err != nil || modeBefore == "" || w.view.value(fieldMode) == w.mode || (w.unreadBoot.hadMode && w.view.value(fieldMode) == modeBefore) {
		return err
	}
	return w.restoreMode(ctx, modeBefore, shapes)
}

// check refuses what the BMC says it cannot do.
func (w *bootWrite) check(ctx context.Context, maker maker) error {
	if !w.view.bootable() {
		return fmt.Errorf("%w: %s has no boot settings; check driver_info %s", drivers.ErrUnsupported, w.view.system.source.path, keySystemID)
	}
	var allowed bool
	if w.target, allowed = w.view.target(w.want.Device); !allowed {
		return fmt.Errorf("%w: the BMC's boot targets are %v", drivers.ErrUnsupported, w.view.allowed(fieldTarget))
	}
	if w.want.Mode != drivers.BootModeUnknown && w.mode != w.view.value(fieldMode) && !w.view.allows(fieldMode, w.mode) {
		return fmt.Errorf("%w: the BMC has no boot mode %s, only %v", drivers.ErrUnsupported, w.mode, w.view.allowed(fieldMode))
	}
	if w.want.Device == drivers.BootCD && maker.is("dell") && !w.view.settings.Boot.has(fieldTarget) {
		return w.checkIDRAC(ctx)
	}
	return nil
}

// checkIDRAC refuses firmware that accepts the override and then boots the disk all the same.
// There, virtual media boots only through Dell's configuration import.
func (w *bootWrite) checkIDRAC(ctx context.Context) error {
	managers := w.view.system.managers()
	if len(managers) == 0 {
		return nil
	}
	var idrac manager
	if _, err := w.get(ctx, managers[0], &idrac); absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	major, _, _ := strings.Cut(idrac.FirmwareVersion, ".")
	for name := range idrac.Actions.Oem {
		if strings.HasSuffix(name, ".ImportSystemConfiguration") && major != "" && major != "6" && major != "7" {
			return fmt.Errorf("%w: iDRAC firmware %.40s does not boot virtual media by the standard override; update an iDRAC9 to 6.x or 7.x, or boot from the network",
				drivers.ErrUnsupported, idrac.FirmwareVersion)
		}
	}
	return nil
}

// tryDurations settles for Once where Continuous is refused (Lenovo) or does not stick.
func (w *bootWrite) tryDurations(ctx context.Context, shapes []bootShape) error {
	if w.want.Device == drivers.BootNone {
		return w.tryShapes(ctx, overrideOff, shapes)
	}
	if w.want.Persistent && w.view.allows(fieldEnabled, overrideContinuous) {
		if err := w.tryShapes(ctx, overrideContinuous, shapes); !rejected(err) {
			return err
		}
	}
	return w.tryShapes(ctx, overrideOnce, shapes)
}

// tryShapes sends each different payload until the override shows, and else returns the first problem.
func (w *bootWrite) tryShapes(ctx context.Context, enabled string, shapes []bootShape) error {
	if w.holdsAlready(enabled) {
		return nil
	}
	var tried []bootFields
	var first error
	for _, shape := range shapes {
		fields := w.payload(shape, enabled)
		if slices.ContainsFunc(tried, func(old bootFields) bool { return maps.Equal(old, fields) }) {
			continue
		}
		tried = append(tried, fields)
		err := w.send(ctx, fields)
		if err == nil {
			err = w.verify(enabled)
		}
		if !rejected(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// holdsAlready does not go by a settings object alone, which may show what a past boot has used up.
func (w *bootWrite) holdsAlready(enabled string) bool {
	mode, current := w.view.value(fieldMode), w.view.system.Boot
	if w.verify(enabled) != nil || (mode != "" && mode != w.mode && !w.unreadBoot.hadMode) {
		return false
	}
	return w.unreadBoot.sent || (current.text(fieldTarget) == w.target && current.text(fieldEnabled) == enabled)
}

func (w *bootWrite) payload(shape bootShape, enabled string) bootFields {
	fields := bootFields{fieldTarget: w.target}
	if shape >= withEnabled || w.home(fieldEnabled).Boot.text(fieldEnabled) != enabled {
		fields[fieldEnabled] = enabled
	}
	if current := w.view.value(fieldMode); current != "" && current != w.mode {
		fields[fieldMode] = w.mode
	} else if shape == withMode && w.view.has(fieldMode) {
		// With no mode known, only a BMC that allows a single one leaves nothing to guess.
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

// home is where a field is written: Nokia and iDRAC10 take it only on the settings object.
func (w *bootWrite) home(field string) *computerSystem {
	if !w.onSystem && w.view.settings.Boot.has(field) {
		return &w.view.settings
	}
	return w.view.system
}

// send patches each field at its home, and reads the view again.
func (w *bootWrite) send(ctx context.Context, fields bootFields) error {
	for _, settings := range []bool{true, false} {
		var home *computerSystem
		part := bootFields{}
		for field, value := range fields {
			if h := w.home(field); (h != w.view.system) == settings {
				home, part[field] = h, value
			}
		}
		if home == nil {
			continue
		}
		got, err := w.patch(ctx, home.source, map[string]any{"Boot": part})
		if err != nil {
			return err
		}
		w.unreadBoot.sent, w.unreadBoot.hadMode = true, w.unreadBoot.hadMode || part.has(fieldMode)
		w.deferred = w.deferred || got.status == http.StatusAccepted
		view, err := w.bootView(ctx)
		if err != nil {
			return err
		}
		w.view = view
	}
	return nil
}

// verify counts an override that does not show as a refusal, so that the next form is tried.
func (w *bootWrite) verify(enabled string) error {
	target, shown := w.view.value(fieldTarget), w.view.value(fieldEnabled)
	holds := target == w.target && (shown == enabled || shown == "")
	if w.want.Device == drivers.BootNone {
		holds = shown == overrideOff || target == targetNone
	}
	problem := &refusal{text: fmt.Sprintf("the BMC accepted the boot override %s (%s) but shows %.40q (%.40q): it ignores the override",
		w.target, enabled, target, shown)}
	if holds {
		if w.want.Device != drivers.BootUEFIHTTP || !w.view.has(fieldURL) || w.view.value(fieldURL) == w.want.URL {
			return nil
		}
		problem.text = "the BMC accepted the boot override but shows another " + fieldURL
	}
	if w.deferred {
		problem.kind = drivers.ErrBusy
	}
	return problem
}

// restoreMode sets the mode by itself, because on some BMCs setting the device flips it.
func (w *bootWrite) restoreMode(ctx context.Context, before string, shapes []bootShape) error {
	enabled := w.view.value(fieldEnabled)
	err := w.send(ctx, bootFields{fieldMode: w.mode})
	if err == nil && w.verify(enabled) != nil {
		err = w.tryShapes(ctx, enabled, shapes)
	}
	if err != nil && (!rejected(err) || w.verify(enabled) != nil) {
		return err
	}
	if now := w.view.value(fieldMode); before == w.mode && now != before && now != "" {
		return fmt.Errorf("setting the device changed the boot mode from %.40s to %.40s, and the BMC does not change it back", before, now)
	}
	return nil
}
