package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/drivers"
	"unironic/drivers/redfish"
	"unironic/internal/redact"
)

// ISO is a harmless image that is being served for the BMC.
type ISO interface {
	URL() string
	// Requests reports whether the image has been asked about, and whether any of it has been read.
	Requests() (asked, read bool)
}

// Outcome is how an exercise has left the machine.
type Outcome struct {
	// NotRestored has a sentence for each thing that is not as it was. It is never nil.
	NotRestored []string `json:"not_restored"`
	Interrupted bool     `json:"interrupted,omitempty"`
}

// Exercise is a trial of power, the boot override and virtual media, with the state to go back to.
type Exercise struct {
	*BMC
	power drivers.PowerState
	// override and media are saved only if noOverride and noMedia, the reasons not to try them, are empty.
	override            drivers.SavedOverride
	media               []drivers.Slot
	noOverride, noMedia string

	// What may have been changed. Each is set before its write, which may take effect though it fails.
	switched, mediaChanged, overrideChanged bool
	// ours is the device of an override that has yet to be taken back, and hidden means that the BMC has not shown it.
	ours   drivers.BootDevice
	hidden bool

	outcome Outcome
}

// Prepare saves the machine's state, after Read. It writes nothing.
func (b *BMC) Prepare(ctx context.Context) (*Exercise, error) {
	e := &Exercise{BMC: b, outcome: Outcome{NotRestored: []string{}}}
	if power := b.report.Features.Power; !power.Verdict.usable() {
		return nil, fmt.Errorf("nothing can be tried without power control: %s", power.Detail)
	}
	return e, e.save(ctx)
}

func (e *Exercise) save(ctx context.Context) (err error) {
	features := e.report.Features
	e.noOverride, e.noMedia, e.media = "", "", nil
	if e.power, err = e.Machine.PowerState(ctx); err != nil {
		return fmt.Errorf("nothing is tried, since the power state cannot be read: %s", e.reason(err))
	}
	if !features.BootOverride.Verdict.usable() {
		e.noOverride = "it is not offered"
	} else if e.override, err = e.Machine.(drivers.OverrideSaver).SaveBootOverride(ctx); err != nil {
		e.noOverride = "it could not be put back: " + e.reason(err)
	}
	if !features.VirtualMedia.Verdict.usable() {
		e.noMedia = "it is not offered"
	} else if e.media, err = e.redfish().SaveMedia(ctx); err != nil {
		e.noMedia = "it could not be put back: " + e.reason(err)
	}
	return ctx.Err()
}

func (e *Exercise) redfish() *redfish.Machine { return e.Machine.(*redfish.Machine) }

// NeedsISO reports whether Run will insert one.
func (e *Exercise) NeedsISO() bool { return e.noMedia == "" }

// Warnings say what a person should know before Run, the power state first.
func (e *Exercise) Warnings() []string {
	warnings := []string{"The machine is off. It will be switched on for a moment, and may begin to boot."}
	if e.power == drivers.PowerOn {
		warnings[0] = "The machine is ON. Its power will be cut without a shutdown, and what runs on it will be lost."
	}
	if e.override.Persistent {
		warnings = append(warnings, fmt.Sprintf("It has a persistent boot override (%s), which its boots will follow.",
			e.quote(e.override.Target)))
	} else if e.override.Target != "" {
		warnings = append(warnings, fmt.Sprintf("It has a one-time boot override (%s), which will be set again after "+
			"the last boot. That boot may still use it.", e.quote(e.override.Target)))
	}
	for _, slot := range e.media {
		warnings = append(warnings, fmt.Sprintf("%s will be ejected, and inserted again.", e.describeSlot(slot)))
	}
	return warnings
}

func (e *Exercise) describeSlot(slot drivers.Slot) string {
	return e.quote(fmt.Sprintf("The image %s in slot %s", redact.URL(slot.Image), slot.ID))
}

// Run tries what a deploy does, and puts the machine back. The end of ctx stops the trial between two writes, and not
// the putting back. It fails without a write if the machine is no longer as Prepare found it.
func (e *Exercise) Run(ctx context.Context, iso ISO) (Report, error) {
	agreed := *e
	if err := e.save(ctx); err != nil {
		return Report{}, err
	}
	if !slices.Equal(e.Warnings(), agreed.Warnings()) || e.NeedsISO() != agreed.NeedsISO() {
		return Report{}, errors.New("nothing is tried, since the machine's state has changed meanwhile")
	}
	e.try(ctx, iso)
	e.restore(context.WithoutCancel(ctx))
	e.outcome.Interrupted = ctx.Err() != nil
	e.report.Exercise = &e.outcome
	return e.conclude(), nil
}

func (e *Exercise) try(ctx context.Context, iso ISO) {
	// A write that is under way is followed to its end, since what it did must be known to be undone.
	steady, features := context.WithoutCancel(ctx), e.report.Features
	untried := func(found *Finding, why string) {
		if found.Verdict.usable() && why != "" {
			found.Detail += "; not tried, as " + why
		}
	}
	untried(&features.BootOverride, e.noOverride)
	untried(&features.VirtualMedia, e.noMedia)

	if e.power == drivers.PowerOn && !e.tryPower(steady, drivers.PowerOff) {
		return
	}
	inserted := ctx.Err() == nil && e.NeedsISO() && e.tryInsert(steady, iso)
	if ctx.Err() == nil && e.noOverride == "" {
		if inserted && !e.tryOverride(steady, drivers.BootCD) {
			features.VirtualMedia = failed("the override for it failed: " + features.BootOverride.Detail)
			inserted = false
		}
		if !inserted && slices.Contains(e.report.Machine.BootDevices, drivers.BootPXE) {
			e.tryOverride(steady, drivers.BootPXE)
		}
	}
	// Many BMCs read nothing of an image until the machine does.
	read := func() bool { _, read := iso.Requests(); return read }
	if ctx.Err() == nil && (e.power == drivers.PowerOff || inserted && !read()) {
		// A boot from the network could start an installer.
		if e.ours == drivers.BootPXE && e.takeBackOverride(steady) != nil || !e.tryPower(steady, drivers.PowerOn) {
			return
		}
		if inserted {
			e.progress("waiting for the BMC to fetch the ISO")
			poll(ctx, e.options.Patience, read)
		}
		if !e.tryPower(steady, drivers.PowerOff) {
			return
		}
	}
	if inserted && (ctx.Err() == nil || read()) {
		features.VirtualMedia = e.judgeFetch(iso)
	}
}

func worked(detail string) Finding { return Finding{Verdict: Yes, Detail: detail, Tried: true} }
func failed(detail string) Finding { return Finding{Verdict: No, Detail: detail, Tried: true} }

func (e *Exercise) judgeFetch(iso ISO) Finding {
	switch asked, read := iso.Requests(); {
	case read:
		return worked("the BMC took the ISO, and fetched it")
	case asked:
		return Finding{Verdict: Maybe, Tried: true, Detail: fmt.Sprintf("the BMC reached the ISO, but read none of it "+
			"within %s of power-on; POST may take longer, so raise --timeout", e.options.Patience)}
	}
	return failed(fmt.Sprintf("the BMC took the ISO, and had not asked for it %s after power-on; %s",
		e.options.Patience, adviseOnReach(iso)))
}

func adviseOnReach(iso ISO) string {
	return "check that it can reach " + redact.URLPaths(iso.URL()) + ", or give --iso-address"
}

// tryPower makes the finding once the machine has been switched both ways, or has failed to be.
func (e *Exercise) tryPower(ctx context.Context, want drivers.PowerState) bool {
	err := e.switchPower(ctx, want)
	switch found := &e.report.Features.Power; {
	case err != nil:
		*found = failed(e.reason(err))
	case want == e.power && !found.Tried:
		*found = worked("the machine went off and on")
		if want == drivers.PowerOff {
			found.Detail = "the machine went on and off"
		}
	}
	return err == nil
}

func (e *Exercise) switchPower(ctx context.Context, want drivers.PowerState) error {
	action := drivers.SwitchOff
	if want == drivers.PowerOn {
		action = drivers.SwitchOn
	}
	e.progress(fmt.Sprintf("switching the machine %s", action))
	e.switched = true
	_, err := e.write(ctx, e.longWait(), func() (bool, string, error) {
		return false, "", e.Machine.SetPower(ctx, action)
	}, func() (bool, error) {
		state, err := e.Machine.PowerState(ctx)
		return state == want, err
	})
	if errors.Is(err, errNotShown) {
		return fmt.Errorf("the BMC accepted the request, and did not report %s within %s", want, e.longWait())
	}
	return err
}

// tryInsert reports whether the BMC has accepted the ISO.
func (e *Exercise) tryInsert(ctx context.Context, iso ISO) bool {
	machine := e.redfish()
	e.mediaChanged = true
	err := e.eject(ctx)
	if err == nil {
		e.progress("inserting the ISO")
		_, err = e.write(ctx, e.shortWait(), func() (bool, string, error) {
			insertion, err := machine.InsertMedia(ctx, drivers.MediaCD, iso.URL())
			return insertion.Shown, insertion.Task, err
		}, func() (bool, error) { return machine.HasMedia(ctx, drivers.MediaCD, iso.URL()) })
	}
	if err == nil || errors.Is(err, errNotShown) { // A deploy goes on too, and the fetch decides.
		return true
	}
	found := failed(e.reason(err))
	if asked, _ := iso.Requests(); !asked {
		found.Detail += "; the BMC never asked for the ISO, so " + adviseOnReach(iso)
	}
	e.report.Features.VirtualMedia = found
	return false
}

// eject empties the CD slots, as a deploy does first.
func (e *Exercise) eject(ctx context.Context) error {
	e.progress("ejecting virtual media")
	_, err := e.write(ctx, e.longWait(), func() (bool, string, error) {
		return false, "", e.redfish().EjectMedia(ctx, drivers.MediaCD)
	}, func() (bool, error) {
		slots, err := e.redfish().SlotsOf(ctx, drivers.MediaCD)
		return !slices.ContainsFunc(slots, func(slot drivers.Slot) bool { return slot.Inserted }), err
	})
	if errors.Is(err, errNotShown) {
		return fmt.Errorf("the BMC accepted an eject, and a slot was still filled after %s", e.longWait())
	}
	return err
}

// tryOverride sets a one-time override, and reports whether the BMC has accepted it.
func (e *Exercise) tryOverride(ctx context.Context, device drivers.BootDevice) bool {
	if e.ours != drivers.BootNone && e.takeBackOverride(ctx) != nil {
		return false
	}
	e.progress(fmt.Sprintf("setting the boot device to %s", device))
	machine, found := e.Machine.(drivers.Management), &e.report.Features.BootOverride
	e.overrideChanged, e.ours, e.hidden = true, device, true
	var held drivers.BootOverride
	var byTask bool
	accepted, err := e.write(ctx, e.shortWait(), func() (_ bool, _ string, err error) {
		held, err = machine.SetBootOverride(ctx, drivers.BootOverride{Device: device})
		byTask = held.Device == device && held.Task != "" // Only its task shows Dell's import.
		return held.Device == device && !byTask, held.Task, err
	}, func() (_ bool, err error) {
		if !byTask {
			held, err = machine.BootOverride(ctx)
		}
		return held.Device == device, err
	})
	switch {
	case err == nil && found.Verdict == Partly:
		e.hidden, found.Tried = false, true
	case err == nil:
		e.hidden, *found = false, worked(fmt.Sprintf("the BMC took an override to %s", device))
	case errors.Is(err, errNotShown):
		*found = Finding{Verdict: Maybe, Tried: true, Detail: fmt.Sprintf(
			"the BMC accepted %s, and shows %s; some obey all the same", device, cmp.Or(held.Device, "none"))}
	default:
		if *found = failed(e.reason(err)); !accepted && !errors.Is(err, drivers.ErrUnreachable) {
			e.ours = drivers.BootNone
		}
		return false
	}
	return true
}

var errNotShown = errors.New("the BMC accepted the request, and does not show the change")

// shortWait is for a change to show, and longWait for the power, a task, an eject or a busy BMC.
func (e *Exercise) shortWait() time.Duration { return e.options.Patience / 2 }
func (e *Exercise) longWait() time.Duration  { return 3 * e.options.Patience }

// write sends a change once, waits for its task if it has one, and then until it shows. After a lost answer it only
// looks.
func (e *Exercise) write(
	ctx context.Context, limit time.Duration, send func() (shown bool, task string, err error), shows func() (bool, error),
) (accepted bool, _ error) {
	var shown bool
	var task string
	refusal := whileBusy(ctx, e.longWait(), func() (err error) {
		shown, task, err = send()
		return err
	})
	switch {
	case refusal == nil && shown:
		return true, nil
	case errors.Is(refusal, drivers.ErrUnreachable):
		limit = min(limit, e.shortWait())
	case refusal != nil:
		return false, refusal
	case task != "":
		if err := e.awaitTask(ctx, task); err != nil {
			return true, err
		}
	}
	var unread error
	poll(ctx, limit, func() bool {
		shown, unread = shows()
		return shown && unread == nil || errors.Is(unread, drivers.ErrCredentials) // More logins could lock the account.
	})
	if shown && unread == nil {
		return true, nil
	}
	return refusal == nil, cmp.Or(refusal, unread, errNotShown)
}

// awaitTask takes a task that stays gone for finished, since many BMCs drop those.
func (e *Exercise) awaitTask(ctx context.Context, task string) (err error) {
	var status drivers.TaskStatus
	started := time.Now()
	over := poll(ctx, e.longWait(), func() bool {
		status, err = e.redfish().Task(ctx, task)
		return err == nil && status.State != drivers.TaskStarting && status.State != drivers.TaskRunning &&
			(status.State != drivers.TaskGone || time.Since(started) > e.shortWait())
	})
	switch {
	case !over:
		return cmp.Or(err, fmt.Errorf("the BMC's task %s did not end within %s", e.quote(task), e.longWait()))
	case status.State == drivers.TaskFailed:
		return fmt.Errorf("the BMC's task failed: %s", status.Message)
	}
	return nil
}
