package redfish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"unironic/drivers"
)

// SaveBootOverride keeps the target in the BMC's words, and the URL of an HTTP boot as Data.
func (m *Machine) SaveBootOverride(ctx context.Context) (drivers.SavedOverride, error) {
	return run(ctx, m, "read the boot override", func(op *operation) (drivers.SavedOverride, error) {
		view, err := op.bootView(ctx)
		if err != nil || view.value(fieldEnabled) == overrideOff || view.value(fieldTarget) == targetNone {
			return drivers.SavedOverride{}, err
		}
		return drivers.SavedOverride{
			Target: view.value(fieldTarget), Persistent: view.value(fieldEnabled) == overrideContinuous,
			Data: view.override().URL,
		}, nil
	})
}

// RestoreBootOverride writes the saved target, whether or not Ironic has a name for it. Without one, it disables the
// override and keeps its target, since not every BMC has the target None.
func (m *Machine) RestoreBootOverride(ctx context.Context, saved drivers.SavedOverride) error {
	return act(ctx, m, "put the boot override back", func(op *operation) error {
		op.hide(saved.Data)
		// The device only has to be one that sends a URL if there is one, and that does not mean clearing.
		want := drivers.BootOverride{Device: drivers.BootDisk, Persistent: saved.Persistent, URL: saved.Data}
		if want.URL != "" {
			want.Device = drivers.BootUEFIHTTP
		} else if saved.Target == "" {
			want.Device = drivers.BootNone
		}
		w, err := op.newBootWrite(ctx, want)
		if err == nil {
			w.target = cmp.Or(saved.Target, w.view.value(fieldTarget))
			_, err = w.writeTarget(ctx)
		}
		return err
	})
}

// SaveMedia lists the CD slots that are filled, which EjectMedia would empty. It fails with ErrUnsupported if
// RestoreMedia could not fill one again.
func (m *Machine) SaveMedia(ctx context.Context) ([]drivers.Slot, error) {
	return run(ctx, m, "list the virtual media", func(op *operation) ([]drivers.Slot, error) {
		slots, err := op.slots(ctx, drivers.MediaCD)
		var saved []drivers.Slot
		for _, s := range slices.DeleteFunc(slots, func(s *slot) bool { return !s.filled() }) {
			var login struct{ UserName string }
			_ = decode(s.source, &login) // It decoded without error before.
			switch {
			case !strings.Contains(s.Image, "://") || s.forUploads():
				return nil, fmt.Errorf("%w: slot %s holds an image without a URL", drivers.ErrUnsupported, s.ID)
			case login.UserName != "":
				return nil, fmt.Errorf("%w: slot %s holds an image that needs a password", drivers.ErrUnsupported, s.ID)
			}
			saved = append(saved, drivers.Slot{ID: s.ID, Inserted: true, Image: s.Image})
		}
		return saved, err
	})
}

// RestoreMedia is InsertMedia for the slot that had the image. It writes nothing if the slot shows it, as it does
// when it is another name for a drive that has just been filled.
func (m *Machine) RestoreMedia(ctx context.Context, saved drivers.Slot) (drivers.Insertion, error) {
	return run(ctx, m, "put the virtual media back", func(op *operation) (drivers.Insertion, error) {
		op.hide(saved.Image)
		slots, err := op.slots(ctx, drivers.MediaCD)
		if err != nil {
			return drivers.Insertion{}, err
		}
		switch i := slices.IndexFunc(slots, func(s *slot) bool { return s.ID == saved.ID }); {
		case i < 0:
			return drivers.Insertion{}, fmt.Errorf("%w: the slot is gone", drivers.ErrNotFound)
		case op.ejecting(slots[i]):
			return drivers.Insertion{}, fmt.Errorf("%w: the slot is still being ejected", drivers.ErrBusy)
		case slots[i].filled() && slots[i].Image == saved.Image:
			return drivers.Insertion{Shown: true}, nil
		default:
			return op.fill(ctx, slots[i], saved.Image)
		}
	})
}
