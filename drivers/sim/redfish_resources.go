package sim

import (
	"maps"
	"slices"
	"strings"
)

func link(path string) object { return object{"@odata.id": path} }

func healthy() object { return object{"State": "Enabled", "Health": "OK"} }

func collection(kind, path string, ids ...string) object {
	members := []object{}
	for _, id := range ids {
		members = append(members, link(path+"/"+id))
	}
	return object{
		"@odata.type":         "#" + kind + "Collection." + kind + "Collection",
		"Name":                kind + " Collection",
		"Members":             members,
		"Members@odata.count": len(members),
	}
}

// resource renders the resource at a path, or returns nil. It needs m.mu held.
func (m *Machine) resource(path string) object {
	if m.listsNoSystems() && strings.HasPrefix(path, systemsPath) {
		if path == systemsPath {
			return collection("ComputerSystem", path)
		}
		return nil
	}
	switch path {
	case rootPath:
		return m.serviceRoot()
	case systemsPath:
		return collection("ComputerSystem", path, "1")
	case systemPath:
		return m.system()
	case settingsPath:
		return m.systemSettings()
	case secureBootPath:
		return m.secureBootResource()
	case managersPath:
		return collection("Manager", path, "1")
	case managerPath:
		return m.manager()
	case networkProtocolPath:
		return m.networkProtocol()
	case sessionService:
		return object{
			"@odata.type": "#SessionService.v1_1_8.SessionService", "Id": "SessionService", "Name": "Session Service",
			"ServiceEnabled": true, "SessionTimeout": int(m.rack.config.SessionTimeout.Seconds()),
			"Sessions": link(sessionsPath),
		}
	case sessionsPath:
		return collection("Session", path, slices.Sorted(maps.Keys(m.sessions))...)
	}
	if id, isSession := strings.CutPrefix(path, sessionsPath+"/"); isSession && m.sessions[id] != nil {
		return object{
			"@odata.type": "#Session.v1_3_0.Session", "Id": id, "Name": "User Session",
			"UserName": m.rack.config.Username,
		}
	}
	for _, render := range []func(string) object{
		m.mediaResource, m.hardwareResource, m.biosResource, m.storageResource, m.updateResource, m.taskResource,
		m.eventResource, m.sensorResource, m.logResource,
		m.dellResource, m.dellRAIDResource,
	} {
		if found := render(path); found != nil {
			return found
		}
	}
	return nil
}

func (m *Machine) serviceRoot() object {
	is := m.identity()
	return object{
		"@odata.type":    "#ServiceRoot.v1_11_0.ServiceRoot",
		"Id":             "RootService",
		"Name":           "Root Service",
		"RedfishVersion": "1.13.0",
		"Vendor":         is.vendor,
		"Systems":        link(systemsPath),
		"Managers":       link(managersPath),
		"Chassis":        link(allChassisPath),
		"Registries":     link(registriesPath),
		"EventService":   link(eventServicePath),
		"Tasks":          link(taskServicePath),
		"UpdateService":  link(updateServicePath),
		"SessionService": link(sessionService),
		"Links":          object{"Sessions": link(sessionsPath)},
	}
}

func (m *Machine) system() object {
	is := m.identity()
	power := "Off"
	if m.isOn() {
		power = "On"
	}
	system := object{
		"@odata.type":  "#ComputerSystem.v1_17_0.ComputerSystem",
		"Id":           "1",
		"Name":         m.name,
		"SystemType":   "Physical",
		"UUID":         m.uuid,
		"SerialNumber": m.Serial(),
		"Manufacturer": is.manufacturer(),
		"Model":        is.model,
		"PowerState":   power,
		"Boot":         m.bootProperty(),
		"Links":        object{"ManagedBy": []object{link(managerPath)}, "Chassis": []object{link(chassisPath)}},
		"Actions": object{"#ComputerSystem.Reset": object{
			"target": resetPath, "ResetType@Redfish.AllowableValues": resetTypes,
		}},
	}
	m.addOptional(system, object{
		"Status":       m.systemStatus(),
		"BiosVersion":  m.firmwareVersion(BIOSFirmware),
		"BootProgress": m.bootProgress(),
		"ProcessorSummary": object{
			"Count": m.number(cpuSockets), "LogicalProcessorCount": m.number(cpuThreads), "Model": cpuModel,
		},
		"MemorySummary":      object{"TotalSystemMemoryGiB": m.number(m.memoryGiB)},
		"EthernetInterfaces": link(nicsPath),
		"Processors":         link(processorsPath),
		"Memory":             link(memoryPath),
		"Storage":            link(storagePath),
		"Bios":               link(biosPath),
		"SecureBoot":         link(secureBootPath),
		indicatorField:       m.indicator,
		locatorField:         m.indicator != indicatorOff,
	})
	m.addSystemConsole(system)
	m.linkLogs(systemPath, system)
	if m.has(NoBootProgress) {
		delete(system, "BootProgress")
	}
	if m.isDell() {
		system["SKU"] = m.Serial() // the service tag
		field[object](system, "Links")["Oem"] = dellOem(object{"DellRaidService": link(raidServicePath)})
	}
	if media := m.systemMediaPath(); media != "" {
		system["VirtualMedia"] = link(media)
	}
	if m.has(BootOnSettings, SettingsWithoutBoot) {
		system["@Redfish.Settings"] = object{
			"@odata.type": "#Settings.v1_3_5.Settings", "SettingsObject": link(settingsPath),
		}
	}
	return system
}

// addOptional adds the properties that a deploy does not need, as far as this BMC has them.
func (m *Machine) addOptional(resource, optional object) {
	for name, value := range optional {
		if m.has(NullFields) {
			resource[name] = nil
		} else if !m.has(MissingLinks) {
			resource[name] = value
		}
	}
}

func (m *Machine) number(n int) any {
	if m.has(OddTypes) {
		return "N/A"
	}
	return n
}
