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

// systemHardware is the part of a system that only the inventory needs.
type systemHardware struct {
	HostName                                      string
	EthernetInterfaces, Processors, SimpleStorage link
	MemorySummary                                 struct{ TotalSystemMemoryGiB float64 }
	ProcessorSummary                              struct {
		Model                            string
		LogicalProcessorCount, CoreCount number
	}
}

type ethernetInterface struct {
	ID                              string `json:"Id"`
	MACAddress, PermanentMACAddress string
	SpeedMbps                       number
	Links                           struct{ HostInterface link }
}

type processor struct {
	ProcessorType, InstructionSet, Model  string
	TotalThreads, TotalCores, MaxSpeedMHz number
	Status                                status
}

// Inventory reads the system with its interfaces, processors and drives.
func (m *Machine) Inventory(ctx context.Context) (drivers.Inventory, error) {
	return run(ctx, m, "read the inventory", func(c *operation) (drivers.Inventory, error) {
		system, err := c.system(ctx)
		if err != nil {
			return drivers.Inventory{}, err
		}
		maker, err := c.maker(ctx, system)
		if err != nil {
			return drivers.Inventory{}, err
		}
		var hardware systemHardware
		_ = decode(system.source, &hardware) // It has been decoded before.
		inventory := drivers.Inventory{
			Hostname: realName(hardware.HostName),
			Memory:   drivers.Memory{PhysicalMB: int64(hardware.MemorySummary.TotalSystemMemoryGiB * 1024)},
			Boot:     drivers.BootInfo{Mode: bootModes[system.Boot.text(fieldMode)]},
			SystemVendor: drivers.SystemVendor{
				Manufacturer: realName(system.Manufacturer), Product: realName(system.Model),
				Serial: system.serial(maker), UUID: strings.ToLower(realName(system.UUID)),
			},
		}
		if inventory.Interfaces, err = c.interfaces(ctx, hardware.EthernetInterfaces); err != nil {
			return drivers.Inventory{}, err
		}
		if inventory.CPU, err = c.cpu(ctx, hardware); err != nil {
			return drivers.Inventory{}, err
		}
		if inventory.Disks, inventory.Storage, err = c.disks(ctx, system, hardware.SimpleStorage); err != nil {
			return drivers.Inventory{}, err
		}
		if maker.is("dell") && inventory.Boot.Mode == drivers.BootModeUEFI {
			if inventory.Boot.PXEInterface, err = c.dellPXEInterface(ctx, system.Bios, inventory.Interfaces); err != nil {
				return drivers.Inventory{}, err
			}
		}
		return inventory, nil
	})
}

func (c *operation) interfaces(ctx context.Context, from link) ([]drivers.NetworkInterface, error) {
	parts, err := readMembers[ethernetInterface](ctx, c, from, skipGaps)
	interfaces := []drivers.NetworkInterface{}
	for _, p := range parts {
		nic := p.fields
		name, mac := cmp.Or(realName(nic.ID), p.link.id()), cmp.Or(hostMAC(nic.MACAddress), hostMAC(nic.PermanentMACAddress))
		// The USB link to the BMC has the same address on every Supermicro.
		toBMC := strings.EqualFold(name, "ToManager") || nic.Links.HostInterface != ""
		if mac != "" && !toBMC && !slices.ContainsFunc(interfaces, func(old drivers.NetworkInterface) bool { return old.MAC == mac }) {
			interfaces = append(interfaces, drivers.NetworkInterface{Name: name, MAC: mac, SpeedMbps: max(0, nic.SpeedMbps.value)})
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

func (c *operation) cpu(ctx context.Context, hardware systemHardware) (drivers.CPU, error) {
	parts, err := readMembers[processor](ctx, c, hardware.Processors, skipGaps)
	var cpu drivers.CPU
	for _, p := range parts {
		// GPUs and empty sockets are listed too.
		if one := p.fields; cmp.Or(one.ProcessorType, "CPU") == "CPU" && !one.Status.absent() {
			cpu.Count += cmp.Or(one.TotalThreads.value, one.TotalCores.value)
			cpu.Architecture = cmp.Or(cpu.Architecture, architectures[one.InstructionSet])
			cpu.Model, cpu.MHz = cmp.Or(cpu.Model, realName(one.Model)), cmp.Or(cpu.MHz, one.MaxSpeedMHz.value)
		}
	}
	summary := hardware.ProcessorSummary
	cpu.Count = cmp.Or(cpu.Count, summary.LogicalProcessorCount.value, summary.CoreCount.value)
	cpu.Model = cmp.Or(cpu.Model, realName(summary.Model))
	return cpu, err
}

func (c *operation) disks(
	ctx context.Context, system *computerSystem, simple link,
) ([]drivers.Disk, []drivers.StorageSubsystem, error) {
	subsystems, err := c.storageOf(ctx, system, skipGaps)
	if err != nil {
		return nil, nil, err
	}
	var described []drivers.StorageSubsystem
	disks := []drivers.Disk{}
	add := func(d drive) {
		disk := drivers.Disk{
			Name: cmp.Or(realName(d.Name), realName(d.ID)), Bytes: d.CapacityBytes.value,
			Model: realName(d.Model), Vendor: realName(d.Manufacturer), Serial: realName(d.SerialNumber),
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
		drives, err := readParts[drive](ctx, c, subsystem.fields.Drives, skipGaps)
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
	controllers, err := readMembers[struct{ Devices []drive }](ctx, c, simple, skipGaps)
	for _, controller := range controllers {
		for _, d := range controller.fields.Devices {
			add(d)
		}
	}
	return disks, described, err
}

func describeStorage(subsystem part[storage], drives []part[drive]) drivers.StorageSubsystem {
	described := drivers.StorageSubsystem{
		ID: realName(storageID(subsystem)), Name: realName(subsystem.fields.Name),
		Controllers: []drivers.StorageController{}, Drives: []drivers.StorageDrive{},
	}
	for _, chip := range subsystem.fields.StorageControllers {
		described.Controllers = append(described.Controllers, drivers.StorageController{
			MemberID: realName(chip.MemberID), Name: realName(chip.Name), RAIDTypes: realNames(chip.SupportedRAIDTypes),
			ControllerProtocols: realNames(chip.SupportedControllerProtocols),
			DeviceProtocols:     realNames(chip.SupportedDeviceProtocols),
			SpeedGbps:           chip.SpeedGbps, Status: chip.Status.described(),
		})
	}
	for _, p := range drives {
		d := p.fields
		described.Drives = append(described.Drives, drivers.StorageDrive{
			ID: realName(driveID(p)), Name: realName(d.Name), Bytes: d.CapacityBytes.value,
			Status:    d.Status.described(),
			MediaType: realName(d.MediaType), Protocol: realName(d.Protocol), Serial: realName(d.SerialNumber),
			Manufacturer: realName(d.Manufacturer), Model: realName(d.Model), Revision: realName(d.Revision),
		})
	}
	return described
}

func (s status) described() drivers.PartStatus {
	return drivers.PartStatus{
		State: realName(s.State), Health: realName(s.Health), HealthRollup: realName(s.HealthRollup),
	}
}

// realNames is never nil.
func realNames(texts []string) []string {
	names := []string{}
	for _, text := range texts {
		if name := realName(text); name != "" {
			names = append(names, name)
		}
	}
	return names
}
