package sim

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const (
	processorsPath = systemPath + "/Processors"
	memoryPath     = systemPath + "/Memory"
	allChassisPath = rootPath + "/Chassis"
	chassisPath    = allChassisPath + "/1"
	adaptersPath   = chassisPath + "/NetworkAdapters"
	adapterPath    = adaptersPath + "/NIC1"

	indicatorField = "IndicatorLED"
	locatorField   = "LocationIndicatorActive"
	indicatorOff   = "Off"
)

// Health is a system's condition, spelled as in Redfish.
type Health string

// The conditions.
const (
	HealthOK       Health = "OK"
	HealthWarning  Health = "Warning"
	HealthCritical Health = "Critical"
)

// SetHealth changes the health that the BMC reports. Nothing else follows from it.
func (m *Machine) SetHealth(health Health) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health = health
}

// numbered renders a collection whose members count from 1, or the member at the path, or nil.
func numbered(path, kind, home string, count int, member func(i int) object) object {
	if !strings.HasPrefix(path, home) {
		return nil
	}
	ids := make([]string, count)
	for i := range ids {
		if ids[i] = strconv.Itoa(i + 1); path == home+"/"+ids[i] {
			found := member(i)
			found["Id"] = ids[i]
			return found
		}
	}
	if path != home {
		return nil
	}
	return collection(kind, home, ids...)
}

// The methods below need m.mu held.

func (m *Machine) systemStatus() object {
	return object{"State": "Enabled", "Health": m.health, "HealthRollup": m.healthRollup()}
}

func (m *Machine) hardwareResource(path string) object {
	switch {
	case path == allChassisPath:
		return collection("Chassis", path, "1")
	case path == chassisPath:
		return m.chassis()
	case path == adaptersPath:
		return collection("NetworkAdapter", path, "NIC1")
	case path == adapterPath:
		return object{
			"@odata.type": "#NetworkAdapter.v1_9_0.NetworkAdapter", "Id": "NIC1", "Name": "Network Adapter",
			"Status":       healthy(),
			"Manufacturer": "Simulated", "Model": "Simulated 25GbE adapter", "SerialNumber": m.Serial() + "N1",
			"Controllers": []object{{"FirmwarePackageVersion": m.firmwareVersion(NICFirmware)}},
		}
	case strings.HasPrefix(path, processorsPath):
		return numbered(path, "Processor", processorsPath, cpuSockets, m.processor)
	case strings.HasPrefix(path, memoryPath):
		return numbered(path, "Memory", memoryPath, memoryModules, m.memoryModule)
	}
	return numbered(path, "EthernetInterface", nicsPath, len(m.nics), m.nic)
}

func (m *Machine) chassis() object {
	is := m.identity()
	chassis := object{
		"@odata.type": "#Chassis.v1_14_0.Chassis", "Id": "1", "Name": "Chassis", "ChassisType": "RackMount",
		"Manufacturer": is.manufacturer(), "Model": is.model, "SerialNumber": m.Serial(),
		"Links": object{"ComputerSystems": []object{link(systemPath)}, "ManagedBy": []object{link(managerPath)}},
	}
	m.addOptional(chassis, object{
		"Status": m.systemStatus(), "NetworkAdapters": link(adaptersPath),
		"Thermal": link(thermalPath), "Power": link(powerPath),
		indicatorField: m.indicator, locatorField: m.indicator != indicatorOff,
	})
	return chassis
}

func (m *Machine) processor(i int) object {
	return object{
		"@odata.type": "#Processor.v1_12_0.Processor", "Name": "Processor", "Socket": fmt.Sprintf("CPU%d", i+1),
		"Status":        healthy(),
		"ProcessorType": "CPU", "ProcessorArchitecture": "x86", "InstructionSet": "x86-64", "Manufacturer": "Simulated",
		"Model":       cpuModel,
		"MaxSpeedMHz": m.number(cpuMHz), "TotalCores": m.number(coresPerSocket),
		"TotalThreads": m.number(cpuThreads / cpuSockets),
	}
}

func (m *Machine) memoryModule(i int) object {
	return object{
		"@odata.type": "#Memory.v1_11_0.Memory", "Name": fmt.Sprintf("DIMM %d", i+1), "Status": healthy(),
		"MemoryType": "DRAM", "MemoryDeviceType": "DDR4", "CapacityMiB": m.number(m.memoryGiB << 10 / memoryModules),
	}
}

func (m *Machine) nic(i int) object {
	mac, name, status := strings.ToUpper(m.nics[i].MAC), "System Ethernet Interface", "LinkUp"
	if m.nics[i].USB {
		name = "Host Interface to the BMC"
	}
	if m.nics[i].Unplugged {
		status = "LinkDown"
	}
	nic := object{
		"@odata.type": "#EthernetInterface.v1_8_0.EthernetInterface", "Name": name, "MACAddress": mac,
		"PermanentMACAddress": mac,
	}
	m.addOptional(nic, object{"Status": healthy(), "LinkStatus": status, "SpeedMbps": m.number(nicMbps)})
	return nic
}

// patchIndicator sets the one LED that the system and the chassis share, by its old or its new property.
func (m *Machine) patchIndicator(r redfishRequest) reply {
	if name := unknownKey(r.body, indicatorField, locatorField); name != "" {
		return propertyUnknown(name)
	}
	state := field[string](r.body, indicatorField)
	if active, given := r.body[locatorField].(bool); given && active {
		state = cmp.Or(state, "Lit")
	} else if given {
		state = cmp.Or(state, indicatorOff)
	}
	if state != "Lit" && state != "Blinking" && state != indicatorOff {
		return valueNotInList(state, indicatorField)
	}
	m.indicator = state
	m.revision++
	return noContent
}
