package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/raid"
)

// controllers reads the RAID controllers, and notes their volumes in the node's raid_config.
func (r *Run) controllers(ctx context.Context) ([]drivers.Controller, error) {
	controllers, err := read(ctx, r, drivers.RAID.Controllers)
	if err != nil {
		return nil, err
	}
	disks, err := plan.Recode[[]any](drivers.LogicalDisks(controllers))
	r.noteRAID(model.Object{"logical_disks": disks})
	return controllers, err
}

func (r *Run) noteRAID(config model.Object) {
	config["last_updated"] = r.Store.Now().UTC().Format(time.DateTime + ".000000")
	r.edit(func(node *model.Node) { node.RAIDConfig = config })
}

// createVolumes makes the next volume that is missing, and comes back for the rest.
func (r *Run) createVolumes(ctx context.Context) (Result, error) {
	requested := *r.step().Requested
	target, err := plan.RAIDTarget(r.Node, requested)
	if err != nil {
		return done, err
	}
	controllers, err := r.controllers(ctx)
	if err != nil {
		return done, err
	}
	missing, err := raid.Plan(target, controllers)
	if err != nil {
		return done, err
	}
	missing = slices.DeleteFunc(missing, func(volume drivers.NewVolume) bool {
		if volume.Root {
			return !plan.BoolArgument(requested, "create_root_volume", true)
		}
		return !plan.BoolArgument(requested, "create_nonroot_volumes", true)
	})
	if len(missing) == 0 {
		return r.endChange(ctx)
	}
	if drives := passedThrough(controllers, missing[0]); len(drives) > 0 {
		return startChange(ctx, r, plan.SubjectModes, func(machine drivers.RAIDPreparer) (drivers.Receipt, error) {
			return machine.ConvertDrives(ctx, missing[0].Controller, drives)
		}, *r.step())
	}
	// Each volume must leave fewer missing. Otherwise a BMC that makes the wrong one would be asked without end.
	next := *r.step()
	if r.Plan.Change == nil {
		if next.MissingVolumes = len(missing); next.MissingVolumes == r.step().MissingVolumes {
			return done, fmt.Errorf("the BMC made a volume that is not the one asked for; it now has %v",
				drivers.LogicalDisks(controllers))
		}
	}
	return startChange(ctx, r, plan.SubjectVolumes, func(machine drivers.RAID) (drivers.Receipt, error) {
		return machine.CreateVolume(ctx, missing[0])
	}, next)
}

// deleteVolumes destroys one volume, and comes back for the rest.
func (r *Run) deleteVolumes(ctx context.Context) (Result, error) {
	controllers, err := r.controllers(ctx)
	if err != nil {
		return done, err
	}
	volumes := drivers.LogicalDisks(controllers)
	if len(volumes) == 0 {
		return r.endChange(ctx)
	}
	if err := r.checkReplacement(controllers); err != nil {
		return done, err
	}
	return startChange(ctx, r, plan.SubjectVolumes, func(machine drivers.RAID) (drivers.Receipt, error) {
		return machine.DeleteVolume(ctx, volumes[0].Controller, volumes[0].ID)
	}, *r.step())
}

// checkReplacement keeps volumes from being destroyed for a configuration that cannot be made.
func (r *Run) checkReplacement(controllers []drivers.Controller) error {
	requested := *r.step().Requested
	if !plan.BoolArgument(requested, "delete_existing", false) || r.Plan.Change != nil {
		return nil
	}
	target, err := plan.RAIDTarget(r.Node, requested)
	if err != nil {
		return err
	}
	emptied := slices.Clone(controllers)
	for i := range emptied {
		emptied[i].Volumes = nil
		if emptied[i].HBAMode { // It offers its other levels only once it is converted.
			emptied[i].Levels = nil
		}
	}
	if _, err := raid.Plan(target, emptied); err != nil {
		return fmt.Errorf("the old volumes are kept, since the new ones would not fit: %w", err)
	}
	return nil
}

// noteAgentRAID takes over the result of one of the agent's RAID steps.
func (r *Run) noteAgentRAID(requested model.RequestedStep, result json.RawMessage) {
	switch requested.String() {
	case "raid.create_configuration", "raid.apply_configuration":
		var config model.Object
		if model.Decode(result, &config) == nil && config != nil {
			r.noteRAID(config)
		}
	case "raid.delete_configuration":
		r.edit(func(node *model.Node) {
			node.RAIDConfig = model.Object{}
			delete(node.Properties, "root_device")
		})
	}
}

func hasSoftwareRAID(node *model.Node) bool {
	return slices.ContainsFunc([]model.Object{node.TargetRAIDConfig, node.RAIDConfig}, func(config model.Object) bool {
		disks, _ := config["logical_disks"].([]any)
		return slices.ContainsFunc(disks, func(item any) bool {
			disk, _ := item.(model.Object)
			return disk["controller"] == "software"
		})
	})
}
