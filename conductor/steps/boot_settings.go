package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

const (
	settingOn  = "on"
	settingOff = "off"
)

// bootSetting is a setting that many BMCs only stage, and show after the next POST.
type bootSetting struct {
	name string
	// read gives "" where the BMC shows no value.
	read    func(context.Context, drivers.BootSecurity) (string, error)
	write   func(context.Context, drivers.BootSecurity, string) error
	note    func(node *model.Node, shown string)
	pending func(*model.Node) *string
}

var bootModeSetting = bootSetting{
	name: plan.SettingBootMode,
	read: func(ctx context.Context, machine drivers.BootSecurity) (string, error) {
		mode, err := machine.BootMode(ctx)
		return string(mode), err
	},
	write: func(ctx context.Context, machine drivers.BootSecurity, mode string) error {
		return machine.SetBootMode(ctx, drivers.BootMode(mode))
	},
	note:    func(node *model.Node, shown string) { node.BootMode = shown },
	pending: func(node *model.Node) *string { return &node.Learned.PendingBootMode },
}

var secureBootSetting = bootSetting{
	name: plan.SettingSecureBoot,
	read: func(ctx context.Context, machine drivers.BootSecurity) (string, error) {
		on, err := machine.SecureBoot(ctx)
		return onOrOff(on), err
	},
	write: func(ctx context.Context, machine drivers.BootSecurity, state string) error {
		return machine.SetSecureBoot(ctx, state == settingOn)
	},
	note: func(node *model.Node, shown string) {
		node.SecureBoot = new(shown == settingOn)
		if shown == settingOff && node.Learned.PendingSecureBoot == "" {
			node.Learned.SecureBootIsOurs = false
		}
	},
	pending: func(node *model.Node) *string { return &node.Learned.PendingSecureBoot },
}

func onOrOff(on bool) string {
	if on {
		return settingOn
	}
	return settingOff
}

// noteShown puts the machine's value on the node. If that value was pending, it no longer is.
func (s bootSetting) noteShown(node *model.Node, shown string) {
	if pending := s.pending(node); *pending == shown {
		*pending = ""
	}
	s.note(node, shown)
}

func (r *Run) setPending(setting bootSetting, value string) {
	r.edit(func(node *model.Node) { *setting.pending(node) = value })
}

// readSetting also notes the value on the node.
func (r *Run) readSetting(ctx context.Context, setting bootSetting) (string, error) {
	machine, err := bmc[drivers.BootSecurity](r)
	if err != nil {
		return "", err
	}
	shown, err := setting.read(ctx, machine)
	if err == nil {
		r.edit(func(node *model.Node) { setting.noteShown(node, shown) })
	}
	return shown, err
}

func (r *Run) setBootMode(ctx context.Context) (Result, error) {
	return r.changeSetting(ctx, bootModeSetting, r.step().BootMode)
}

// matchBootMode gives the machine the mode that its boot was prepared for.
func (r *Run) matchBootMode(ctx context.Context) (Result, error) {
	pending := r.Node.Learned.PendingBootMode
	want := string(plan.RequestedBootMode(r.Node))
	if pending == "" && (want == "" || want == r.Node.BootMode) {
		return done, nil
	}
	if want == "" && r.Node.BootMode != "" {
		// The step keeps the mode, since the node's own changes when a POST applies the pending one.
		keep := model.Step{Name: plan.StepSetBootMode, BootMode: r.Node.BootMode, AfterPOST: r.step().AfterPOST}
		return expand(keep), nil
	}
	result, err := r.changeSetting(ctx, bootModeSetting, cmp.Or(want, string(r.BootModeOf(r.Node))))
	// As in Ironic, a boot goes on where the mode can be neither read nor set. Most such machines have only UEFI.
	if errors.Is(err, drivers.ErrUnsupported) && r.Node.BootMode == "" {
		if want == string(drivers.BootModeBIOS) {
			r.warn("boot_mode_unchanged", fmt.Sprintf("The boot mode was left as it is: %v.", err))
		}
		return done, nil
	}
	return result, err
}

func (r *Run) enableSecureBoot(ctx context.Context) (Result, error) {
	// The first release's plans start the instance next, and have no step that confirms the setting.
	next := r.Plan.Next + 1
	if !r.step().AtNextStart && next < len(r.Plan.Steps) && r.Plan.Steps[next].Name == plan.StepStartMachine {
		r.step().AtNextStart = true
		confirm := model.Step{
			Name: plan.StepConfirmSetting, Setting: plan.SettingSecureBoot, Requested: r.step().Requested,
		}
		r.Plan.Steps = slices.Insert(r.Plan.Steps, next+1, confirm)
	}
	return r.setSecureBoot(ctx, true)
}

func (r *Run) disableSecureBoot(ctx context.Context) (Result, error) {
	return r.setSecureBoot(ctx, false)
}

func (r *Run) setSecureBoot(ctx context.Context, on bool) (Result, error) {
	byClient := r.step().Required
	result, err := r.changeSetting(ctx, secureBootSetting, onOrOff(on))
	switch {
	case !on && errors.Is(err, drivers.ErrUnsupported) && r.Node.SecureBoot == nil:
		return done, nil
	case !byClient && (model.Refused(err, model.Unsupported) || errors.Is(err, drivers.ErrUnsupported)):
		// As in Ironic, a deploy goes on where secure boot can only be set by hand.
		r.warn("secure_boot_unchanged", fmt.Sprintf("Secure boot was left as it is: %v", err))
		return done, nil
	case err == nil && (on || byClient):
		r.edit(func(node *model.Node) { node.Learned.SecureBootIsOurs = !byClient })
	}
	return result, err
}

// changeSetting is done when the machine shows the value. The node records the value as pending before the BMC
// is asked, so that a later plan knows of the change if this one is cut off.
func (r *Run) changeSetting(ctx context.Context, setting bootSetting, want string) (Result, error) {
	if err := plan.Require[drivers.BootSecurity](r.Node, "management", "changing "+setting.name); err != nil {
		return done, err
	}
	pending := *setting.pending(r.Node)
	if r.Plan.Progress.Write != nil {
		return r.writeSetting(ctx, setting, want)
	}
	shown, err := r.readSetting(ctx, setting)
	switch {
	case err != nil:
		return done, err
	case pending != "" && pending != want && pending != shown && !r.step().AfterPOST:
		// Writing the current value may fail to cancel the staged one, so that gets its POST first.
		return done, fmt.Errorf("%w: %s is to become %s", drivers.ErrPending, setting.name, pending)
	case shown == want:
		r.setPending(setting, "")
		r.edit(func(node *model.Node) { setting.note(node, shown) })
		return done, nil
	case shown != "" && pending != want:
		r.setPending(setting, want) // The step starts again, so that this is committed before the write.
		return expand(*r.step()), nil
	default:
		return r.writeSetting(ctx, setting, want)
	}
}

func (r *Run) writeSetting(ctx context.Context, setting bootSetting, want string) (Result, error) {
	machine, err := bmc[drivers.BootSecurity](r)
	if err != nil {
		return done, err
	}
	holds := func() bool {
		// Some BMCs answer with a server error for as long as a change is staged.
		shown, err := r.readSetting(ctx, setting)
		return err == nil && shown == want
	}
	shown, result, err := r.writeOnce(ctx, bmcWrite{
		what: setting.name + " " + want, showTime: r.lateTaskTime() / 3,
		shows: func() (bool, error) { return holds(), nil },
		send: func() (acceptance, error) {
			if err := setting.write(ctx, machine, want); err != nil {
				return acceptance{}, err
			}
			// Nothing is pending where the BMC shows no value, since none would ever show.
			return acceptance{shown: holds() || *setting.pending(r.Node) == ""}, nil
		},
	})
	if err != nil && !Retryable(err) && !errors.Is(err, drivers.ErrPending) && r.Store.CheckLease(ctx) == nil {
		r.setPending(setting, "")
	}
	if shown || err != nil || result.Wait != nil || r.step().AtNextStart {
		return result, err
	}
	steps, err := r.postSequence(ctx, model.Step{Name: plan.StepConfirmSetting, Setting: setting.name})
	return expand(steps...), err
}

// confirmBootSetting waits for a POST to apply what is pending.
func (r *Run) confirmBootSetting(ctx context.Context) (Result, error) {
	setting := secureBootSetting
	if r.step().Setting == plan.SettingBootMode {
		setting = bootModeSetting
	}
	want, waited := *setting.pending(r.Node), r.waited()
	if want == "" {
		return done, nil
	}
	machine, err := bmc[drivers.BootSecurity](r)
	if err != nil {
		return done, err
	}
	shown, err := setting.read(ctx, machine)
	var progress drivers.BootProgress
	if err == nil && shown == want {
		progress, err = r.bootProgress(ctx)
	}
	switch {
	case err != nil && (!deviceMayRecover(err) || waited > r.POSTTimeout()):
		return done, err
	case err == nil && shown == want && (progress.State != drivers.POSTRunning || waited > r.POSTTime):
		r.edit(func(node *model.Node) { setting.noteShown(node, shown) })
		return done, nil
	case waited <= r.POSTTimeout():
		what := fmt.Sprintf("the machine to show %s %s", setting.name, want)
		return wait(what, r.POSTTimeout()+r.PowerTimeout, postRecheck, ""), nil
	}
	r.setPending(setting, "")
	err = fmt.Errorf("the BMC accepted %s %s, and still shows %s %s after the machine was started; "+
		"look at its console and the BMC's jobs",
		setting.name, want, cmp.Or(shown, "nothing"), r.POSTTimeout())
	if r.Plan.Operation == model.OpUndeploy { // A host must stay deletable.
		r.warn("secure_boot_unchanged", fmt.Sprintf("Secure boot was left as it is: %v.", err))
		return done, nil
	}
	return done, err
}

func (r *Run) resetSecureBootKeys(ctx context.Context) (Result, error) {
	machine, err := bmcToChange[drivers.BootSecurity](ctx, r)
	if err != nil {
		return done, err
	}
	return done, machine.ResetSecureBootKeys(ctx, drivers.SecureBootKeys(r.step().KeyReset))
}
