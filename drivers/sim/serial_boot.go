package sim

import "cmp"

// KernelPanicLine is what a machine with Faults.KernelPanics prints, in a real kernel's words.
const KernelPanicLine = "Kernel panic - not syncing: VFS: Unable to mount root fs on unknown-block(0,0)"

// The methods in this file need m.mu held.

// printPOST draws as firmware does: it places the cursor for each line, and overwrites a counter.
func (m *Machine) printPOST() {
	m.serial.printf("\x1b[0m\x1b[2J\x1b[01;01H\x1b[1;37;40mSimulated Server BIOS\x1b[0m"+
		"\x1b[02;01HSystem: %s"+
		"\x1b[04;01HInitializing memory...\x1b[04;24H  0%%\x1b[04;24H 50%%", m.name)
}

func (m *Machine) printEndOfPOST() {
	m.serial.printf("\x1b[04;24H100%%\x1b[06;01HF2  = System Setup\x1b[06;30HF12 = PXE Boot\x1b[08;01H")
}

func (m *Machine) printKernel(boot BootState) {
	m.serial.printf("Loading the kernel...\r\nLoading the initial ramdisk...\r\n"+
		"[    0.000000] Linux version 6.12.0-sim (simulated) #1 SMP PREEMPT_DYNAMIC\r\n"+
		"[    0.000000] Command line: %[1]s\r\n"+
		"[    0.000000] DMI: Simulated Server, BIOS 1.0\r\n"+
		"[    0.041207] Kernel command line: %[1]s\r\n"+
		"[    0.912044] Trying to unpack rootfs image as initramfs...\r\n",
		cmp.Or(boot.KernelLine, "root=LABEL=root ro console=ttyS0"))
	if m.faults.ConsoleNoise > 0 {
		m.PrintSerialNoise(m.faults.ConsoleNoise)
		m.serial.printf("\r\n")
	}
	if m.faults.ConsoleText != "" {
		m.serial.printf("%s\r\n", m.faults.ConsoleText)
	}
	if m.faults.KernelPanics {
		m.serial.printf("[    1.204311] Initramfs unpacking failed: invalid magic at start of compressed archive\r\n"+
			"[    1.530982] %[1]s\r\n"+
			"[    1.531420] CPU: 0 UID: 0 PID: 1 Comm: swapper/0 Not tainted 6.12.0-sim #1\r\n"+
			"[    1.531877] Call Trace:\r\n"+
			"[    1.532015]  panic+0x118/0x2f0\r\n"+
			"[    1.532306]  mount_root_generic+0x1ce/0x270\r\n"+
			"[    1.532671]  kernel_init+0x1a/0x130\r\n"+
			"[    1.533950] ---[ end %[1]s ]---\r\n", KernelPanicLine)
		return
	}
	m.serial.printf("[    1.498770] Run /init as init process\r\n")
	switch boot.Running {
	case RunningNothing:
	case RunningAgent:
		m.serial.printf("[\x1b[0;32m  OK  \x1b[0m] Started Ironic Python Agent.\r\n")
	default:
		m.serial.printf("\r\n%s login: ", m.name)
	}
}
