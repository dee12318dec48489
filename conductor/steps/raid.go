package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/raid"
)

var logicalDiskKeys = []string{
	"size_gb", "raid_level", "volume_name", "is_root_volume", "share_physical_disks", "disk_type", "interface_type",
	"number_of_physical_disks", "controller", "physical_disks",
}

// raidTarget is the task's own raid_config, or else the node's target.
func raidTarget(node *model.Node, task model.RequestedStep) (raid.Target, error) {
	config, given := task.Args["raid_config"].(model.Object)
	if !given {
		config = node.TargetRAIDConfig
	}
	// A misspelt physical_disks would put the volume on other drives.
	disks, _ := config["logical_disks"].([]any)
	for _, disk := range disks {
		keys, _ := disk.(model.Object)
		if err := refuseUnknownKeys(keys, logicalDiskKeys); err != nil && given {
			return raid.Target{}, fmt.Errorf("in a logical disk, %w", err)
		}
	}
	target, err := recode[raid.Target](config)
	if err != nil {
		return target, fmt.Errorf("the RAID configuration: %w", err)
	}
	if len(target.LogicalDisks) == 0 {
		return target, errors.New("the node has no target_raid_config")
	}
	return target, nil
}

func option(task model.RequestedStep, name string, usual bool) bool {
	if value, ok := model.ParseBool(task.Args[name]); ok {
		return value
	}
	return usual
}

func raidSteps(node *model.Node, task model.RequestedStep) ([]model.Step, error) {
	if _, err := raidTarget(node, task); err != nil {
		return nil, err
	}
	if option(task, "delete_existing", false) {
		return named(stepPrepareRAID, stepDeleteVolumes, stepFreeDrives, stepCreateVolumes), nil
	}
	return named(stepPrepareRAID, stepCreateVolumes), nil
}

// controllers also keeps the node's raid_config true.
func (r *Run) controllers(ctx context.Context) ([]drivers.Controller, error) {
	controllers, err := read(ctx, r, drivers.RAID.Controllers)
	if err != nil {
		return nil, err
	}
	disks, err := recode[[]any](drivers.LogicalDisks(controllers))
	r.noteRAID(model.Object{"logical_disks": disks})
	return controllers, err
}

func (r *Run) noteRAID(config model.Object) {
	config["last_updated"] = r.Store.Now().UTC().Format(time.DateTime + ".000000")
	r.edit(func(node *model.Node) { node.RAIDConfig = config })
}

// createVolumes makes the next volume that is missing, and comes back for the rest.
func (r *Run) createVolumes(ctx context.Context) (Result, error) {
	task := *r.step().Requested
	target, err := raidTarget(r.Node, task)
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
			return !option(task, "create_root_volume", true)
		}
		return !option(task, "create_nonroot_volumes", true)
	})
	if len(missing) == 0 {
		return r.endJob(ctx)
	}
	if drives := passedThrough(controllers, missing[0]); len(drives) > 0 {
		return startJob(ctx, r, subjectModes, func(machine drivers.RAIDPreparer) (drivers.Receipt, error) {
			return machine.ConvertDrives(ctx, missing[0].Controller, drives)
		}, *r.step())
	}
	// A BMC that makes something else than it was asked for would be asked without end.
	next := *r.step()
	if r.Plan.Change == nil {
		if next.MissingVolumes = len(missing); next.MissingVolumes == r.step().MissingVolumes {
			return done, fmt.Errorf("the BMC made a volume that is not the one asked for; it now has %v", drivers.LogicalDisks(controllers))
		}
	}
	return startJob(ctx, r, subjectVolumes, func(machine drivers.RAID) (drivers.Receipt, error) {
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
		return r.endJob(ctx)
	}
	if err := r.checkReplacement(controllers); err != nil {
		return done, err
	}
	return startJob(ctx, r, subjectVolumes, func(machine drivers.RAID) (drivers.Receipt, error) {
		return machine.DeleteVolume(ctx, volumes[0].Controller, volumes[0].ID)
	}, *r.step())
}

// checkReplacement keeps volumes from being destroyed for a configuration that cannot be made.
func (r *Run) checkReplacement(controllers []drivers.Controller) error {
	task := *r.step().Requested
	if !option(task, "delete_existing", false) || r.Plan.Change != nil {
		return nil
	}
	target, err := raidTarget(r.Node, task)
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
func (r *Run) noteAgentRAID(task model.RequestedStep, result json.RawMessage) {
	switch task.String() {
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
