package sim

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"
)

// Partitions is the layout made for a partition image. It is zero for a whole-disk image.
type Partitions struct {
	RootUUID                    string
	RootMB, SwapMB, EphemeralMB int
}

// planPartitions fails where the real agent does: on a missing key, or a layout larger than the disk.
func planPartitions(info object, disk Disk) (Partitions, error) {
	if info["image_type"] != "partition" {
		return Partitions{}, nil
	}
	for _, key := range []string{"preserve_ephemeral", "root_mb", "swap_mb", "ephemeral_mb", "ephemeral_format"} {
		if _, given := info[key]; !given {
			return Partitions{}, fmt.Errorf("KeyError: '%s'", key)
		}
	}
	size := func(key string) int {
		mb, _ := json.Number(fmt.Sprint(info[key])).Int64() // null is no partition
		return int(mb)
	}
	plan := Partitions{uuid.NewString(), size("root_mb"), size("swap_mb"), size("ephemeral_mb")}
	switch {
	case plan.RootMB <= 0:
		return plan, invalidParams(fmt.Sprintf("Root partition is too small for requested image. Root size: %d MB",
			plan.RootMB))
	case plan.RootMB+plan.SwapMB+plan.EphemeralMB > disk.SizeGiB<<10:
		return plan, failure("ImageWriteError", "Error writing image to device", "The partitions do not fit on %s",
			disk.Name)
	}
	return plan, nil
}

// uuids is the result of get_partition_uuids.
func (p Partitions) uuids(device string, mode BootMode) object {
	if p.RootUUID == "" {
		return object{"root uuid": "0x00000000"} // what the real agent finds on a GPT disk
	}
	found := object{
		"root uuid": p.RootUUID, "efi system partition uuid": nil, "partitions": object{"root": device + "2"},
	}
	if mode == UEFI {
		found["efi system partition uuid"] = "5A1D-0001"
	}
	return found
}
