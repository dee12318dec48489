package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"unironic/drivers"
)

// restore puts back what the trial may have changed, and notes what it could not. One failure stops nothing else.
func (e *Exercise) restore(ctx context.Context) {
	if e.mediaChanged {
		e.restoreMedia(ctx)
	}
	// The last boot would use up a one-time override, so that is set afterwards.
	oneTime := e.override.Target != "" && !e.override.Persistent
	overrideErr := e.takeBackOverride(ctx)
	if e.overrideChanged && !oneTime {
		overrideErr = errors.Join(overrideErr, e.restoreOverride(ctx))
	}
	if e.switched {
		e.restorePower(ctx)
	}
	if oneTime && (e.overrideChanged || e.switched) {
		e.awaitPOST(ctx)
		overrideErr = errors.Join(overrideErr, e.restoreOverride(ctx))
	}
	if overrideErr == nil {
		return
	}
	was := "The machine had no boot override"
	if kind := "persistent"; e.override.Target != "" {
		if oneTime {
			kind = "one-time"
		}
		was = fmt.Sprintf("The machine had a %s boot override to %s", kind, e.quote(e.override.Target))
	}
	if e.ours != drivers.BootNone {
		was += fmt.Sprintf(", and may still have ours to %s", e.ours)
	}
	e.notRestored(was, overrideErr)
}

func (e *Exercise) notRestored(what string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		err = joined.Unwrap()[0]
	}
	e.outcome.NotRestored = append(e.outcome.NotRestored, what+": "+e.reason(err))
}

// insist gives putting back a second attempt, which is safe because each part looks before it writes.
func insist(attempt func() error) error {
	if err := attempt(); !errors.Is(err, drivers.ErrUnreachable) {
		return err
	}
	return attempt()
}

func (e *Exercise) restoreMedia(ctx context.Context) {
	machine := e.redfish()
	sameImage := func(a, b drivers.Slot) bool { return a.ID == b.ID && a.Image == b.Image }
	if now, err := machine.SaveMedia(ctx); err == nil && slices.EqualFunc(now, e.media, sameImage) && len(now) > 0 {
		return // The BMC has refused the eject.
	}
	if err := insist(func() error { return e.eject(ctx) }); err != nil {
		e.notRestored("Our ISO may still be inserted", err)
	}
	for _, slot := range e.media {
		e.progress("inserting the earlier image")
		err := insist(func() error {
			_, err := e.write(ctx, e.shortWait(), func() (bool, string, error) {
				insertion, err := machine.RestoreMedia(ctx, slot)
				return insertion.Shown, insertion.Task, err
			}, func() (bool, error) { return machine.HasMedia(ctx, drivers.MediaCD, slot.Image) })
			return err
		})
		if err != nil {
			e.notRestored(e.describeSlot(slot)+" is not inserted again", err)
		}
	}
}

// takeBackOverride removes our override, if there is one, and does not set a one-time override that was there before.
func (e *Exercise) takeBackOverride(ctx context.Context) error {
	if e.ours == drivers.BootNone {
		return nil
	}
	e.progress("taking back the boot override")
	machine := e.Machine.(drivers.Management)
	err := insist(func() error {
		_, err := e.write(ctx, e.shortWait(), func() (_ bool, _ string, err error) {
			var held drivers.BootOverride
			switch clearer, clears := machine.(drivers.OverrideClearer); {
			case clears:
				held, err = clearer.ClearBootOverride(ctx, drivers.BootOverride{Device: e.ours}, e.hidden)
			case e.override.Target == "" || e.override.Persistent:
				return true, "", e.Machine.(drivers.OverrideSaver).RestoreBootOverride(ctx, e.override)
			default: // As after a deploy's boot.
				held, err = machine.SetBootOverride(ctx, drivers.BootOverride{Device: drivers.BootDisk})
			}
			return held.Task == "" && held.Device != e.ours, held.Task, err
		}, func() (bool, error) {
			now, err := e.Machine.(drivers.OverrideSaver).SaveBootOverride(ctx)
			if err != nil || now == e.override {
				return true, err
			}
			held, err := machine.BootOverride(ctx)
			return held.Device != e.ours, err
		})
		return err
	})
	if err == nil {
		e.ours = drivers.BootNone
	}
	return err
}

func (e *Exercise) restoreOverride(ctx context.Context) error {
	saver := e.Machine.(drivers.OverrideSaver)
	var now drivers.SavedOverride
	restored := func() (_ bool, err error) {
		now, err = saver.SaveBootOverride(ctx)
		return now == e.override || now.Target == "" && e.override.Target == "", err
	}
	err := insist(func() error {
		_, err := e.write(ctx, e.shortWait(), func() (bool, string, error) {
			if same, err := restored(); same || err != nil {
				return same, "", err
			}
			e.progress("putting back the boot override")
			return false, "", saver.RestoreBootOverride(ctx, e.override)
		}, restored)
		return err
	})
	if errors.Is(err, errNotShown) && now.Target != "" {
		return fmt.Errorf("the BMC now shows one to %s", e.quote(now.Target))
	} else if err == nil && e.override.Target != "" { // It has replaced ours.
		e.ours = drivers.BootNone
	}
	return err
}

func (e *Exercise) restorePower(ctx context.Context) {
	var state drivers.PowerState
	err := whileBusy(ctx, e.longWait(), func() (err error) {
		state, err = e.Machine.PowerState(ctx)
		return err
	})
	what := "The machine was off, and may be on"
	if e.power == drivers.PowerOn {
		what = "The machine was on, and may be off"
	}
	switch {
	case err == nil && state == e.power:
		return
	case e.power == drivers.PowerOn && (e.ours == drivers.BootPXE || e.ours == drivers.BootCD && len(e.media) > 0):
		err = errors.New("it is not switched on, since our override could boot an installer")
	case e.tryPower(ctx, e.power):
		return
	default:
		// The finding has the failure, and keeps it even if the second attempt works.
		if err = e.switchPower(ctx, e.power); err == nil {
			return
		}
	}
	e.notRestored(what, err)
}

// awaitPOST waits while the BMC shows that the firmware, which may yet read the override, is starting.
func (e *Exercise) awaitPOST(ctx context.Context) {
	watcher, watches := e.Machine.(drivers.BootWatcher)
	if !watches || e.power != drivers.PowerOn {
		return
	}
	e.progress("waiting for the end of POST")
	poll(ctx, 3*e.longWait(), func() bool {
		progress, err := watcher.BootProgress(ctx)
		return progress.State != drivers.POSTRunning && !errors.Is(err, drivers.ErrBusy)
	})
}
