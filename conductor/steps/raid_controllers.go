package steps

import (
	"context"
	"errors"
	"slices"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/openfiles"
)

// prepareRAID switches the machine on: a controller without power runs no job, and may not even be listed.
func (r *Run) prepareRAID(ctx context.Context) (Result, error) {
	state, err := r.ReadPower(ctx)
	if err != nil {
		return done, err
	}
	if state == model.PowerOn {
		return expand(plan.Named(plan.StepWaitForRAID)...), nil
	}
	waitForRAID := model.Step{Name: plan.StepWaitForRAID, JustStarted: true}
	return expand(model.Step{Name: plan.StepStartMachine}, waitForRAID), nil
}

// waitForRAID goes on after the time of a POST whatever the BMC says, as Ironic does.
func (r *Run) waitForRAID(ctx context.Context) (Result, error) {
	ready, err := r.raidReady(ctx)
	if openfiles.IsShortage(err) {
		return done, err
	}
	if ready || r.waited() > r.POSTTime || (err != nil && !Retryable(err)) {
		return done, nil // The request itself will say what is wrong.
	}
	return wait("the RAID controllers to be ready", r.POSTTimeout(), postRecheck, ""), nil
}

func (r *Run) raidReady(ctx context.Context) (bool, error) {
	if ready, err := read(ctx, r, drivers.RAIDPreparer.RAIDReady); !ready || err != nil || !r.step().JustStarted {
		return ready && err == nil, err
	}
	progress, err := r.bootProgress(ctx)
	if err != nil || progress.State == drivers.POSTRunning {
		return false, err
	}
	controllers, err := read(ctx, r, drivers.RAID.Controllers)
	return slices.ContainsFunc(controllers, func(c drivers.Controller) bool { return c.RAID && len(c.Drives) > 0 }), err
}

// freeDrives makes a Dell's drives usable once its volumes are gone: it clears foreign volumes and ends HBA mode.
func (r *Run) freeDrives(ctx context.Context) (Result, error) {
	if !plan.IsDell(r.Node) {
		return done, nil
	}
	controllers, err := r.controllers(ctx)
	var foreign, modes []model.Step
	for _, controller := range controllers {
		if controller.RAID {
			foreign = append(foreign, model.Step{Name: plan.StepClearForeign, Controller: controller.ID})
		}
		if controller.HBAMode {
			modes = append(modes, model.Step{Name: plan.StepSetRAIDMode, Controller: controller.ID})
		}
	}
	return expand(append(foreign, modes...)...), err
}

// clearForeign drops the volumes that drives have brought along from another controller.
func (r *Run) clearForeign(ctx context.Context) (Result, error) {
	ask := func(machine drivers.RAIDPreparer) (drivers.Receipt, error) {
		return machine.ClearForeign(ctx, r.step().Controller)
	}
	result, err := startChange(ctx, r, plan.SubjectForeign, ask)
	if errors.Is(err, drivers.ErrNotFound) || errors.Is(err, drivers.ErrUnsupported) {
		return done, nil
	}
	return result, err
}

func (r *Run) setRAIDMode(ctx context.Context) (Result, error) {
	return startChange(ctx, r, plan.SubjectModes, func(machine drivers.RAIDPreparer) (drivers.Receipt, error) {
		return machine.SetRAIDMode(ctx, r.step().Controller)
	})
}

// notInRAIDMode names the controllers and drives that pass their disks through.
func notInRAIDMode(controllers []drivers.Controller) []string {
	var ids []string
	for _, controller := range controllers {
		if controller.HBAMode {
			ids = append(ids, controller.ID)
		}
		for _, drive := range controller.Drives {
			if drive.PassThrough {
				ids = append(ids, drive.ID)
			}
		}
	}
	return ids
}

// passedThrough names the drives that have to be converted before the volume can be made.
func passedThrough(controllers []drivers.Controller, volume drivers.NewVolume) []string {
	isOther := func(controller drivers.Controller) bool { return controller.ID != volume.Controller }
	unconverted := notInRAIDMode(slices.DeleteFunc(slices.Clone(controllers), isOther))
	isConverted := func(id string) bool { return !slices.Contains(unconverted, id) }
	return slices.DeleteFunc(slices.Clone(volume.Drives), isConverted)
}
