//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// machine is a QEMU guest. Its disk, UEFI variables and serial log outlast
// power cycles.
type machine struct {
	disk, variables string
	serial          console

	mu      sync.Mutex
	cutOff  context.CancelFunc
	stopped chan struct{}
}

// bootChoice is what the BMC decides for one power-on.
type bootChoice struct {
	mode, target string
	cd           string // a file, or empty
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	dir := t.TempDir()
	m := &machine{
		disk:      newDisk(t, dir),
		variables: filepath.Join(dir, "variables.fd"),
		serial:    newConsole(t),
		cutOff:    func() {},
		stopped:   make(chan struct{}),
	}
	close(m.stopped)
	run(t, "cp", "/usr/share/OVMF/OVMF_VARS_4M.fd", m.variables)
	t.Cleanup(m.powerOff)
	return m
}

func (m *machine) isOn() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.stopped:
		return false
	default:
		return true
	}
}

func (m *machine) powerOn(boot bootChoice) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), deployPatience)
	qemu := exec.CommandContext(ctx, "nice", append([]string{"qemu-system-x86_64"}, m.arguments(boot)...)...)
	qemu.Stdout, qemu.Stderr = m.serial.File, m.serial.File
	fmt.Fprintf(m.serial, "\n=== power on: %s, from %s, CD inserted: %t\n", boot.mode, boot.target, boot.cd != "")
	if err := qemu.Start(); err != nil {
		cancel()
		return err
	}
	stopped := make(chan struct{})
	m.cutOff, m.stopped = cancel, stopped
	go func() {
		defer close(stopped)
		defer cancel()
		_ = qemu.Wait()
		fmt.Fprintf(m.serial, "\n=== power off: %s\n", qemu.ProcessState)
	}()
	return nil
}

func (m *machine) powerOff() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cutOff()
	<-m.stopped
}

func (m *machine) arguments(boot bootChoice) []string {
	first := func(target string) string {
		if boot.target == target {
			return ",bootindex=1"
		}
		return ""
	}
	nic := "virtio-net-pci,netdev=net,mac=" + guestMAC + first(fromPXE) + first(fromHTTP)
	// Software emulation: where KVM is nested, it can hang a guest without a word.
	args := []string{
		"-accel", "tcg", "-machine", "q35", "-smp", "1", "-m", "1536", "-nodefaults", "-no-reboot",
		"-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci",
		"-drive", "if=none,id=disk,format=raw,file=" + m.disk,
		"-device", "virtio-blk-pci,drive=disk" + first(fromDisk),
		"-netdev", "tap,id=net,script=no,downscript=no,vnet_hdr=off,ifname=" + tap,
	}
	if boot.mode == uefi {
		nic += ",romfile=" // QEMU's own ROM is iPXE, which would not need our TFTP server
		args = append(args,
			"-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd",
			"-drive", "if=pflash,format=raw,file="+m.variables)
	} else {
		args = append(args, "-machine", "graphics=off") // SeaBIOS then writes to the serial port
	}
	args = append(args, "-device", nic)
	if boot.target == fromHTTP { // OVMF tries PXE first if it can, and takes the URL from DHCP
		args = append(args,
			"-fw_cfg", "opt/org.tianocore/IPv4PXESupport,string=n",
			"-fw_cfg", "opt/org.tianocore/IPv6PXESupport,string=n")
	}
	if boot.cd != "" {
		args = append(args, "-device", "virtio-scsi-pci",
			"-drive", "if=none,id=cd,format=raw,media=cdrom,file="+boot.cd,
			"-device", "scsi-cd,drive=cd"+first(fromCD))
	}
	return args
}
