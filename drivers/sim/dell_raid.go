package sim

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
)

const (
	raidServicePath   = systemPath + "/Oem/Dell/DellRaidService"
	clearForeignPath  = raidServicePath + "/Actions/DellRaidService.ClearForeignConfig"
	convertDrivesPath = raidServicePath + "/Actions/DellRaidService.ConvertToRAID"

	controllersPath        = raidPath + "/Controllers"
	controllerPath         = controllersPath + "/RAID"
	controllerSettingsPath = controllerPath + "/Settings"

	raidMode = "RAID"
	hbaMode  = "EnhancedHBA"
)

// DriveState is the RaidStatus of a drive on a Dell. Only a ready drive can join a volume.
type DriveState string

// The states of a drive.
const (
	DriveReady   DriveState = "Ready"
	DriveForeign DriveState = "Foreign" // holds part of another controller's volume
	DriveNonRAID DriveState = "NonRAID" // passed through, and listed as a raw volume
)

// MarkDrives puts drives of a Dell, given by their indexes in MachineConfig.Drives, in a state.
func (m *Machine) MarkDrives(state DriveState, drives ...int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.isDell() {
		return fmt.Errorf("%s is no Dell, so nothing could make its drives ready again", m.name)
	}
	for _, i := range drives {
		inUse := slices.ContainsFunc(m.volumes, func(v Volume) bool { return slices.Contains(v.Drives, i) })
		if i < 0 || i >= len(m.drives) || inUse {
			return fmt.Errorf("%s has no free drive with the index %d", m.name, i)
		}
	}
	for _, i := range drives {
		m.dell.drives[i] = state
	}
	return nil
}

func rawVolumeID(drive int) string { return "Drive." + strconv.Itoa(drive+1) }

// The methods below need m.mu held.

func (m *Machine) supportedRAIDTypes() []string {
	if m.dell.controllerMode == hbaMode {
		return []string{"RAID0", "RAID1", "RAID10"}
	}
	return raidTypes()
}

func (m *Machine) drivesThatAre(state DriveState) (indexes []int) {
	for i, is := range m.dell.drives {
		if is == state {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (m *Machine) rawVolumeIDs() (ids []string) {
	for _, i := range m.drivesThatAre(DriveNonRAID) {
		ids = append(ids, rawVolumeID(i))
	}
	return ids
}

func (m *Machine) dellRAIDResource(at string) object {
	if !m.isDell() {
		return nil
	}
	switch at {
	case raidServicePath:
		return dellService(at, clearForeignPath, convertDrivesPath)
	case controllersPath:
		return collection("StorageController", at, path.Base(controllerPath))
	case controllerPath, controllerSettingsPath:
		return object{
			"@odata.type": "#StorageController.v1_2_0.StorageController", "Id": path.Base(at),
			"Name": "Simulated RAID controller", "Status": healthy(),
			"SupportedDeviceProtocols": []string{"SAS", "SATA"}, "SupportedRAIDTypes": m.supportedRAIDTypes(),
			"Oem": dellOem(object{"DellStorageController": object{"ControllerMode": m.dell.controllerMode}}),
			"@Redfish.Settings": object{
				"SettingsObject": link(controllerSettingsPath), "SupportedApplyTimes": []string{applyOnReset},
			},
		}
	}
	for _, i := range m.drivesThatAre(DriveNonRAID) {
		if id := rawVolumeID(i); at == volumesPath+"/"+id {
			return object{
				"@odata.type": "#Volume.v1_6_2.Volume", "Id": id, "Name": "NonRAID Disk", "Status": healthy(),
				"VolumeType": "RawDevice", "RAIDType": nil, "CapacityBytes": int64(m.drives[i].SizeGiB) * gibibyte,
				"Links": object{"Drives": driveLinks(drivesPath, []int{i})},
			}
		}
	}
	return nil
}

// readyDrives answers as Dell's RAID service does: with no body, and the place of a job.
func (m *Machine) readyDrives(name, applyTime string, drives []int) reply {
	t := m.newRAIDTask(name, applyTime, func(*task) error {
		for _, i := range drives {
			m.dell.drives[i] = DriveReady
		}
		return nil
	})
	m.startTask(t, applyTime)
	return reply{status: http.StatusAccepted, header: map[string]string{"Location": jobsPath + "/" + t.ID}}
}

func (m *Machine) clearForeignConfig(r redfishRequest) reply {
	if target := field[string](r.body, "TargetFQDD"); target != path.Base(raidPath) {
		return parameterNotInList(path.Base(clearForeignPath), "TargetFQDD", target)
	}
	foreign := m.drivesThatAre(DriveForeign)
	if foreign == nil {
		return dellError(http.StatusBadRequest, "STOR018", "No foreign drives detected.")
	}
	m.counts.ForeignClears++
	return m.readyDrives("Clear foreign configuration", m.raidApplyTimes()[0], foreign)
}

func (m *Machine) convertDrives(r redfishRequest) reply {
	var drives []int
	for _, id := range field[[]any](r.body, "PDArray") {
		number, _ := strconv.Atoi(fmt.Sprint(id))
		if !slices.Contains(m.drivesThatAre(DriveNonRAID), number-1) {
			return parameterNotInList(path.Base(convertDrivesPath), "PDArray", fmt.Sprint(id))
		}
		drives = append(drives, number-1)
	}
	if drives == nil {
		return parameterMissing(path.Base(convertDrivesPath), "PDArray")
	}
	m.counts.DriveConversions++
	return m.readyDrives("Convert to RAID", applyAtOnce, drives)
}

func (m *Machine) patchControllerMode(r redfishRequest) reply {
	mode := field[string](r.body, "Oem", "Dell", "DellStorageController", "ControllerMode")
	applyTime := field[string](r.body, applyTimeField, "ApplyTime")
	switch unknown := unknownKey(r.body, "Oem", applyTimeField); {
	case unknown != "":
		return propertyUnknown(unknown)
	case mode != raidMode && mode != hbaMode:
		return valueNotInList(mode, "ControllerMode")
	case applyTime != applyOnReset:
		return valueNotInList(applyTime, "ApplyTime")
	}
	m.counts.ControllerConversions++
	return m.startTask(m.newRAIDTask("Change controller mode", applyTime, func(*task) error {
		m.dell.controllerMode = mode
		return nil
	}), applyTime)
}
