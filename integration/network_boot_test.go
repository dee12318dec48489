package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// startNetworkSite has a site's own DHCP server name our files.
func startNetworkSite(t *testing.T, biosLoader, uefiLoader string, flags ...string) *site {
	tftp := freeAddress(t)
	s := newSite(t, dbtest.URL(t), sim.Config{}, append(flags, "--tftp-listen", tftp)...)
	s.rack.SetDHCP(sim.DHCP{
		IPXEScript: "http://" + s.bootAddress + "/boot.ipxe", HTTPLoader: "http://" + s.bootAddress + "/" + uefiLoader,
		TFTP: tftp, BIOSLoader: biosLoader, UEFILoader: uefiLoader,
	})
	s.serve().start()
	return s
}

func (s *site) networkHost(boot string, config sim.MachineConfig) *host {
	s.t.Helper()
	h := s.addHost(config)
	h.set(object{"/boot_interface": boot})
	h.run("manage", "manageable")
	return h
}

func TestNetworkBootCleansAndDeploys(t *testing.T) {
	t.Parallel()
	ipxe, pxe := startNetworkSite(t, "undionly.kpxe", "snponly.efi"), startNetworkSite(t, "pxelinux.0", "bootx64.efi")
	type way struct {
		site *site
		boot string
		mode sim.BootMode
	}
	each([]way{
		{ipxe, "ipxe", sim.UEFI}, {ipxe, "ipxe", sim.Legacy}, {ipxe, "http-ipxe", sim.UEFI},
		{ipxe, "redfish-https", sim.UEFI}, {pxe, "pxe", sim.UEFI}, {pxe, "pxe", sim.Legacy}, {pxe, "http", sim.UEFI},
	}, func(w way) {
		h := w.site.networkHost(w.boot, sim.MachineConfig{BootMode: w.mode})
		t.Logf("%s: %s on %s", h.Name(), w.boot, w.mode)
		h.run("provide", "available")
		h.deployDisk()

		// A deployed machine that tries the network goes on to its disk.
		h.expect(204, "PUT", h.path("/management/boot_device"), object{"boot_device": "pxe"})
		h.power("rebooting")
		h.awaitRunning(sim.RunningDisk)

		h.set(object{"/instance_info": object{
			"deploy_interface": "ramdisk", "kernel": h.images.Kernel.URL, "ramdisk": h.images.Ramdisk.URL,
			"ramdisk_kernel_arguments": "mine=1",
		}})
		h.run("rebuild", "active", object{"configdrive": object{}})
		line := h.awaitMachine(func(machine sim.Snapshot) bool { return machine.KernelLine != "" }).KernelLine
		want := `BOOTIF=01-\S+ root=/dev/ram0 text nofb vga=normal mine=1`
		if w.boot == "redfish-https" {
			want = "root=/dev/ram0 text mine=1"
		}
		assert.Regexp(t, `^(initrd=\S+ )?`+want+`$`, line)
	})
}

func TestIPMIMachinesDeployOverTheNetwork(t *testing.T) {
	t.Parallel()
	s := startNetworkSite(t, "undionly.kpxe", "snponly.efi")
	each([]sim.BootMode{sim.UEFI, sim.Legacy}, func(mode sim.BootMode) {
		machine, err := s.rack.Add(sim.MachineConfig{IPMI: true, BootMode: mode})
		assert.NoError(t, err)
		capabilities := map[sim.BootMode]string{sim.UEFI: "boot_mode:uefi", sim.Legacy: "boot_mode:bios"}[mode]
		h := s.enrol(machine, object{
			"driver": "ipmi", "boot_interface": "ipxe", "driver_info": machine.IPMIDriverInfo(),
			"properties": object{"capabilities": capabilities},
		})
		h.run("manage", "manageable")
		assert.Contains(t, h.run("provide", "clean failed").LastError, "needs a port")
		h.addPort()
		h.run("manage", "manageable")
		h.run("provide", "available")
		h.deployDisk()
		assert.Equal(t, mode, h.Snapshot().BootMode)
		assert.Equal(t, "power off", h.power("soft power off").Power)
	})
}

func TestAManuallyManagedMachineIsSwitchedByHand(t *testing.T) {
	t.Parallel()
	s := startNetworkSite(t, "undionly.kpxe", "snponly.efi")
	machine, err := s.rack.Add(sim.MachineConfig{})
	assert.NoError(t, err)
	h := s.enrol(machine, object{"driver": "manual-management", "boot_interface": "ipxe", "driver_info": object{}})
	h.addPort()
	provided(h)
	h.useDisk()
	h.ask("active")
	h.awaitState("wait call-back")
	h.PressPowerButton()
	h.settle("active")
	assert.Equal(t, s.images.Disk.SHA256, h.Snapshot().Installed.ImageSHA256)
	assert.Zero(t, h.Snapshot().BMCRequests)
}

func TestANetworkBootTimeoutSaysHowFarTheMachineGot(t *testing.T) {
	t.Parallel()
	s := startNetworkSite(t, "", "", "--agent-timeout", "4s")
	h := s.networkHost("ipxe", sim.MachineConfig{})
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.bootBeforeTheWaitBegins()
	assert.Contains(t, h.run("provide", "clean failed").LastError, "the machine fetched the ramdisk")

	s.rack.SetDHCP(sim.DHCP{
		HTTPLoader: "http://" + s.bootAddress + "/" + strings.ReplaceAll(h.MAC(), ":", "-") + "/snponly.efi",
	})
	h.run("manage", "manageable")
	h.set(object{"/boot_interface": "http-ipxe"})
	assert.Contains(t, h.run("provide", "clean failed").LastError,
		"fetched the boot loader. The machine was given the boot URL http://"+s.bootAddress)
	assert.Contains(t, h.node().LastError, "never asked for the script")
}
