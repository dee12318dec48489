package drivers

import (
	"context"
)

const GiB = 1 << 30

// Controller is one storage subsystem.
type Controller struct {
	ID string
	// RAID is false for a controller that cannot make volumes.
	RAID bool
	// HBAMode marks a Dell controller that has few RAID levels or none until SetRAIDMode.
	HBAMode bool
	// Levels is in Ironic's words ("1", "1+0"), and empty if the BMC does not say.
	Levels  []string
	Drives  []Drive
	Volumes []Volume
}

// Drive is one physical disk.
type Drive struct {
	ID    string
	Bytes int64
	// Type is "hdd" or "ssd", and Interface "sas", "sata", "nvme" and so on; either may be empty.
	Type, Interface string
	// Unusable marks a failed drive or a hot spare.
	Unusable bool
	// PassThrough marks a Dell drive that joins no volume until ConvertDrives.
	PassThrough bool
}

// Volume is one RAID volume. Drives that are merely passed through are not volumes.
type Volume struct {
	ID, Name string
	Level    string
	Bytes    int64
	Drives   []string
}

// NewVolume is a volume to create.
type NewVolume struct {
	Controller string `json:"controller"`
	Name       string `json:"name,omitempty"`
	Level      string `json:"level"`
	// Bytes is 0 for all the space that is left on the drives.
	Bytes  int64    `json:"bytes,omitempty"`
	Drives []string `json:"drives"`
	Root   bool     `json:"root,omitempty"`
}

// LogicalDisk is one entry of a node's raid_config.logical_disks.
type LogicalDisk struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Controller string `json:"controller"`
	SizeGB     int64  `json:"size_gb"`
	Level      string `json:"raid_level"`
}

// LogicalDisks reports the volumes as Ironic's raid_config does. It is never nil.
func LogicalDisks(controllers []Controller) []LogicalDisk {
	disks := []LogicalDisk{}
	for _, controller := range controllers {
		for _, v := range controller.Volumes {
			disks = append(disks, LogicalDisk{
				ID: v.ID, Name: v.Name, Controller: controller.ID, SizeGB: v.Bytes / GiB, Level: v.Level,
			})
		}
	}
	return disks
}

// RAID reads and changes hardware RAID. Finish one change, with its reboot, before starting the
// next: Dell takes one job for each controller, and Controllers does not show a pending change.
// raid.Plan says what to create.
type RAID interface {
	// Controllers is empty for a machine that shows no storage. It fails rather than leave out a
	// part that the BMC lists and cannot show.
	Controllers(ctx context.Context) ([]Controller, error)
	// CreateVolume asks for the change at once where the BMC can, else at the next boot.
	CreateVolume(ctx context.Context, volume NewVolume) (Receipt, error)
	// DeleteVolume destroys a volume and its data. One that does not exist is no error.
	DeleteVolume(ctx context.Context, controller, volume string) (Receipt, error)
}

// RAIDPreparer gets Dell's controllers and drives into the state in which they take volumes.
type RAIDPreparer interface {
	// RAIDReady is false while a Dell cannot run RAID jobs at once: when the machine is off, and until
	// a minute or so after POST. It is true for other makes.
	RAIDReady(ctx context.Context) (bool, error)
	// ClearForeign destroys the volumes that drives have brought from another controller. It fails
	// with ErrNotFound if there are none, and with ErrUnsupported if the BMC or controller cannot.
	ClearForeign(ctx context.Context, controller string) (Receipt, error)
	// ConvertDrives takes drives out of PassThrough. They shrink a little, so plan again afterwards.
	ConvertDrives(ctx context.Context, controller string, drives []string) (Receipt, error)
	// SetRAIDMode ends HBAMode at the next boot. For a controller in RAID mode it writes nothing.
	SetRAIDMode(ctx context.Context, controller string) (Receipt, error)
}
