package redfish

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"unironic/drivers"
)

var (
	// raidTypes maps Ironic's RAID levels to Redfish's names, where those are not just "RAID" and the level.
	raidTypes = map[string]string{"1+0": "RAID10", "5+0": "RAID50", "6+0": "RAID60"}
	// volumeTypes is what BMCs showed before there was a RAIDType.
	volumeTypes = map[string]string{
		"NonRedundant": "0", "Mirrored": "1", "StripedWithParity": "5", "SpannedMirrors": "1+0", "SpannedStripesWithParity": "5+0",
	}
)

type storage struct {
	ID                   string `json:"Id"`
	Name                 string
	Drives               []link
	Volumes, Controllers link
	StorageControllers   []storageController
}

type storageController struct {
	MemberID                     string `json:"MemberId"`
	Name                         string
	SupportedRAIDTypes           []string
	SupportedControllerProtocols []string
	SupportedDeviceProtocols     []string
	SpeedGbps                    float64
	Status                       status
	Settings                     struct{ SettingsObject link } `json:"@Redfish.Settings"`
	Oem                          struct {
		Dell struct {
			DellStorageController struct{ ControllerMode string }
		}
	}
}

type drive struct {
	light
	Name, Model, Manufacturer, SerialNumber string
	Revision                                string
	MediaType, Protocol, HotspareType       string
	CapacityBytes                           number
	Status                                  status
	Links                                   struct{ Volumes []link }
	Oem                                     struct {
		Dell struct{ DellPhysicalDisk struct{ RaidStatus string } }
	}
}

type volume struct {
	ID                         string `json:"Id"`
	Name, RAIDType, VolumeType string
	CapacityBytes              number
	Links                      struct{ Drives []link }
}

func storageID(p part[storage]) string { return cmp.Or(p.fields.ID, p.link.id()) }

func driveID(p part[drive]) string { return cmp.Or(p.fields.ID, p.link.id()) }

func volumeID(p part[volume]) string { return cmp.Or(p.fields.ID, p.link.id()) }

// raidLevel is empty for "None".
func raidLevel(raidType string) string {
	for level, name := range raidTypes {
		if name == raidType {
			return level
		}
	}
	if level, isRAID := strings.CutPrefix(raidType, "RAID"); isRAID {
		return cleanName(level)
	}
	return ""
}

// Controllers reads each storage subsystem with its drives and volumes.
func (m *Machine) Controllers(ctx context.Context) ([]drivers.Controller, error) {
	return run(ctx, m, "read the RAID configuration", func(op *operation) ([]drivers.Controller, error) {
		system, err := op.system(ctx)
		if err != nil {
			return nil, err
		}
		dell, err := op.isDell(ctx, system)
		if err != nil {
			return nil, err
		}
		subsystems, err := op.storageOf(ctx, system, refuseGaps)
		if err != nil {
			return nil, err
		}
		var controllers []drivers.Controller
		for _, subsystem := range subsystems {
			controller, err := op.controller(ctx, subsystem, dell)
			if err != nil {
				return nil, err
			}
			controllers = append(controllers, controller)
		}
		return controllers, nil
	})
}

func (op *operation) storageOf(ctx context.Context, system *computerSystem, missing gaps) ([]part[storage], error) {
	members, err := op.listed(ctx, system.Storage, missing)
	if err != nil {
		return nil, err
	}
	return readParts[storage](ctx, op, members, missing)
}

// listed lists a collection. With refuseGaps only a 404 counts as empty, so that a refused list of volumes is not
// mistaken for one with nothing left to delete.
func (op *operation) listed(ctx context.Context, from link, missing gaps) ([]link, error) {
	if from == "" || missing == skipGaps {
		return op.optionalMembers(ctx, from)
	}
	members, err := op.members(ctx, from)
	if notFound(err) {
		return nil, nil
	}
	return members, err
}

func (op *operation) volumes(ctx context.Context, subsystem storage) ([]part[volume], error) {
	members, err := op.listed(ctx, subsystem.Volumes, refuseGaps)
	if err != nil {
		return nil, err
	}
	return readParts[volume](ctx, op, members, refuseGaps)
}

func (op *operation) controller(ctx context.Context, subsystem part[storage], dell bool) (drivers.Controller, error) {
	controller := drivers.Controller{ID: storageID(subsystem)}
	drives, err := readParts[drive](ctx, op, subsystem.fields.Drives, refuseGaps)
	if err != nil {
		return controller, err
	}
	var chips []storageController
	if subsystem.fields.Volumes != "" || dell {
		if chips, err = op.storageControllers(ctx, subsystem.fields, dell); err != nil {
			return controller, err
		}
	}
	controller.HBAMode = slices.ContainsFunc(chips, storageController.hbaMode)
	volumes, err := op.volumes(ctx, subsystem.fields)
	if err != nil {
		return controller, err
	}
	levels, listsLevels := raidLevels(chips)
	converts := dell && len(levels) > 0 && !isBOSS(subsystem.fields, chips)
	for _, p := range drives {
		if d := p.fields; !d.Status.absent() {
			controller.Drives = append(controller.Drives, drivers.Drive{
				ID: driveID(p), Bytes: d.CapacityBytes.value, Type: strings.ToLower(d.MediaType),
				Interface:   strings.ToLower(d.Protocol),
				Unusable:    d.Status.Health == "Critical" || (d.HotspareType != "" && d.HotspareType != "None"),
				PassThrough: converts && passedThrough(p, volumes),
			})
		}
	}
	if subsystem.fields.Volumes == "" {
		return controller, nil
	}
	controller.Levels = levels
	for _, p := range volumes {
		if level := p.fields.level(len(controller.Levels) > 0); level != "" {
			controller.Volumes = append(controller.Volumes, drivers.Volume{
				ID: volumeID(p), Name: cleanName(p.fields.Name), Level: level, Bytes: p.fields.CapacityBytes.value,
				Drives: drivesOf(p, drives),
			})
		}
	}
	// Dell shows NVMe drives on the processor as raw volumes of a subsystem with no controller.
	direct := len(chips) == 0 && len(volumes) > 0 && len(controller.Volumes) == 0
	controller.RAID = len(controller.Levels) > 0 || (!listsLevels && !direct)
	return controller, nil
}

// raidLevels returns the controllers' RAID levels, and whether any of them has a list of levels, even an empty one.
func raidLevels(chips []storageController) (levels []string, listed bool) {
	for _, chip := range chips {
		listed = listed || chip.SupportedRAIDTypes != nil
		for _, name := range chip.SupportedRAIDTypes {
			if level := raidLevel(name); level != "" && !slices.Contains(levels, level) {
				levels = append(levels, level)
			}
		}
	}
	return levels, listed
}

// storageControllers returns a subsystem's inline controllers. It also reads the linked ones if the inline ones list no
// RAID levels, or if withMode asks for Dell's controller mode.
func (op *operation) storageControllers(
	ctx context.Context, subsystem storage, withMode bool,
) ([]storageController, error) {
	chips := subsystem.StorageControllers
	if _, listed := raidLevels(chips); listed && !withMode {
		return chips, nil
	}
	linked, err := readMembers[storageController](ctx, op, subsystem.Controllers, skipGaps)
	for _, chip := range linked {
		chips = append(chips, chip.fields)
	}
	return chips, err
}

// level trusts the old VolumeType only on a RAID controller: an NVMe namespace is NonRedundant too.
func (v volume) level(onRAID bool) string {
	switch {
	case v.VolumeType == "RawDevice":
		return ""
	case v.RAIDType == "" && onRAID:
		return volumeTypes[v.VolumeType]
	}
	return raidLevel(v.RAIDType)
}

// drivesOf follows the links in either direction. A drive may be linked by another of its paths.
func drivesOf(v part[volume], drives []part[drive]) []string {
	var ids []string
	for _, d := range drives {
		isDrive := func(l link) bool { return strings.EqualFold(l.id(), d.link.id()) }
		isVolume := func(l link) bool { return normalPath(string(l)) == normalPath(string(v.link)) }
		if slices.ContainsFunc(v.fields.Links.Drives, isDrive) ||
			slices.ContainsFunc(d.fields.Links.Volumes, isVolume) {
			ids = append(ids, driveID(d))
		}
	}
	return ids
}
