package pxe

import (
	"strings"
)

// Scripts keep to the few commands that every build of their loader has. Parameters reach them only
// through cleanParams, and then grubWords or checkIPXEParams.

func script(lines ...string) []byte { return []byte(strings.Join(lines, "\n") + "\n") }

func command(name string, args ...string) string {
	return strings.Join(append([]string{name}, args...), " ")
}

func grubConfig(kernel, ramdisk string, words []string) []byte {
	return script(
		"set default=0",
		"set timeout=0",
		`menuentry "unironic" {`,
		command("  linux "+kernel, words...),
		"  initrd "+ramdisk,
		"}",
	)
}

func syslinuxConfig(kernel, ramdisk string, params []string) []byte {
	return script(
		"default unironic",
		"prompt 0",
		"label unironic",
		"  kernel "+kernel,
		command("  append initrd="+ramdisk, params...),
	)
}

// ipxeToDisk ends in failure because UEFI tries its next boot entry only after one.
const ipxeToDisk = "sanboot --no-describe --drive 0x80 || exit 1"

// ipxeEntry asks for the script of the card that booted (netX), then for that of the first card.
func ipxeEntry(base string) []byte {
	return script(
		"#!ipxe",
		"chain "+base+"/pxelinux.cfg/${netX/mac:hexhyp} || chain "+base+"/pxelinux.cfg/${mac:hexhyp} || "+ipxeToDisk,
	)
}

func ipxeKernel(kernel, ramdisk string, params []string) []byte {
	return script(
		"#!ipxe",
		"imgfree",
		// Under UEFI the kernel fetches its ramdisk from iPXE by name.
		command("kernel "+kernel+" initrd="+ramdiskName, params...),
		"initrd "+ramdisk,
		"boot",
	)
}

func ipxeISO(url string) []byte { return script("#!ipxe", "sanboot "+url) }

// grubEntry serves builds of GRUB that do not look for grub.cfg-01-MAC by themselves.
func grubEntry(root string) []byte {
	return append(script("configfile "+root+"/$net_default_mac.conf"), grubToDisk()...)
}

// grubToDisk starts a disk's default loader, whichever architecture's it finds. Just leaving would not do:
// most builds of GRUB report success, and UEFI then opens its setup menu instead of going on.
func grubToDisk() []byte {
	var lines []string
	for _, loader := range []string{"/EFI/BOOT/BOOTX64.EFI", "/EFI/BOOT/BOOTAA64.EFI"} {
		lines = append(lines, "search --no-floppy --file --set=root "+loader, "chainloader "+loader, "boot")
	}
	return script(append(lines, "exit 1")...)
}

// diskScripts send a machine on to its disk.
var diskScripts = map[dialect][]byte{
	dialectIPXE:     script("#!ipxe", ipxeToDisk),
	dialectSyslinux: script("default disk", "prompt 0", "label disk", "  localboot 0"),
	dialectGRUB:     grubToDisk(),
}
