package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	storagePath = systemPath + "/Storage"
	directPath  = storagePath + "/Direct" // the plain disks, on a controller without volumes
	raidPath    = storagePath + "/RAID"
	drivesPath  = raidPath + "/Drives"
	volumesPath = raidPath + "/Volumes"
)

func driveLinks(home string, indexes []int) []object {
	links := []object{}
	for _, i := range indexes {
		links = append(links, link(fmt.Sprintf("%s/%d", home, i+1)))
	}
	return links
}

func controller(id, path, name string, drives int, raidTypes []string) object {
	indexes := make([]int, drives)
	for i := range indexes {
		indexes[i] = i
	}
	return object{
		"@odata.type": "#Storage.v1_10_1.Storage", "Id": id, "Name": name, "Status": healthy(),
		"Drives": driveLinks(path+"/Drives", indexes), "Drives@odata.count": drives,
		"StorageControllers": []object{{
			"@odata.id": path + "#/StorageControllers/0", "MemberId": "0", "Name": name, "Status": healthy(),
			"SupportedDeviceProtocols": []string{"SAS", "SATA"}, "SupportedRAIDTypes": raidTypes,
		}},
	}
}

func (d Disk) driveResource(i int) object {
	media := "SSD"
	if d.Rotational {
		media = "HDD"
	}
	protocol := strings.ToUpper(cmp.Or(d.Transport, "sata"))
	if protocol == "NVME" {
		protocol = "NVMe"
	}
	return object{
		"@odata.type": "#Drive.v1_12_0.Drive", "Name": fmt.Sprintf("Drive %d", i+1), "Status": healthy(),
		"CapacityBytes": int64(d.SizeGiB) * gibibyte, "BlockSizeBytes": 512, "MediaType": media, "Protocol": protocol,
		"Model": d.Model, "Manufacturer": d.Vendor, "SerialNumber": d.Serial,
	}
}

// The methods below need m.mu held.

func (m *Machine) storageResource(path string) object {
	switch path {
	case storagePath:
		return collection("Storage", path, "Direct", "RAID")
	case directPath:
		return controller("Direct", path, "Simulated SATA controller", m.plainDisks, []string{})
	case raidPath:
		raid := controller("RAID", path, "Simulated RAID controller", len(m.drives), m.supportedRAIDTypes())
		raid["Volumes"] = link(volumesPath)
		if m.isDell() {
			raid["Controllers"] = link(controllersPath)
		}
		return raid
	case volumesPath:
		var ids []string
		for _, v := range m.volumes {
			ids = append(ids, v.ID)
		}
		volumes := collection("Volume", path, append(ids, m.rawVolumeIDs()...)...)
		volumes[operationTimeField+"Support"] = applyTimeSupport(m.raidApplyTimes()...)
		return volumes
	}
	if i := m.volumeAt(path); i >= 0 {
		return m.volumes[i].resource()
	}
	if strings.HasPrefix(path, drivesPath) {
		return numbered(path, "Drive", drivesPath, len(m.drives), m.raidDrive)
	}
	return numbered(path, "Drive", directPath+"/Drives", m.plainDisks, func(i int) object {
		return m.disks[i].driveResource(i)
	})
}

func (m *Machine) raidDrive(i int) object {
	drive, volumes := m.drives[i].driveResource(i), []object{}
	for _, v := range m.volumes {
		if slices.Contains(v.Drives, i) {
			volumes = append(volumes, link(volumesPath+"/"+v.ID))
		}
	}
	if m.isDell() {
		status := string(m.dell.drives[i])
		if len(volumes) > 0 {
			status = "Online"
		}
		drive["Oem"] = dellOem(object{"DellPhysicalDisk": object{"RaidStatus": status}})
	}
	if m.dell.drives[i] == DriveNonRAID {
		volumes = append(volumes, link(volumesPath+"/"+rawVolumeID(i)))
	}
	drive["Links"] = object{"Volumes": volumes}
	return drive
}

func (v Volume) resource() object {
	return object{
		"@odata.type": "#Volume.v1_6_2.Volume", "Id": v.ID, "Name": v.Name, "DisplayName": v.Name, "Status": healthy(),
		"RAIDType": v.RAIDType, "VolumeType": raidLevels[v.RAIDType].volumeType, "CapacityBytes": v.CapacityBytes,
		"Encrypted":   false,
		"Identifiers": []object{{"DurableNameFormat": "NAA", "DurableName": strings.TrimPrefix(v.WWN, "0x")}},
		"Links":       object{"Drives": driveLinks(drivesPath, v.Drives)},
	}
}
