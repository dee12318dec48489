package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/drivers"
	"unironic/drivers/ipmi"
	"unironic/drivers/redfish"
)

// maxNamed bounds the slots and controllers that a finding names.
const maxNamed = 4

var (
	needsRedfish  = Finding{Verdict: No, Detail: "needs Redfish"}
	needsOperator = Finding{Verdict: No, Detail: "needs the privilege level OPERATOR or ADMINISTRATOR"}
)

// Read asks the BMC what it offers, and writes nothing. The error is that of ctx.
func (b *BMC) Read(ctx context.Context) (Report, error) {
	if b.Machine != nil {
		features := b.readBootFeatures(ctx)
		features.BIOS = b.findByRedfish(ctx, "the BIOS settings", readBIOS)
		features.Firmware = b.findByRedfish(ctx, "the update service", readFirmware)
		features.RAID = b.findByRedfish(ctx, "the RAID controllers", b.readRAID)
		features.Console = b.find(ctx, "the console", b.readConsole)
		features.Logs = b.find(ctx, "the logs", b.readLogs)
		b.report.Features = features
	}
	if b.report.Login != nil || b.report.TLS != nil { // Otherwise no BMC has answered.
		b.report.Latency = b.latency()
	}
	return b.conclude(), ctx.Err()
}

// ReadBoot is Read for only the features that decide which node fits. The others' findings stay empty.
func (b *BMC) ReadBoot(ctx context.Context) (Report, error) {
	if b.Machine != nil {
		b.report.Features = b.readBootFeatures(ctx)
	}
	return b.conclude(), ctx.Err()
}

func (b *BMC) readBootFeatures(ctx context.Context) *Features {
	return &Features{
		Power:        b.find(ctx, "power", b.readPower),
		BootOverride: b.find(ctx, "the boot override", b.readOverride),
		VirtualMedia: b.findByRedfish(ctx, "virtual media", b.readMedia),
		HTTPBoot:     b.findByRedfish(ctx, "HTTP boot", b.readHTTPBoot),
	}
}

// find makes a finding of a reading's error too.
func (b *BMC) find(ctx context.Context, what string, read func(context.Context) (Finding, error)) Finding {
	if b.silent {
		return Finding{Verdict: Unknown, Detail: "not asked, since the BMC has stopped answering"}
	}
	b.progress("reading " + what)
	var found Finding
	started := time.Now()
	attempt := func() (err error) {
		found, err = read(ctx)
		return err
	}
	err := b.retry(ctx, attempt)
	if errors.Is(err, drivers.ErrUnreachable) && time.Since(started) < b.options.Timeout/2 {
		err = b.retry(ctx, attempt) // A deploy would get over one dropped connection too.
	}
	switch {
	case err == nil:
		return found
	case errors.Is(err, drivers.ErrUnreachable) && time.Since(started) >= b.options.Timeout/2:
		b.checkSilence(ctx)
		fallthrough
	case drivers.Retryable(err):
		return Finding{Verdict: Unknown, Detail: b.reason(err)}
	case errors.Is(err, drivers.ErrCredentials):
		return Finding{Verdict: No, Detail: "this account may not read it: " + b.reason(err)}
	}
	return Finding{Verdict: No, Detail: b.reason(err)}
}

// checkSilence tells one resource that hangs from a BMC that is gone, whose every request would take its full timeout.
func (b *BMC) checkSilence(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, b.options.Timeout)
	defer cancel()
	_, err := b.Machine.PowerState(ctx)
	b.silent = errors.Is(err, drivers.ErrUnreachable)
}

func (b *BMC) findByRedfish(
	ctx context.Context, what string, read func(context.Context, *redfish.Machine) (Finding, error),
) Finding {
	machine, isRedfish := b.Machine.(*redfish.Machine)
	if !isRedfish {
		return needsRedfish
	}
	return b.find(ctx, what, func(ctx context.Context) (Finding, error) { return read(ctx, machine) })
}

func (b *BMC) readPower(ctx context.Context) (Finding, error) {
	state, health, err := b.Machine.(drivers.HealthReader).PowerAndHealth(ctx)
	b.report.Machine.Power, b.report.Machine.Health = state, health.Overall
	if machine, isIPMI := b.Machine.(*ipmi.Machine); isIPMI {
		if !machine.MayControl() {
			return needsOperator, nil
		}
		return Finding{Verdict: Yes, Detail: "the state can be read, and the account may change it"}, err
	}
	machine := b.Machine.(*redfish.Machine)
	if err != nil {
		return Finding{}, err
	}
	for _, action := range []drivers.PowerAction{drivers.SwitchOn, drivers.SwitchOff, drivers.ShutDown} {
		switch listed, err := machine.CheckPower(ctx, action); {
		case action == drivers.ShutDown && (errors.Is(err, drivers.ErrUnsupported) || err == nil && !listed):
			return Finding{Verdict: Yes, Detail: "on and off; soft off is not listed"}, nil
		case err != nil:
			return Finding{}, err
		case !listed:
			return Finding{Verdict: Maybe, Detail: fmt.Sprintf("the BMC does not list %q; --exercise tells", action)}, nil
		}
	}
	return Finding{Verdict: Yes, Detail: "on, off and soft off"}, nil
}

func (b *BMC) readOverride(ctx context.Context) (_ Finding, err error) {
	shown, management := b.report.Machine, b.Machine.(drivers.Management)
	if shown.BootDevices, err = management.BootDevices(ctx); err != nil {
		return Finding{}, err
	}
	override, err := management.BootOverride(ctx)
	if machine, isIPMI := b.Machine.(*ipmi.Machine); isIPMI {
		switch {
		case !machine.MayControl():
			return needsOperator, nil
		case err != nil:
			// A deploy does not need to read it.
			return Finding{Verdict: Maybe, Detail: "the BMC does not show it: " + b.reason(err)}, nil
		}
		return Finding{Verdict: Yes, Detail: "the BMC has boot flags; IPMI cannot list their devices"}, nil
	} else if err != nil {
		return Finding{}, err
	}
	shown.BootMode = override.Mode
	machine := b.Machine.(*redfish.Machine)
	offer, err := b.bootOffer(ctx, machine)
	found := Finding{Verdict: Yes, Detail: listed(shown.BootDevices)}
	switch {
	case err != nil:
		return Finding{}, err
	case len(shown.BootDevices) == 0:
		return Finding{Verdict: No, Detail: "the system offers no boot target"}, nil
	case !offer.Listed:
		return Finding{Verdict: Maybe, Detail: "the BMC does not list its boot targets; --exercise tells"}, nil
	case !slices.Contains(shown.BootDevices, drivers.BootDisk):
		found.Verdict = Partly
		found.Detail += "; not the disk, so only ramdisk deploys can finish"
	}
	if offer.OnceOnly {
		found.Detail += "; one-time only, so set before each boot"
	}
	return found, nil
}

// bootOffer is read once for three findings, since each request may take seconds.
func (b *BMC) bootOffer(ctx context.Context, machine *redfish.Machine) (redfish.BootOffer, error) {
	if b.offer == nil {
		offer, err := machine.BootOffer(ctx)
		if err != nil {
			return offer, err
		}
		b.offer = &offer
	}
	return *b.offer, nil
}

func (b *BMC) readMedia(ctx context.Context, machine *redfish.Machine) (Finding, error) {
	slots, err := machine.CDSlots(ctx)
	if err != nil {
		return Finding{}, err
	}
	if err := machine.CheckBoot(ctx, drivers.BootOverride{Device: drivers.BootCD}); err != nil {
		return Finding{}, err
	}
	offer, err := b.bootOffer(ctx, machine)
	detail := counted(len(slots), "CD slot") + ": " + b.quote(firstOf(slots))
	if offer.CDByImport {
		detail += "; booted by Dell's configuration import"
	}
	return Finding{Verdict: Yes, Detail: detail}, err
}

func (b *BMC) readHTTPBoot(ctx context.Context, machine *redfish.Machine) (Finding, error) {
	offer, err := b.bootOffer(ctx, machine)
	if err != nil {
		return Finding{}, err
	}
	switch err := machine.CheckBoot(ctx, drivers.BootOverride{Device: drivers.BootUEFIHTTP}); {
	case errors.Is(err, drivers.ErrUnsupported):
		return Finding{Verdict: No, Detail: "UefiHttp is not among the boot targets"}, nil
	case err != nil:
		return Finding{}, err
	case !offer.TakesURL && !offer.Listed:
		return Finding{Verdict: No, Detail: "the system shows neither UefiHttp nor HttpBootUri"}, nil
	case !offer.TakesURL: // A deploy sends the URL all the same, as Ironic does.
		return Finding{Verdict: Maybe, Detail: "UefiHttp is listed, but no HttpBootUri: the BMC is likely to refuse the URL"}, nil
	case !offer.Listed:
		return Finding{Verdict: Maybe, Detail: "the system has HttpBootUri, and does not list its boot targets"}, nil
	case b.report.Machine.BootMode == drivers.BootModeBIOS:
		return Finding{Verdict: Partly, Detail: "the machine is in legacy mode: give the node the capability boot_mode:uefi"}, nil
	}
	return Finding{Verdict: Yes, Detail: "UefiHttp, with HttpBootUri"}, nil
}

func readBIOS(ctx context.Context, machine *redfish.Machine) (Finding, error) {
	state, err := machine.BIOSState(ctx)
	settings := len(state.Current) + len(state.WriteOnly)
	if settings == 0 {
		return Finding{Verdict: Maybe, Detail: "no settings show; some BMCs learn them at the machine's next boot"}, err
	}
	return Finding{Verdict: Yes, Detail: counted(settings, "setting")}, err
}

func readFirmware(ctx context.Context, machine *redfish.Machine) (Finding, error) {
	transport, err := machine.FirmwareTransport(ctx)
	if err == nil {
		err = machine.CheckFirmware(ctx)
	}
	if transport == drivers.FirmwareByPush {
		return Finding{Verdict: Yes, Detail: "images are uploaded to the BMC"}, err
	}
	return Finding{Verdict: Yes, Detail: "the BMC fetches images by URL"}, err
}

func (b *BMC) readRAID(ctx context.Context, machine *redfish.Machine) (Finding, error) {
	controllers, err := machine.Controllers(ctx)
	var sure, unsure []string
	for _, controller := range controllers {
		name := controller.ID + " with " + counted(len(controller.Drives), "drive")
		switch {
		case len(controller.Drives) == 0:
		case controller.HBAMode:
			sure = append(sure, name+" (once taken out of HBA mode)")
		case len(controller.Levels) > 0 && controller.RAID:
			sure = append(sure, name+" (RAID "+listed(controller.Levels)+")")
		case controller.RAID:
			unsure = append(unsure, name)
		}
	}
	switch {
	case sure != nil:
		return Finding{Verdict: Yes, Detail: b.quote(firstOf(sure))}, err
	case unsure != nil:
		return Finding{Verdict: Maybe, Detail: b.quote(firstOf(unsure)) + " has volumes, but lists no RAID levels"}, err
	}
	return Finding{Verdict: No, Detail: "no RAID controller with drives shows; the agent can make software RAID"}, err
}

func firstOf(names []string) string {
	text := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if more := len(names) - maxNamed; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
