package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

const mediaRecheck = 3 * time.Second

// externalURL is where the node's BMC reaches the boot service.
func (r *Run) externalURL() string {
	return cmp.Or(strings.TrimRight(model.Text(r.Node.DriverInfo, plan.ExternalURLKey), "/"), r.BootURL)
}

// mediaURL is where the node's boot is fetched from: by its BMC, or in a network boot by the machine.
func (r *Run) mediaURL() string {
	if plan.BootStyleOf(r.Node).Method.Network() {
		return cmp.Or(r.NetworkBootURL, r.BootURL)
	}
	return r.externalURL()
}

// mediaURLOf is the boot's own for the plan that prepared it. By a later one, that process may be long gone.
func (r *Run) mediaURLOf(record pxe.Record) string {
	if record.MediaURL != "" && len(r.Plan.Cleanup) > 0 {
		return record.MediaURL
	}
	return r.mediaURL()
}

// ejectMedia empties the slots of the step's kind. Without one it empties every CD slot, and takes
// out a config drive of ours.
func (r *Run) ejectMedia(ctx context.Context) (Result, error) {
	machine, err := bmc[drivers.VirtualMedia](r)
	if err != nil {
		return done, err
	}
	filled, err := r.filledKinds(ctx, machine, drivers.MediaKind(r.step().Media))
	if err != nil || len(filled) == 0 {
		return done, err
	}
	if progress := &r.Plan.Progress; progress.AskedAt.IsZero() {
		if err := r.unansweredLately(); err != nil {
			return done, err
		}
		for _, kind := range filled {
			if err := r.mayWrite(ctx); err != nil {
				return done, err
			}
			if err := machine.EjectMedia(ctx, kind); err != nil {
				return done, r.noteFailedWrite(err)
			}
		}
		progress.AskedAt = r.Store.Now()
		var only drivers.MediaKind
		if len(filled) == 1 {
			only = filled[0]
		}
		if filled, err = r.filledKinds(ctx, machine, only); err != nil || len(filled) == 0 {
			return done, err
		}
	}
	return wait("the BMC"+r.atAddress()+" to eject its virtual media", r.PowerTimeout, mediaRecheck,
		"Close any remote console that has an image attached, or reset the BMC."), nil
}

// filledKinds returns the kinds of media that the step has yet to eject. It reads the slots of one kind, or all
// for "".
func (r *Run) filledKinds(
	ctx context.Context, machine drivers.VirtualMedia, among drivers.MediaKind,
) ([]drivers.MediaKind, error) {
	slots, err := machine.SlotsOf(ctx, among)
	var kinds []drivers.MediaKind
	for _, slot := range slots {
		switch {
		case !slot.Inserted:
		case r.step().Media != "":
			if kind := drivers.MediaKind(r.step().Media); slices.Contains(slot.Kinds, kind) {
				kinds = append(kinds, kind)
			}
		case slices.Contains(slot.Kinds, drivers.MediaCD):
			kinds = append(kinds, drivers.MediaCD)
		case slices.Contains(slot.Kinds, drivers.MediaDisk) &&
			(strings.HasPrefix(slot.Image, r.mediaURL()+"/") || pxe.IsConfigDriveURL(slot.Image)):
			kinds = append(kinds, drivers.MediaDisk)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds), err
}

func (r *Run) insertMedia(ctx context.Context) (Result, error) {
	if again, err := r.replaceLostBootAtInsertion(ctx, beforeStart); err != nil || again != nil {
		return expand(again...), err
	}
	boot, record, err := r.currentBoot(ctx)
	if err != nil {
		return done, err
	}
	result, err := r.insert(ctx, drivers.MediaCD, record.ISOURL(r.mediaURLOf(record)))
	if err != nil && !Retryable(err) && r.barred == nil {
		if again, _ := r.replaceLostBootAtInsertion(ctx, insertionFailed); again != nil {
			return expand(again...), nil
		}
	}
	if err != nil || result.Wait != nil {
		return result, err
	}
	return done, r.Store.ReachMilestone(ctx, boot, milestoneMediaInserted)
}

// insertConfigDrive offers a ramdisk deploy's config drive as a USB stick.
func (r *Run) insertConfigDrive(ctx context.Context) (Result, error) {
	_, record, err := r.currentBoot(ctx)
	if err != nil || !record.HasConfigDrive() {
		return done, err
	}
	result, err := r.insert(ctx, drivers.MediaDisk, record.ConfigDriveURL(r.mediaURLOf(record)))
	if errors.Is(err, drivers.ErrUnsupported) {
		r.warn("config_drive_not_attached", fmt.Sprintf("The machine boots without its config drive: %v.", err))
		return done, nil
	}
	return result, err
}

func (r *Run) insert(ctx context.Context, kind drivers.MediaKind, image string) (Result, error) {
	machine, err := bmc[drivers.VirtualMedia](r)
	if err != nil {
		return done, err
	}
	shown, result, err := r.writeOnce(ctx, bmcWrite{
		what: "the virtual media", showTime: r.RetryTime, taskTime: r.POSTTimeout(), storeIntent: true,
		send: func() (acceptance, error) {
			insertion, err := machine.InsertMedia(ctx, kind, image)
			return acceptance{shown: insertion.Shown, task: insertion.Task}, err
		},
		shows: func() (bool, error) { return machine.HasMedia(ctx, kind, image) },
	})
	if err != nil || result.Wait != nil {
		return result, err
	}
	warning := ""
	if !shown {
		warning = fmt.Sprintf("The BMC accepted the virtual media (%s), and no slot shows it: "+
			"check that the BMC can reach the image's server.", kind)
		if boot, _ := r.Store.Boot(ctx); boot != nil && len(boot.RefusedFiles) > 0 {
			warning = fmt.Sprintf("The BMC accepted the virtual media (%s), and no slot shows it. %s", kind,
				model.DescribeRefusals(boot.RefusedFiles))
		}
		r.warn("media_not_shown", warning)
	}
	if kind == drivers.MediaCD {
		r.edit(func(node *model.Node) { node.Learned.MediaWarning = warning })
	}
	return done, nil
}

func (r *Run) attachMedia(ctx context.Context) (Result, error) {
	return r.insert(ctx, drivers.MediaKind(r.step().Media), r.step().URL)
}
