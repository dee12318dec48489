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
	// ipxeNativeLoader has its own network drivers. Only sites' own DHCP servers name it.
	ipxeNativeLoader = loader{
		[]string{"ipxe.efi"}, []string{"/usr/lib/ipxe/ipxe.efi", "/boot/ipxe.efi", "/usr/share/ipxe/ipxe-x86_64.efi"},
		"ipxe", "iPXE with its own drivers on x86-64 UEFI",
	}

	allLoaders = []loader{
		isolinuxLoader, ldlinuxLoader, pxelinuxLoader, ipxeBIOSLoader, ipxeX86Loader, ipxeNativeLoader, ipxeARMLoader,
	}
)

// MissingLoaders describes each loader that is neither in dir nor installed, with its use and where to get it.
func MissingLoaders(dir string) []string {
	var missing []string
	for _, l := range allLoaders {
		if _, err := (loaders{dir: dir}).find(l, l.names[0]); err != nil {
			missing = append(missing, err.Error())
		}
	}
	for _, arch := range []string{ArchX86, ArchARM} {
		if _, err := (loaders{dir: dir}).chainForNetwork(uefiArchs[arch]); err != nil {
			missing = append(missing, err.Error())
		}
	}
	return missing
}

// named returns what finds the file that is served under a name, or nil if that is not the name of a loader.
func (ls loaders) named(name string) func() (string, error) {
	if at := slices.IndexFunc(allLoaders, func(l loader) bool { return slices.Contains(l.names, name) }); at >= 0 {
		return func() (string, error) { return ls.find(allLoaders[at], name) }
	}
	for _, a := range uefiArchs {
		if name == a.file("boot") || name == a.file("shim") || name == a.file("grub") {
			return func() (string, error) {
				chain, err := ls.chainForNetwork(a)
				if name == a.file("grub") {
					return chain.grub, err
				}
				return chain.first(), err
			}
		}
	}
	return nil
}

// loaders searches the disk on every request, so a package installed later needs no restart.
type loaders struct {
	dir string
	// root stands before the paths of installed packages. Only tests set it.
	root string
}

// find prefers the name asked for.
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
	for _, path := range l.installed {
		candidates = append(candidates, ls.root+path)
	}
	if at := slices.IndexFunc(candidates, isFile); at >= 0 {
		return candidates[at], nil
	}
	remedy := "put it in --loader-dir"
	if l.debian != "" {
		remedy = "install the package " + l.debian + ", or " + remedy
	}
	return "", fmt.Errorf("%s is missing, which %s needs: %s", l.names[0], l.purpose, remedy)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func openLoader(find func() (string, error)) (*os.File, int64, error) {
	path, err := find()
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
