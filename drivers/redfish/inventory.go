package redfish

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"

	"unironic/drivers"
)

var architectures = map[string]string{
	"x86-64": "x86_64", "x86": "i686", "ARM-A64": "aarch64", "ARM-A32": "arm", "IA-64": "ia64", "MIPS32": "mips", "MIPS64": "mips64",
}

// systemHardware is the part of a system that a poll does not need.
type systemHardware struct {
	HostName                                      string
	EthernetInterfaces, Processors, SimpleStorage link
	MemorySummary                                 struct{ TotalSystemMemoryGiB float64 }
	ProcessorSummary                              struct {
		Model                            string
		LogicalProcessorCount, CoreCount number
	}
}

func (s *computerSystem) hardware() (hardware systemHardware) {
	_ = decode(s.source, &hardware) // It decoded without error before.
	return hardware
}

func (h systemHardware) memoryMB() int64 { return int64(h.MemorySummary.TotalSystemMemoryGiB * 1024) }

type ethernetInterface struct {
	ID                              string `json:"Id"`
	MACAddress, PermanentMACAddress string
	SpeedMbps                       number
	Status                          status
	Links                           struct{ HostInterface link }
}

type processor struct {
	ProcessorType, InstructionSet, Model  string
	TotalThreads, TotalCores, MaxSpeedMHz number
	Status                                status
}

// Inventory reads the system with its interfaces, processors and drives.
func (m *Machine) Inventory(ctx context.Context) (drivers.Inventory, error) {
	return run(ctx, m, "read the inventory", func(op *operation) (drivers.Inventory, error) {
		system, err := op.system(ctx)
		if err != nil {
			return drivers.Inventory{}, err
		}
		maker, err := op.maker(ctx, system)
		if err != nil {
			return drivers.Inventory{}, err
		}
		hardware := system.hardware()
		inventory := drivers.Inventory{
			Hostname: cleanName(hardware.HostName),
			Memory:   drivers.Memory{PhysicalMB: hardware.memoryMB()},
			Boot:     drivers.BootInfo{Mode: bootModes[system.Boot.text(fieldMode)]},
			SystemVendor: drivers.SystemVendor{
				Manufacturer: cleanName(system.Manufacturer), Product: cleanName(system.Model),
				Serial: system.serial(maker), UUID: strings.ToLower(cleanName(system.UUID)),
			},
		}
		if inventory.Interfaces, err = op.interfaces(ctx, hardware.EthernetInterfaces, nil); err != nil {
			return drivers.Inventory{}, err
		}
		if inventory.CPU, err = op.cpu(ctx, hardware); err != nil {
			return drivers.Inventory{}, err
		}
		if inventory.Disks, inventory.Storage, err = op.disks(ctx, system, hardware.SimpleStorage); err != nil {
			return drivers.Inventory{}, err
		}
		if maker.is("dell") && inventory.Boot.Mode == drivers.BootModeUEFI {
			inventory.Boot.PXEInterface, err = op.dellPXEInterface(ctx, system.Bios, inventory.Interfaces)
			if err != nil {
				return drivers.Inventory{}, err
			}
		}
		return inventory, nil
	})
}

// MACAddresses reads only the system and its interfaces.
func (m *Machine) MACAddresses(ctx context.Context) ([]string, error) {
	return run(ctx, m, "list the network interfaces", func(op *operation) ([]string, error) {
		system, err := op.system(ctx)
		if err != nil {
			return nil, err
		}
		hardware := system.hardware()
		interfaces, err := op.interfaces(ctx, hardware.EthernetInterfaces, []string{"Absent", "Disabled"})
		var addresses []string
		for _, nic := range interfaces {
			addresses = append(addresses, nic.MAC)
		}
		return addresses, err
	})
}

func (op *operation) interfaces(
	ctx context.Context, from link, skippedStates []string,
) ([]drivers.NetworkInterface, error) {
	parts, err := readMembers[ethernetInterface](ctx, op, from, skipGaps)
	interfaces := []drivers.NetworkInterface{}
	for _, p := range parts {
		nic := p.fields
		name := cmp.Or(cleanName(nic.ID), p.link.id())
		mac := cmp.Or(hostMAC(nic.MACAddress), hostMAC(nic.PermanentMACAddress))
		// The USB link to the BMC has the same address on every Supermicro.
		toBMC := strings.EqualFold(name, "ToManager") || nic.Links.HostInterface != ""
		if mac != "" && !toBMC && !slices.Contains(skippedStates, nic.Status.State) &&
			!slices.ContainsFunc(interfaces, func(old drivers.NetworkInterface) bool { return old.MAC == mac }) {
			interfaces = append(interfaces, drivers.NetworkInterface{
				Name: name, MAC: mac, SpeedMbps: max(0, nic.SpeedMbps.value),
			})
		}
	}
	return interfaces, err
}

// hostMAC is empty for a Fibre Channel name, a group address or zeros.
func hostMAC(text string) string {
	mac, err := net.ParseMAC(strings.TrimSpace(text))
	if err != nil || len(mac) != 6 || mac[0]&1 != 0 || slices.Max(mac) == 0 {
		return ""
	}
	return mac.String()
}

func (op *operation) cpu(ctx context.Context, hardware systemHardware) (drivers.CPU, error) {
	parts, err := readMembers[processor](ctx, op, hardware.Processors, skipGaps)
	var cpu drivers.CPU
	for _, p := range parts {
		// GPUs and empty sockets are listed too.
		if one := p.fields; cmp.Or(one.ProcessorType, "CPU") == "CPU" && !one.Status.absent() {
			cpu.Count += cmp.Or(one.TotalThreads.value, one.TotalCores.value)
			cpu.Architecture = cmp.Or(cpu.Architecture, architectures[one.InstructionSet])
			cpu.Model, cpu.MHz = cmp.Or(cpu.Model, cleanName(one.Model)), cmp.Or(cpu.MHz, one.MaxSpeedMHz.value)
		}
	}
	summary := hardware.ProcessorSummary
	cpu.Count = cmp.Or(cpu.Count, summary.LogicalProcessorCount.value, summary.CoreCount.value)
	cpu.Model = cmp.Or(cpu.Model, cleanName(summary.Model))
	return cpu, err
}

func (op *operation) disks(
	ctx context.Context, system *computerSystem, simple link,
) ([]drivers.Disk, []drivers.StorageSubsystem, error) {
	subsystems, err := op.storageOf(ctx, system, skipGaps)
	if err != nil {
		return nil, nil, err
	}
	var described []drivers.StorageSubsystem
	disks := []drivers.Disk{}
	add := func(d drive) {
		disk := drivers.Disk{
			Name: cmp.Or(cleanName(d.Name), cleanName(d.ID)), Bytes: d.CapacityBytes.value,
			Model: cleanName(d.Model), Vendor: cleanName(d.Manufacturer), Serial: cleanName(d.SerialNumber),
		}
		if d.MediaType != "" {
			disk.Rotational = new(d.MediaType != "SSD")
		}
		// Empty bays and backplanes have no size.
		if disk.Bytes > 0 && !d.Status.absent() {
			disks = append(disks, disk)
		}
	}
	for _, subsystem := range subsystems {
		drives, err := readParts[drive](ctx, op, subsystem.fields.Drives, skipGaps)
		if err != nil {
			return nil, nil, err
		}
		described = append(described, describeStorage(subsystem, drives))
		for _, d := range drives {
			add(d.fields)
		}
	}
	if len(disks) > 0 {
		return disks, described, nil
	}
	controllers, err := readMembers[struct{ Devices []drive }](ctx, op, simple, skipGaps)
	for _, controller := range controllers {
		for _, d := range controller.fields.Devices {
			add(d)
		}
	}
	return disks, described, err
}

func describeStorage(subsystem part[storage], drives []part[drive]) drivers.StorageSubsystem {
	described := drivers.StorageSubsystem{
		ID: cleanName(storageID(subsystem)), Name: cleanName(subsystem.fields.Name),
		Controllers: []drivers.StorageController{}, Drives: []drivers.StorageDrive{},
	}
	for _, chip := range subsystem.fields.StorageControllers {
		described.Controllers = append(described.Controllers, drivers.StorageController{
			MemberID: cleanName(chip.MemberID), Name: cleanName(chip.Name),
			RAIDTypes:           cleanNames(chip.SupportedRAIDTypes),
			ControllerProtocols: cleanNames(chip.SupportedControllerProtocols),
			DeviceProtocols:     cleanNames(chip.SupportedDeviceProtocols),
			SpeedGbps:           chip.SpeedGbps, Status: chip.Status.described(),
		})
	}
	for _, p := range drives {
		d := p.fields
		described.Drives = append(described.Drives, drivers.StorageDrive{
			ID: cleanName(driveID(p)), Name: cleanName(d.Name), Bytes: d.CapacityBytes.value,
			Status:    d.Status.described(),
			MediaType: cleanName(d.MediaType), Protocol: cleanName(d.Protocol), Serial: cleanName(d.SerialNumber),
			Manufacturer: cleanName(d.Manufacturer), Model: cleanName(d.Model), Revision: cleanName(d.Revision),
		})
	}
	return described
}

func (s status) described() drivers.PartStatus {
	return drivers.PartStatus{
		State: cleanName(s.State), Health: cleanName(s.Health), HealthRollup: cleanName(s.HealthRollup),
	}
}

// cleanNames is never nil.
func cleanNames(texts []string) []string {
	names := []string{}
	for _, text := range texts {
		if name := cleanName(text); name != "" {
			names = append(names, name)
		}
	}
	return names
}
