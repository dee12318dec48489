package redfish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/drivers"
)

const dellRAIDMode = "RAID"

// RAIDReady asks Dell's Lifecycle Controller whether it takes real-time jobs.
func (m *Machine) RAIDReady(ctx context.Context) (bool, error) {
	return run(ctx, m, "check that the RAID controllers are ready", func(op *operation) (bool, error) {
		system, err := op.system(ctx)
		if err != nil {
			return false, err
		}
		if dell, err := op.isDell(ctx, system); err != nil || !dell {
			return err == nil, err
		}
		var status lifecycleStatus
		bmc, err := op.bmcOf(ctx, system)
		if err == nil {
			status, err = op.lifecycleStatus(ctx, bmc)
		}
		if err != nil && !errors.Is(err, drivers.ErrUnsupported) {
			return false, err
		}
		// NotApplicable means that no controller works in real time, so there is nothing to wait for.
		return slices.Contains([]string{dellReady, "NotApplicable", ""}, status.RTStatus), nil
	})
}

func (op *operation) isDell(ctx context.Context, system *computerSystem) (bool, error) {
	maker, err := op.maker(ctx, system)
	return maker.is("dell") || system.Links.Oem.Dell.DellRaidService != "", err
}

// ClearForeign runs Dell's ClearForeignConfig.
func (m *Machine) ClearForeign(ctx context.Context, controller string) (drivers.Receipt, error) {
	doing := fmt.Sprintf("clear the foreign configuration on %.100q", controller)
	return run(ctx, m, doing, func(op *operation) (drivers.Receipt, error) {
		target, _, err := op.dellRAIDAction(ctx, controller, "ClearForeignConfig")
		if err != nil {
			return drivers.Receipt{}, err
		}
		got, err := op.post(ctx, target, map[string]any{"TargetFQDD": controller})
		if r := refused(err); r != nil && r.mentions("STOR018") {
			return drivers.Receipt{}, r.as(drivers.ErrNotFound)
		} else if err != nil {
			return drivers.Receipt{}, jobPending(err)
		}
		return receipt(got, false), nil
	})
}

// ConvertDrives runs Dell's ConvertToRAID, which takes the drives by their ids.
func (m *Machine) ConvertDrives(ctx context.Context, controller string, drives []string) (drivers.Receipt, error) {
	doing := fmt.Sprintf("convert drives on %.100q to RAID mode", controller)
	return run(ctx, m, doing, func(op *operation) (drivers.Receipt, error) {
		target, subsystem, err := op.dellRAIDAction(ctx, controller, "ConvertToRAID")
		if err != nil {
			return drivers.Receipt{}, err
		}
		unlisted := func(id string) bool {
			return !slices.ContainsFunc(subsystem.Drives, func(l link) bool { return l.id() == id })
		}
		if len(drives) == 0 || slices.ContainsFunc(drives, unlisted) {
			if _, err := op.chosenDrives(ctx, subsystem, drives); err != nil {
				return drivers.Receipt{}, err
			}
		}
		got, err := op.post(ctx, target, map[string]any{"PDArray": drives})
		if err != nil {
			return drivers.Receipt{}, jobPending(err)
		}
		return receipt(got, false), nil
	})
}

// dellRAIDAction finds an action of Dell's RAID service, if the controller can take it.
func (op *operation) dellRAIDAction(ctx context.Context, controller, name string) (string, storage, error) {
	system, err := op.system(ctx)
	if err != nil {
		return "", storage{}, err
	}
	target, err := op.dellAction(ctx, system.Links.Oem.Dell.DellRaidService, "DellRaidService."+name)
	if err != nil {
		return "", storage{}, err
	}
	subsystem, err := op.subsystemOf(ctx, system, controller)
	if err != nil {
		return "", storage{}, err
	}
	chips, err := op.storageControllers(ctx, subsystem, false)
	if err != nil {
		return "", storage{}, err
	}
	if levels, _ := raidLevels(chips); len(levels) == 0 || isBOSS(subsystem, chips) {
		return "", storage{}, fmt.Errorf("%w: %s needs a PERC with RAID levels", drivers.ErrUnsupported, name)
	}
	return target, subsystem, nil
}

// isBOSS recognises Dell's boot card, which neither converts drives nor clears foreign configurations.
func isBOSS(subsystem storage, chips []storageController) bool {
	boss := func(name string) bool { return strings.Contains(strings.ToUpper(name), "BOSS") }
	return boss(subsystem.ID) || boss(subsystem.Name) ||
		slices.ContainsFunc(chips, func(chip storageController) bool { return boss(chip.Name) })
}

// passedThrough reports whether a drive bypasses RAID. Where an iDRAC shows no RaidStatus, a raw volume is the sign.
func passedThrough(d part[drive], volumes []part[volume]) bool {
	if status := d.fields.Oem.Dell.DellPhysicalDisk.RaidStatus; status != "" {
		return status == "NonRAID"
	}
	return slices.ContainsFunc(volumes, func(v part[volume]) bool {
		return v.fields.level(true) == "" && len(drivesOf(v, []part[drive]{d})) > 0
	})
}

// hbaMode is true for a PERC 9 in HBA mode and a PERC 10 in enhanced HBA mode. Others have no mode.
func (s storageController) hbaMode() bool {
	return strings.HasSuffix(s.Oem.Dell.DellStorageController.ControllerMode, "HBA")
}

// SetRAIDMode patches the controller's settings object.
func (m *Machine) SetRAIDMode(ctx context.Context, controller string) (drivers.Receipt, error) {
	doing := fmt.Sprintf("put the controller %.100q in RAID mode", controller)
	return run(ctx, m, doing, func(op *operation) (drivers.Receipt, error) {
		subsystem, err := op.subsystem(ctx, controller)
		if err != nil {
			return drivers.Receipt{}, err
		}
		chips, err := readMembers[storageController](ctx, op, subsystem.Controllers, refuseGaps)
		if err != nil {
			return drivers.Receipt{}, err
		}
		for _, chip := range chips {
			if chip.fields.hbaMode() {
				return op.stageRAIDMode(ctx, chip.fields)
			} else if chip.fields.Oem.Dell.DellStorageController.ControllerMode == dellRAIDMode {
				return drivers.Receipt{}, nil
			}
		}
		return drivers.Receipt{}, fmt.Errorf("%w: the controller shows no mode", drivers.ErrUnsupported)
	})
}

func (op *operation) stageRAIDMode(ctx context.Context, chip storageController) (drivers.Receipt, error) {
	settings, err := op.required(ctx, "settings for this controller", chip.Settings.SettingsObject, &struct{}{})
	if err != nil {
		return drivers.Receipt{}, err
	}
	mode := map[string]any{"ControllerMode": dellRAIDMode}
	got, err := op.patch(ctx, settings, map[string]any{
		"Oem":             map[string]any{"Dell": map[string]any{"DellStorageController": mode}},
		settingsApplyTime: map[string]any{"ApplyTime": applyOnReset},
	})
	if err != nil {
		return drivers.Receipt{}, jobPending(err)
	}
	return receipt(got, true), nil
}
