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

// A machine's own script begins with ipxeFound. If it then fails, ipxeEntry must not go on to a card that has no port:
// discovery would boot the agent on a deployed machine.
const (
	ipxeFound       = "set found 1"
	ipxeExitIfFound = "isset ${found} && exit 1 ||"
)

// ipxeEntry asks for the script of the card that booted (netX), then for those of all cards in turn.
func ipxeEntry(base string) []byte {
	return script(
		"#!ipxe",
		"chain "+base+"/pxelinux.cfg/${netX/mac:hexhyp} ||",
		"set card:int32 0",
		":next",
		ipxeExitIfFound,
		"isset ${net${card}/mac} || goto disk",
		"chain "+base+"/pxelinux.cfg/${net${card}/mac:hexhyp} ||",
		"inc card && goto next ||", // Old ROMs have no inc.
		":disk",
		ipxeToDisk,
	)
}

// ipxeKernel retries a failed download ten times, as Ironic's script does.
func ipxeKernel(kernel, ramdisk string, params []string) []byte {
	return script(
		"#!ipxe",
		ipxeFound,
		"set retries:int32 0",
		":load",
		"imgfree",
		// Under UEFI the kernel fetches its ramdisk from iPXE by name.
		command("kernel "+kernel+" initrd="+ramdiskName, params...)+" || goto retry",
		"initrd "+ramdisk+" || goto retry",
		"boot",
		":retry",
		"iseq ${retries} 10 && exit 1 ||",
		"inc retries",
		"sleep ${retries}",
		"goto load",
	)
}

func ipxeISO(url string) []byte { return script("#!ipxe", ipxeFound, "sanboot "+url) }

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
	dialectIPXE:     script("#!ipxe", ipxeFound, ipxeToDisk),
	dialectSyslinux: script("default disk", "prompt 0", "label disk", "  localboot 0"),
	dialectGRUB:     grubToDisk(),
}
