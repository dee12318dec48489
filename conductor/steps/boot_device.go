package steps

import (
	"context"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

// setBootDevice points the machine at the boot under way: once for an agent, for good for an instance.
func (r *Run) setBootDevice(ctx context.Context) (Result, error) {
	style := styleOf(r.Node)
	if style.fake() {
		return done, nil
	}
	boot, record, err := r.currentBoot(ctx)
	if err != nil {
		return done, err
	}
	want := drivers.BootOverride{Device: style.device, Persistent: r.persists(!boot.RunsAgent), Mode: requestedBootMode(r.Node)}
	if r.Node.BootMode == "" {
		// IPMI sets the mode with every override, and would fall back to BIOS.
		want.Mode = bootMode(r.Node)
	}
	if style.method == pxe.MethodISO && !style.virtualMedia() {
		want.URL = record.isoURL(r.mediaURL())
	}
	return done, r.overrideForPlan(ctx, want)
}

func (r *Run) bootFromDisk(ctx context.Context) (Result, error) {
	// Lenovo's firmware stops at a restoration screen if the override follows the agent's new boot entry.
	if strings.Contains(strings.ToLower(r.Node.Learned.Vendor), "lenovo") && bootMode(r.Node) == drivers.BootModeUEFI {
		r.edit(func(node *model.Node) { node.Learned.BootDevice = "" })
		return done, nil
	}
	return done, r.overrideForPlan(ctx, drivers.BootOverride{Device: drivers.BootDisk, Persistent: r.persists(true), Mode: bootMode(r.Node)})
}

// persists applies driver_info's force_persistent_boot_device to the usual choice.
func (r *Run) persists(usually bool) bool {
	const key = "force_persistent_boot_device"
	always, _ := model.ParseBool(r.Node.DriverInfo[key])
	choice := strings.ToLower(model.Text(r.Node.DriverInfo, key))
	return always || choice == "always" || (usually && choice != "never")
}

func (r *Run) overrideForPlan(ctx context.Context, want drivers.BootOverride) error {
	if machine, err := r.connect(implementation(r.Node, "management")); machine == nil {
		return err
	}
	return r.override(ctx, want)
}

// override sets the boot device, and remembers a lasting wish that the BMC will forget.
func (r *Run) override(ctx context.Context, want drivers.BootOverride) error {
	machine, err := r.management()
	if err != nil {
		return err
	}
	if err := r.Ledger.Held(ctx); err != nil {
		return err
	}
	held, err := machine.SetBootOverride(ctx, want)
	if err != nil {
		return err
	}
	forgetful, _ := model.ParseBool(r.Node.DriverInfo["ipmi_force_boot_device"])
	r.edit(func(node *model.Node) {
		node.Learned.BootDevice = ""
		if want.Persistent && (forgetful || !held.Persistent) {
			node.Learned.BootDevice = string(want.Device)
		}
		if held.Mode != drivers.BootModeUnknown && node.BootMode != "" {
			node.BootMode = string(held.Mode)
		}
	})
	return nil
}

// rearmBootDevice sets again, before a power-on that follows no step that set it, an override that the last boot used up.
func (r *Run) rearmBootDevice(ctx context.Context) error {
	if !r.Plan.Aside() && (r.Plan.Operation != model.OpService || r.Node.Learned.InstanceDown) {
		return nil
	}
	remembered := drivers.BootDevice(r.Node.Learned.BootDevice)
	if r.Plan.Suspended == nil && remembered == drivers.BootNone {
		return nil
	}
	boot, err := r.Ledger.Boot(ctx)
	switch {
	case err != nil:
		return err
	case boot != nil && (r.Plan.Suspended != nil || remembered == styleOf(r.Node).device):
		_, err := r.setBootDevice(ctx)
		return err
	case remembered != drivers.BootNone:
		return r.overrideForPlan(ctx, drivers.BootOverride{Device: remembered, Persistent: true, Mode: bootMode(r.Node)})
	default:
		return nil
	}
}
