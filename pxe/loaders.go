package pxe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"unironic/pxe/cache"
)

// loader is a boot program that comes from the operator's folder or from an installed package.
type loader struct {
	// names are the file names under which it is served and searched for. The first is the usual one.
	names     []string
	installed []string
	debian    string // the package that has it
	purpose   string
}

const (
	syslinuxModules = "/usr/lib/syslinux/modules/bios/"
	// Fedora and its relatives keep all of syslinux in one folder.
	syslinuxShare = "/usr/share/syslinux/"
)

var (
	isolinuxLoader = loader{
		[]string{"isolinux.bin"}, []string{"/usr/lib/ISOLINUX/isolinux.bin", syslinuxShare + "isolinux.bin"},
		"isolinux", "virtual media on BIOS",
	}
	ldlinuxLoader = loader{
		[]string{"ldlinux.c32"}, []string{syslinuxModules + "ldlinux.c32", syslinuxShare + "ldlinux.c32"},
		"syslinux-common", "virtual media and plain PXE on BIOS",
	}
	pxelinuxLoader = loader{
		[]string{"pxelinux.0"}, []string{"/usr/lib/PXELINUX/pxelinux.0", syslinuxShare + "pxelinux.0"},
		"pxelinux", "plain PXE on BIOS",
	}
	ipxeBIOSLoader = loader{
		[]string{"undionly.kpxe"}, []string{"/usr/lib/ipxe/undionly.kpxe", "/usr/share/ipxe/undionly.kpxe"},
		"ipxe", "iPXE on BIOS",
	}
	ipxeX86Loader = loader{
		[]string{"snponly.efi", "snponly-x86_64.efi"},
		[]string{"/usr/lib/ipxe/snponly.efi", "/usr/share/ipxe/ipxe-snponly-x86_64.efi"},
		"ipxe", "iPXE on x86-64 UEFI",
	}
	ipxeARMLoader = loader{
		[]string{"snponly-arm64.efi", "snponly-aarch64.efi"},
		[]string{"/usr/share/ipxe/arm64-efi/snponly.efi"},
		"", "iPXE on arm64",
	}
	grubX86Loader = loader{
		[]string{"bootx64.efi", "grubx64.efi"},
		[]string{
			"/usr/lib/grub/x86_64-efi/monolithic/grubnetx64.efi",
			"/usr/lib/grub/x86_64-efi-signed/grubnetx64.efi.signed",
		},
		"grub-efi-amd64-bin", "plain PXE and HTTP boot on x86-64 UEFI",
	}
	grubARMLoader = loader{
		[]string{"bootaa64.efi", "grubaa64.efi"},
		[]string{
			"/usr/lib/grub/arm64-efi/monolithic/grubnetaa64.efi",
			"/usr/lib/grub/arm64-efi-signed/grubnetaa64.efi.signed",
		},
		"grub-efi-arm64-bin", "plain PXE and HTTP boot on arm64",
	}
	// ipxeNativeLoader has its own network drivers. Only sites' own DHCP servers name it.
	ipxeNativeLoader = loader{
		[]string{"ipxe.efi"}, []string{"/usr/lib/ipxe/ipxe.efi", "/boot/ipxe.efi", "/usr/share/ipxe/ipxe-x86_64.efi"},
		"ipxe", "iPXE with its own drivers on x86-64 UEFI",
	}

	allLoaders = []loader{
		isolinuxLoader, ldlinuxLoader, pxelinuxLoader, ipxeBIOSLoader, ipxeX86Loader, ipxeNativeLoader, ipxeARMLoader,
		grubX86Loader, grubARMLoader,
	}
)

// ProxyLoader is the file that proxy DHCP has firmware fetch first. That is never GRUB, which would look
// for its configuration on the server that gave the machine its address.
func ProxyLoader(method Method, uefi bool, arch string) string {
	switch {
	case arch == ArchARM:
		return ipxeARMLoader.names[0]
	case uefi:
		return ipxeX86Loader.names[0]
	case method == MethodPXE:
		return pxelinuxLoader.names[0]
	default:
		return ipxeBIOSLoader.names[0]
	}
}

// MissingLoaders describes each loader that is neither in dir nor installed, with its use and where to get it.
func MissingLoaders(dir string) []string {
	var missing []string
	for _, l := range allLoaders {
		if _, err := (loaders{dir: dir}).find(l, l.names[0]); err != nil {
			missing = append(missing, err.Error())
		}
	}
	return missing
}

func loaderNamed(name string) (loader, bool) {
	at := slices.IndexFunc(allLoaders, func(l loader) bool { return slices.Contains(l.names, strings.ToLower(name)) })
	if at < 0 {
		return loader{}, false
	}
	return allLoaders[at], true
}

// loaders searches the disk on every request, so a package installed later needs no restart.
type loaders struct{ dir string }

// find prefers the name asked for, so that a folder can hold shim as bootx64.efi and GRUB as grubx64.efi.
func (ls loaders) find(l loader, asked string) (string, error) {
	var candidates []string
	if ls.dir != "" {
		for _, name := range l.names {
			if path := filepath.Join(ls.dir, name); strings.EqualFold(name, asked) {
				candidates = slices.Insert(candidates, 0, path)
			} else {
				candidates = append(candidates, path)
			}
		}
	}
	for _, path := range append(candidates, l.installed...) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path, nil
		}
	}
	remedy := "put it in --loader-dir"
	if l.debian != "" {
		remedy = "install the package " + l.debian + ", or " + remedy
	}
	return "", fmt.Errorf("%s is missing, which %s needs: %s", l.names[0], l.purpose, remedy)
}

func (ls loaders) open(l loader, asked string) (*os.File, int64, error) {
	path, err := ls.find(l, asked)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// store copies a loader into the cache, where it outlives an upgrade of its package.
func (ls loaders) store(c *cache.Cache, l loader) (*cache.Pin, error) {
	path, err := ls.find(l, l.names[0])
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read a boot loader: %w", err)
	}
	pin, err := c.Store(content)
	if err != nil {
		return nil, fmt.Errorf("cache %s: %w", path, err)
	}
	return &pin, nil
}
