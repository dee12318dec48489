package pxe

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"

	"unironic/internal/redact"
	"unironic/pxe/efi"
)

// httpBootISO is a network boot as one ISO, which UEFI HTTP boot loads into RAM. Debian 12's signed GRUB cannot speak
// HTTP, and on the ISO it has no need to.
const httpBootISO = "netboot.iso"

// Firmware is what a DHCP request says about the machine.
type Firmware struct {
	UEFI bool
	Arch string
	// HTTP is true of UEFI HTTP boot.
	HTTP bool
	// RunsIPXE is true of an iPXE that can fetch our script, whether we loaded it or it is the card's ROM.
	RunsIPXE bool
}

// ProxyLoader is the file that proxy DHCP has firmware fetch first, or "" if it can go straight to EntryScript.
// Under UEFI that is iPXE wherever iPXE can run, because GRUB would look for its configuration on the next-server of
// the DHCP server that gave the machine its address.
func ProxyLoader(loaderDir string, record Record, firmware Firmware) string {
	return loaders{dir: loaderDir}.forProxy(record, firmware)
}

func (ls loaders) forProxy(record Record, firmware Firmware) string {
	ipxe := ipxeBIOSLoader
	if firmware.UEFI {
		ipxe = uefiIPXE(firmware.Arch)
	}
	switch plain := record.Method == MethodPXE; {
	case plain && !firmware.UEFI:
		return pxelinuxLoader.names[0]
	case plain && ls.needsGRUB(record, firmware) && firmware.HTTP:
		return httpBootISO
	case plain && ls.needsGRUB(record, firmware):
		return uefiArchs[firmware.Arch].file("boot")
	case firmware.RunsIPXE:
		return ""
	default:
		return ipxe.names[0]
	}
}

func (ls loaders) needsGRUB(record Record, firmware Firmware) bool {
	chain, err := ls.chainForNetwork(uefiArchs[firmware.Arch])
	if err != nil {
		return false
	}
	ipxe, err := ls.find(uefiIPXE(firmware.Arch), "")
	return err != nil && !firmware.RunsIPXE ||
		record.SecureBoot && chain.shim != "" && (err != nil || identifyFile(ipxe).Unsigned)
}

func uefiIPXE(arch string) loader {
	if arch == ArchARM {
		return ipxeARMLoader
	}
	return ipxeX86Loader
}

func identifyFile(path string) efi.Program {
	file, err := os.Open(path)
	if err != nil {
		return efi.Program{}
	}
	defer file.Close()
	return efi.Identify(file)
}

// bootISO serves httpBootISO. Like a script, it holds no token.
func (n netboot) bootISO(ctx context.Context, asker net.HardwareAddr) (*download, error) {
	if asker == nil {
		return nil, errNotFound
	}
	record, err := n.records.ByMAC(ctx, asker)
	if err != nil {
		return nil, err
	}
	if !record.Method.Network() || !record.UEFI || record.Kernel == nil {
		return nil, errNotFound
	}
	if record.Params, err = networkParams(record, dialectGRUB, asker); err == nil {
		record.Bootloader, err = n.loaders.storeBootImage(n.cache, record.Arch)
	}
	if err != nil {
		return nil, refusal{record: record, file: fileISO, cause: err}
	}
	d, err := media{cache: n.cache, loaders: n.loaders}.generatedISO(ctx, record)
	if err == nil {
		d.onOpen, d.contentType = "", efiISOType // No BMC is involved.
	}
	return d, err
}

// SecureBootObstacles says, in a sentence each, what a machine with secure boot will refuse of a frozen boot. They are
// no reason to refuse the boot: firmware can be told to trust any file or key.
func (p *Preparer) SecureBootObstacles(ctx context.Context, record Record) []string {
	a, known := uefiArchs[record.Arch]
	if !record.SecureBoot || record.Kernel == nil || !known {
		return nil
	}
	var chain []efi.Program
	what, remedy := "GRUB", a.remedy()
	switch record.Method {
	case MethodISO:
		chain, _ = p.programsIn(ctx, *record.Bootloader) // A file that cannot be read says nothing.
		if record.Bootloader.URL != "" {
			what = "The loader in the UEFI boot image at " + redact.URL(record.Bootloader.URL)
			remedy = "give an image with shim and a signed GRUB, or none, to have one built"
		}
	case MethodPXE:
		found, _ := p.loaders.chainForNetwork(a)
		chain = []efi.Program{identifyFile(found.shim), identifyFile(found.grub)}
	default:
		path, _ := p.loaders.find(uefiIPXE(record.Arch), "")
		chain = []efi.Program{identifyFile(path)}
		what, remedy = "iPXE", "use the pxe or http boot interface or virtual media, or put a signed iPXE in --loader-dir"
	}
	chain = slices.DeleteFunc(chain, func(program efi.Program) bool { return program.Arch != record.Arch })

	var obstacles []string
	// An image may hold unsigned tools beside its signed loaders.
	if len(chain) > 0 && !slices.ContainsFunc(chain, func(program efi.Program) bool { return !program.Unsigned }) {
		obstacles = append(obstacles, fmt.Sprintf("%s is not signed: %s.", what, remedy))
	}
	kernel, _ := p.identify(ctx, *record.Kernel)
	shim := slices.IndexFunc(chain, func(program efi.Program) bool { return program.Authority != nil })
	switch from := redact.URL(record.Kernel.URL); {
	case kernel.Unsigned:
		obstacles = append(obstacles, fmt.Sprintf("The kernel at %s is not signed.", from))
	case shim >= 0 && kernel.SignedOutside(chain[shim].Authority):
		obstacles = append(obstacles, fmt.Sprintf("The kernel at %s is not signed by %q, whose key is in shim: "+
			"put the shim and GRUB of the kernel's own distribution in --loader-dir, or in the UEFI boot image.",
			from, chain[shim].Authority.Subject.CommonName))
	}
	return obstacles
}
