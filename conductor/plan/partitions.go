package plan

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/internal/boolean"
)

// IsPartitionImage goes by a client's image_type. Without one, an image that comes with a kernel or ramdisk is a
// partition image.
func IsPartitionImage(node *model.Node) bool {
	info := node.InstanceInfo
	if kind := model.Text(info, "image_type"); kind != "" && !node.Learned.Image.OwnType {
		return kind == model.PartitionImage
	}
	return model.Text(info, "image_source") != "" && model.Text(info, "kernel")+model.Text(info, "ramdisk") != ""
}

// PartitionLayout is what the agent is to make around a partition image. It is nil for a whole disk.
func (s Settings) PartitionLayout(node *model.Node) (*agent.Layout, error) {
	if !IsPartitionImage(node) {
		return nil, nil
	}
	info := node.InstanceInfo
	var failures []error
	size := func(key string) int64 {
		number, err := strconv.ParseUint(cmp.Or(model.Text(info, key), "0"), 10, 20)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s in instance_info must be a whole number", key))
		}
		return int64(number)
	}
	layout := &agent.Layout{
		RootGB: size("root_gb"), SwapMB: size("swap_mb"), EphemeralMB: size("ephemeral_gb") * 1024,
		BootMode: string(s.BootModeOf(node)), BootOption: "local", DiskLabel: capability(node, "disk_label"),
	}
	layout.RootMB = layout.RootGB * 1024
	if layout.EphemeralMB > 0 {
		layout.EphemeralFormat = cmp.Or(model.Text(info, "ephemeral_format"), "ext4")
	}
	layout.PreserveEphemeral, _ = boolean.Parse(info["preserve_ephemeral"])
	if layout.RootMB == 0 && failures == nil {
		return nil, errors.New("a partition image needs root_gb in instance_info; for a whole-disk image, " +
			"set image_type to whole-disk")
	}
	return layout, errors.Join(failures...)
}
