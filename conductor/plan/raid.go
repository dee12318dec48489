package plan

import (
	"errors"
	"fmt"

	"unironic/db/model"
	"unironic/drivers/raid"
)

var logicalDiskKeys = []string{
	"size_gb", "raid_level", "volume_name", "is_root_volume", "share_physical_disks", "disk_type", "interface_type",
	"number_of_physical_disks", "controller", "physical_disks",
}

// RAIDTarget is the requested step's own raid_config, or else the node's target.
func RAIDTarget(node *model.Node, requested model.RequestedStep) (raid.Target, error) {
	config, given := requested.Args["raid_config"].(model.Object)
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
	target, err := Recode[raid.Target](config)
	if err != nil {
		return target, fmt.Errorf("the RAID configuration: %w", err)
	}
	if len(target.LogicalDisks) == 0 {
		return target, errors.New("the node has no target_raid_config")
	}
	return target, nil
}

func raidSteps(node *model.Node, requested model.RequestedStep) ([]model.Step, error) {
	if _, err := RAIDTarget(node, requested); err != nil {
		return nil, err
	}
	if BoolArgument(requested, "delete_existing", false) {
		return Named(StepPrepareRAID, StepDeleteVolumes, StepFreeDrives, StepCreateVolumes), nil
	}
	return Named(StepPrepareRAID, StepCreateVolumes), nil
}
