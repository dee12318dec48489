package steps

import (
	"context"
	"errors"
	"slices"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/redfish"
)

// justStarted is the choice of a wait for a controller whose machine the step has switched on.
const justStarted = "started"

// prepareRAID switches the machine on: a controller without power runs no job, and may not even be listed.
func (r *Run) prepareRAID(ctx context.Context) (Result, error) {
	state, err := r.ReadPower(ctx)
	if err != nil {
		return done, err
	}
	if state == model.PowerOn {
		return expand(named(stepWaitForRAID)...), nil
	}
	return expand(model.Step{Name: stepStartMachine}, model.Step{Name: stepWaitForRAID, Choice: justStarted}), nil
}

// waitForRAID goes on after the time of a POST whatever the BMC says, as Ironic does.
func (r *Run) waitForRAID(ctx context.Context) (Result, error) {
	ready, err := r.raidReady(ctx)
	if ready || r.waited() > r.POSTTime || (err != nil && !Retryable(err)) {
		return done, nil // The request itself will say what is wrong.
	}
	return wait("the RAID controllers to be ready", r.postTimeout(), postRecheck, ""), nil
}

func (r *Run) raidReady(ctx context.Context) (bool, error) {
	machine, err := r.redfish()
	if err != nil {
		return false, err
	}
	if ready, err := machine.RAIDReady(ctx); !ready || err != nil || r.step().Choice != justStarted {
		return ready && err == nil, err
	}
	progress, err := machine.BootProgress(ctx)
	if err != nil || progress.State == drivers.POSTRunning {
		return false, err
	}
	controllers, err := machine.Controllers(ctx)
	return slices.ContainsFunc(controllers, func(c drivers.Controller) bool { return c.RAID && len(c.Drives) > 0 }), err
}

// freeDrives undoes what else keeps a Dell's drives from being used, once its volumes are gone.
func (r *Run) freeDrives(ctx context.Context) (Result, error) {
	if !isDell(r.Node) {
		return done, nil
	}
	controllers, err := r.controllers(ctx)
	var foreign, modes []model.Step
	for _, controller := range controllers {
		if controller.RAID {
			foreign = append(foreign, model.Step{Name: stepClearForeign, Choice: controller.ID})
		}
		if controller.HBAMode {
			modes = append(modes, model.Step{Name: stepSetRAIDMode, Choice: controller.ID})
		}
	}
	return expand(append(foreign, modes...)...), err
}

// clearForeign drops the volumes that drives have brought along from another controller.
func (r *Run) clearForeign(ctx context.Context) (Result, error) {
	result, err := r.startJob(ctx, subjectForeign, func(machine *redfish.Machine) (drivers.Receipt, error) {
		return machine.ClearForeign(ctx, r.step().Choice)
	})
	if errors.Is(err, drivers.ErrNotFound) || errors.Is(err, drivers.ErrUnsupported) {
		return done, nil
	}
	return result, err
}

func (r *Run) setRAIDMode(ctx context.Context) (Result, error) {
	return r.startJob(ctx, subjectModes, func(machine *redfish.Machine) (drivers.Receipt, error) {
		return machine.SetRAIDMode(ctx, r.step().Choice)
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
	unconverted := notInRAIDMode(slices.DeleteFunc(slices.Clone(controllers), func(c drivers.Controller) bool { return c.ID != volume.Controller }))
	return slices.DeleteFunc(slices.Clone(volume.Drives), func(id string) bool { return !slices.Contains(unconverted, id) })
}
