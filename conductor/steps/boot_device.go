package steps

import (
	"cmp"
	"context"
	"fmt"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
	"unironic/pxe"
)

// checkBoot fails a boot that the BMC cannot do, while the machine is still untouched.
func (r *Run) checkBoot(ctx context.Context) (Result, error) {
	machine, err := bmc[drivers.BootChecker](r)
	if err != nil {
		return done, err
	}
	want := drivers.BootOverride{Device: plan.BootStyleOf(r.Node).Device, Mode: plan.RequestedBootMode(r.Node)}
	return done, machine.CheckBoot(ctx, want)
}

// setBootDevice points the machine at the boot under way.
func (r *Run) setBootDevice(ctx context.Context) (Result, error) {
	if plan.BootStyleOf(r.Node).IsFake() {
		return done, nil
	}
	want, err := r.bootOverride(ctx)
	if err != nil {
		return done, err
	}
	return r.overrideForPlan(ctx, want)
}

// bootOverride is what the boot under way needs: as a rule one-time for an agent, and persistent for an instance.
func (r *Run) bootOverride(ctx context.Context) (drivers.BootOverride, error) {
	boot, record, err := r.currentBoot(ctx)
	if err != nil {
		return drivers.BootOverride{}, err
	}
	style := plan.BootStyleOf(r.Node)
	want := drivers.BootOverride{
		Device: style.Device, Persistent: plan.OverridePersists(r.Node, !boot.RunsAgent),
		Mode: plan.RequestedBootMode(r.Node),
	}
	if r.Node.BootMode == "" {
		// Some protocols set the mode with every override, and would fall back to BIOS.
		want.Mode = r.BootModeOf(r.Node)
	}
	if style.Method == pxe.MethodISO && !style.IsVirtualMedia() {
		want.URL = record.ISOURL(r.mediaURLOf(record))
	}
	return want, nil
}

func (r *Run) bootFromDisk(ctx context.Context) (Result, error) {
	// Lenovo's firmware stops at a restoration screen if the override follows the agent's new boot entry.
	if plan.MadeBy(r.Node, "lenovo") && r.BootModeOf(r.Node) == drivers.BootModeUEFI {
		r.edit(func(node *model.Node) { node.Learned.BootDevice = "" })
		return expand(plan.Named(plan.StepClearOverride)...), nil
	}
	return r.overrideForPlan(ctx, drivers.BootOverride{
		Device: drivers.BootDisk, Persistent: plan.OverridePersists(r.Node, true), Mode: r.BootModeOf(r.Node),
	})
}

// overrideForPlan sets the boot device, and gives the BMC a moment to show it. One that never does may
// obey it all the same, so the boot goes on.
func (r *Run) overrideForPlan(ctx context.Context, want drivers.BootOverride) (Result, error) {
	machine, offered, err := through[drivers.Management](r, "management")
	if !offered {
		return done, err
	}
	held := want
	shown, result, err := r.writeOnce(ctx, bmcWrite{
		what: "the boot override", showTime: r.lateTaskTime(), taskTime: r.PowerTimeout,
		send: func() (_ acceptance, err error) {
			r.noteOwnOverride(want)
			held, err = machine.SetBootOverride(ctx, want)
			return overrideAcceptance(held, held.Device == want.Device), err
		},
		shows: func() (_ bool, err error) {
			if !r.Plan.Progress.Write.Accepted && !r.showsOverridesTruly() {
				return false, nil
			}
			held, err = machine.BootOverride(ctx)
			// After a lost answer, an older override must not pass for this one.
			exact := held.URL == want.URL && held.Persistent == want.Persistent
			return held.Device == want.Device && (exact || r.Plan.Progress.Write.Accepted), err
		},
	})
	if err == nil && result.Wait == nil {
		r.noteOverride(want, held, shown)
	}
	return result, err
}

func overrideAcceptance(held drivers.BootOverride, right bool) acceptance {
	return acceptance{shown: right && held.Task == "", task: held.Task, taskDecides: right && held.Task != ""}
}

// showsOverridesTruly reports whether an override that shows is one that the next boot will follow.
func (r *Run) showsOverridesTruly() bool {
	return !plan.ProtocolOf(r.Node, "management").ShowsSpentOverride && r.Node.Learned.OverrideWarning == ""
}

// noteOwnOverride records what the plan has to take back. It comes before the write, which may take effect
// though it fails.
func (r *Run) noteOwnOverride(want drivers.BootOverride) {
	if want.Device != drivers.BootDisk {
		r.edit(func(node *model.Node) { node.Learned.Override = string(want.Device) })
	}
}

// noteOverride remembers a persistent override that the BMC will forget, and warns of one that it does not show.
func (r *Run) noteOverride(want, held drivers.BootOverride, shown bool) {
	warning := ""
	if !shown {
		warning = fmt.Sprintf(
			"The BMC accepted the boot override %s, and shows %s: the machine may follow its own boot order.",
			want.Device, cmp.Or(held.Device, "none"))
		r.warn("boot_override_not_shown", warning)
	}
	forgetful := registry.ForcesBootDevice(r.Node.DriverInfo)
	r.edit(func(node *model.Node) {
		node.Learned.BootDevice, node.Learned.OverrideWarning = "", warning
		if want.Persistent && (forgetful || !held.Persistent) {
			node.Learned.BootDevice = string(want.Device)
		}
		if r.Plan != nil && r.Plan.Operation == model.OpDeploy && node.BootMode == "" {
			node.Learned.DeployedBootMode = string(want.Mode)
		}
		if node.Learned.Override != string(want.Device) {
			node.Learned.Override = ""
		}
		if held.Mode != drivers.BootModeUnknown && node.BootMode != "" {
			node.BootMode = string(held.Mode)
		}
	})
}

// clearOverride takes back the plan's override, since some BMCs keep even a one-time one.
func (r *Run) clearOverride(ctx context.Context) (Result, error) {
	ours := drivers.BootOverride{Device: drivers.BootDevice(r.Node.Learned.Override)}
	machine, offered, err := through[drivers.Management](r, "management")
	if !offered || ours.Device == drivers.BootNone {
		return done, err
	}
	_, result, err := r.writeOnce(ctx, bmcWrite{
		what: "the clearing of the boot override",
		send: func() (acceptance, error) {
			held, err := r.takeBackOverride(ctx, machine, ours)
			return overrideAcceptance(held, true), err
		},
	})
	if err == nil && result.Wait == nil {
		r.edit(func(node *model.Node) { node.Learned.Override, node.Learned.BootDevice = "", "" })
	}
	return result, err
}

func (r *Run) takeBackOverride(
	ctx context.Context, machine drivers.Management, ours drivers.BootOverride,
) (drivers.BootOverride, error) {
	hidden := r.Node.Learned.OverrideWarning != ""
	if clearer, ok := machine.(drivers.OverrideClearer); ok {
		return clearer.ClearBootOverride(ctx, ours, hidden)
	}
	held, err := machine.BootOverride(ctx)
	if err != nil || (held.Device != ours.Device && !hidden) {
		return held, err
	}
	return machine.SetBootOverride(ctx, drivers.BootOverride{
		Device: drivers.BootDisk, Persistent: held.Persistent, Mode: r.BootModeOf(r.Node),
	})
}

// override sets the boot device for a caller that cannot wait for it to show.
func (r *Run) override(ctx context.Context, want drivers.BootOverride) error {
	machine, err := r.management()
	if err != nil {
		return err
	}
	if err := r.mayWrite(ctx); err != nil {
		return err
	}
	held, err := machine.SetBootOverride(ctx, want)
	if err == nil {
		r.noteOverride(want, held, held.Device == want.Device)
	}
	return err
}

// rearmBootDevice is for right before a power-on. If the last boot has used up an override that is still wanted,
// it returns steps that set it again and come back to this one. Otherwise it returns nil.
func (r *Run) rearmBootDevice() []model.Step {
	if !r.Plan.KeepsState() && (r.Plan.Operation != model.OpService || r.Node.Learned.InstanceDown) {
		return nil
	}
	remembered := drivers.BootDevice(r.Node.Learned.BootDevice)
	if r.Plan.Suspended == nil && remembered == drivers.BootNone {
		return nil
	}
	switch previous := r.Plan.Steps[max(r.Plan.Next-1, 0)]; previous.Name {
	case plan.StepSetBootDevice, plan.StepBootFromDisk, plan.StepRearmOverride:
		return nil
	default:
		return append(plan.Named(plan.StepRearmOverride), *r.step())
	}
}

// rearmOverride is optional: as in Ironic, the machine is switched on even if it fails.
func (r *Run) rearmOverride(ctx context.Context) (Result, error) {
	remembered := drivers.BootDevice(r.Node.Learned.BootDevice)
	boot, err := r.Store.Boot(ctx)
	switch {
	case err != nil:
		return done, err
	case boot != nil && (r.Plan.Suspended != nil || remembered == plan.BootStyleOf(r.Node).Device):
		return r.setBootDevice(ctx)
	case remembered != drivers.BootNone:
		return r.overrideForPlan(ctx, drivers.BootOverride{
			Device: remembered, Persistent: true, Mode: r.BootModeOf(r.Node),
		})
	default:
		return done, nil
	}
}
