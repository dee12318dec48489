//go:build e2e

package e2e

import (
	"cmp"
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
	setup

	disk, variables string
	// spareDisk, if set, is a second disk with the serial number SPARE-1.
	spareDisk string
	serial    console
	// serialOverLAN is a TCP port on which the serial line waits for a BMC at each power-on, or 0.
	serialOverLAN int

	mu      sync.Mutex
	cutOff  context.CancelFunc
	stopped chan struct{}
}

// bootChoice is what the BMC decides for one power-on.
type bootChoice struct {
	mode, target string
	cd           string // a file, or empty
	thenDisk     bool   // the disk is second in the boot order
}

func newMachine(t *testing.T, how setup) *machine {
	t.Helper()
	dir := t.TempDir()
	m := &machine{
		setup:     how,
		disk:      newDisk(t, dir),
		variables: filepath.Join(dir, "variables.fd"),
		serial:    newConsole(t),
		cutOff:    func() {},
		stopped:   make(chan struct{}),
	}
	close(m.stopped)
	run(t, "cp", m.board().variables, m.variables)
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
	qemu := exec.CommandContext(ctx, "qemu-system-"+m.arch(), m.arguments(boot)...)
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

// board is a kind of QEMU machine with its UEFI firmware.
type board struct {
	options             []string
	firmware, variables string
}

// board has Microsoft's keys enrolled for Secure Boot, as servers do.
func (m *machine) board() board {
	const ovmf, aavmf = "/usr/share/OVMF/OVMF_", "/usr/share/AAVMF/AAVMF_"
	virt := []string{"-machine", "virt", "-cpu", "cortex-a57"}
	switch {
	case m.aarch64 && m.secureBoot:
		return board{virt, aavmf + "CODE.ms.fd", aavmf + "VARS.ms.fd"}
	case m.aarch64:
		return board{virt, aavmf + "CODE.fd", aavmf + "VARS.fd"}
	case m.secureBoot:
		smm := []string{"-machine", "q35,smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"}
		return board{smm, ovmf + "CODE_4M.secboot.fd", ovmf + "VARS_4M.ms.fd"}
	default:
		return board{[]string{"-machine", "q35"}, ovmf + "CODE_4M.fd", ovmf + "VARS_4M.fd"}
	}
}

func (m *machine) serialLine() string {
	if m.serialOverLAN == 0 {
		return "stdio,id=serial"
	}
	return fmt.Sprintf("socket,id=serial,host=127.0.0.1,port=%d,server=on,wait=on,logappend=on,logfile=%s",
		m.serialOverLAN, m.serial.Name())
}

func (m *machine) arguments(boot bootChoice) []string {
	first := func(target string) string {
		if boot.target == target {
			return ",bootindex=1"
		}
		return ""
	}
	// OVMF leaves out of its boot order each device that has no index.
	diskNext := ""
	if boot.thenDisk {
		diskNext = ",bootindex=2"
	}
	nic := "virtio-net-pci,netdev=net,mac=" + guestMAC + first(fromPXE) + first(fromHTTP)
	// Software emulation: where KVM is nested, it can hang a guest without a word.
	args := m.board().options
	args = append(args,
		"-accel", "tcg", "-smp", "1", "-m", "1536", "-nodefaults", "-no-reboot",
		"-display", "none", "-chardev", m.serialLine(), "-serial", "chardev:serial", "-device", "virtio-rng-pci",
		"-drive", "if=none,id=disk,format=raw,file="+m.disk,
		"-device", "virtio-blk-pci,drive=disk"+cmp.Or(first(fromDisk), diskNext),
		"-netdev", "tap,id=net,script=no,downscript=no,vnet_hdr=off,ifname="+tap,
	)
	if m.spareDisk != "" {
		args = append(args, "-drive", "if=none,id=spare,format=raw,file="+m.spareDisk,
			"-device", "virtio-blk-pci,drive=spare,serial=SPARE-1")
	}
	if boot.mode == uefi {
		nic += ",romfile=" // QEMU's own ROM is iPXE, which would not need our TFTP server
		args = append(args,
			"-drive", "if=pflash,format=raw,readonly=on,file="+m.board().firmware,
			"-drive", "if=pflash,format=raw,file="+m.variables)
	} else {
		args = append(args, "-machine", "graphics=off") // SeaBIOS then writes to the serial port
	}
	args = append(args, "-device", nic)
	// OVMF tries PXE over IPv4, then over IPv6, and then HTTP boot, with the URL from DHCP.
	if boot.target == fromHTTP || m.ipv6 {
		args = append(args, "-fw_cfg", "opt/org.tianocore/IPv4PXESupport,string=n")
	}
	if boot.target == fromHTTP {
		args = append(args, "-fw_cfg", "opt/org.tianocore/IPv6PXESupport,string=n")
	}
	if boot.cd != "" {
		args = append(args, "-device", "virtio-scsi-pci",
			"-drive", "if=none,id=cd,format=raw,media=cdrom,file="+boot.cd,
			"-device", "scsi-cd,drive=cd"+first(fromCD))
	}
	return args
}
