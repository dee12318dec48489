package sim

import (
	"cmp"
	"fmt"
	"net"
	"slices"
)

// What every machine is built from.
const (
	cpuModel       = "Simulated x86-64 processor"
	cpuSockets     = 2
	coresPerSocket = 16
	cpuThreads     = 2 * cpuSockets * coresPerSocket
	cpuMHz         = 2400
	memoryModules  = 4
	nicMbps        = 25000
	gibibyte       = int64(1) << 30
)

// SharedUSBMAC is the address of every NIC made by USBNIC, as some BMCs have one for a whole product line.
const SharedUSBMAC = "be:3a:f2:b6:05:9f"

// NIC is a network interface. Only a machine's first one boots.
type NIC struct {
	Name      string // default eno2, eno3 and so on
	MAC       string // default one that follows from the BMC's port
	IPv4      string // only reported; default none
	Unplugged bool
	USB       bool // the link to the BMC: no PCI address and no switch
}

// USBNIC returns the host's end of a BMC's USB network link.
func USBNIC() NIC { return NIC{Name: "usb0", MAC: SharedUSBMAC, IPv4: "169.254.3.1", USB: true} }

// NICs lists the machine's interfaces, starting with the one that boots.
func (m *Machine) NICs() []NIC { return slices.Clone(m.nics) }

func (m *Machine) macOf(nic int) string {
	return fmt.Sprintf("52:54:%02x:%02x:%02x:%02x", nic, 0xab+m.ordinal>>16, byte(m.ordinal>>8), byte(m.ordinal))
}

func (m *Machine) newNICs(extra []NIC) []NIC {
	address := fmt.Sprintf("198.%d.%d.%d", 18+m.ordinal>>16, byte(m.ordinal>>8), byte(m.ordinal))
	nics := []NIC{{Name: "eno1", MAC: m.MAC(), IPv4: address}}
	for i, nic := range extra {
		nic.Name = cmp.Or(nic.Name, fmt.Sprintf("eno%d", i+2))
		if mac, err := net.ParseMAC(nic.MAC); err == nil {
			nic.MAC = mac.String()
		} else {
			nic.MAC = m.macOf(i + 1)
		}
		nics = append(nics, nic)
	}
	return nics
}

// blockDevices lists what a running system sees: plain disks, RAID volumes and software RAID devices.
func (m *Machine) blockDevices() []Disk {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.disks)
}

// The methods below need m.mu held.

func (m *Machine) diskIndex(name string) int {
	return slices.IndexFunc(m.disks, func(disk Disk) bool { return disk.Name == name })
}

func (m *Machine) attachDisk(disk Disk) {
	m.disks = append(m.disks, disk)
	m.contents = append(m.contents, DiskContents{Name: disk.Name, ImageSHA256: disk.ImageSHA256})
}

func (m *Machine) detachDisk(name string) {
	if i := m.diskIndex(name); i >= 0 {
		m.disks, m.contents = slices.Delete(m.disks, i, i+1), slices.Delete(m.contents, i, i+1)
	}
}

// store replaces the contents of the disk named in contents, unless that disk has gone.
func (m *Machine) store(contents DiskContents) {
	if i := m.diskIndex(contents.Name); i >= 0 {
		m.contents[i] = contents
	}
}
