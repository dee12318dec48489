package agent

import (
	"context"

	"unironic/drivers"
)

// Partitions names what writing an image made. Any may be empty for a whole-disk image.
type Partitions struct {
	Root string `json:"root uuid"`
	EFI  string `json:"efi system partition uuid"`
	// PReP is the boot partition of a POWER machine.
	PReP string `json:"PReP Boot partition uuid"`
}

// PartitionUUIDs reports on the image written last.
func (c *Client) PartitionUUIDs(ctx context.Context) (Partitions, error) {
	var partitions Partitions
	if err := c.call(ctx, "standby.get_partition_uuids", nil, &partitions); err != nil {
		return Partitions{}, c.failed("read the partition UUIDs", err)
	}
	return partitions, nil
}

// InstallBootloader starts making the written image bootable. For a whole-disk image on software
// RAID, set Root to instance_info image_rootfs_uuid if there is one.
func (c *Client) InstallBootloader(ctx context.Context, partitions Partitions, mode drivers.BootMode) (Command, error) {
	params := map[string]any{"root_uuid": nil}
	for key, value := range map[string]string{
		"root_uuid":            partitions.Root,
		"efi_system_part_uuid": partitions.EFI,
		"prep_boot_part_uuid":  partitions.PReP,
		"target_boot_mode":     string(mode),
	} {
		if value != "" {
			params[key] = value
		}
	}
	command, err := c.send(ctx, "image.install_bootloader", params, false)
	if err != nil {
		return Command{}, c.failed("install the boot loader", err)
	}
	return command, nil
}

// PowerOff asks the ramdisk to shut down. Only the BMC can tell when it has.
func (c *Client) PowerOff(ctx context.Context) error {
	command, err := c.send(ctx, "standby.power_off", nil, false)
	if err == nil && command.Status == Failed {
		err = command.failure()
	}
	if err != nil {
		return c.failed("power off", err)
	}
	return nil
}

// RebootCommand is the name under which the agent lists a Reboot.
const RebootCommand = "run_image"

// Reboot has the ramdisk flush its disks and restart the machine. Only the agent's silence tells when it has.
func (c *Client) Reboot(ctx context.Context) (Command, error) {
	command, err := c.send(ctx, "standby."+RebootCommand, nil, false)
	if err != nil {
		return Command{}, c.failed("reboot", err)
	}
	return command, nil
}

// Sync flushes the ramdisk's buffers to disk.
func (c *Client) Sync(ctx context.Context) error {
	if err := c.call(ctx, "standby.sync", nil, nil); err != nil {
		return c.failed("flush the disks", err)
	}
	return nil
}

// Lockdown has the agent stop serving and take the network down, on a machine that must stay on. Call Sync first. The
// answer may be lost, so the proof of success is that Commands then fails with ErrUnreachable.
func (c *Client) Lockdown(ctx context.Context) error {
	if err := c.call(ctx, "system.lockdown", nil, nil); err != nil {
		return c.failed("lock the agent down", err)
	}
	return nil
}
