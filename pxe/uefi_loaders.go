package pxe

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/singleflight"

	"unironic/pxe/cache"
	"unironic/pxe/efi"
)

// shippedLoaders is where our image and our package keep the loaders that the host's own packages cannot give.
const shippedLoaders = "/usr/share/unironic/loaders"

// uefiArch has an architecture's names in UEFI's files, in GRUB's folders and in Debian's packages.
type uefiArch struct{ name, uefi, grub, debian string }

var uefiArchs = map[string]uefiArch{
	ArchX86: {ArchX86, "x64", "x86_64-efi", "amd64"},
	ArchARM: {ArchARM, "aa64", "arm64-efi", "arm64"},
}

func (a uefiArch) file(program string) string { return program + a.uefi + ".efi" }

// The builds of GRUB that can read each medium, best first. Debian has one for each; Red Hat's "grub" reads both.
var (
	grubsForCD      = []string{"gcd", "grub", "grubnet"}
	grubsForNetwork = []string{"grubnet", "grub"}
)

// grubChain is the paths of GRUB and of the shim that starts it. Without a shim, firmware starts GRUB.
type grubChain struct{ shim, grub string }

func (c grubChain) first() string {
	if c.shim == "" {
		return c.grub
	}
	return c.shim
}

func (c grubChain) paths() []string { return slices.Compact([]string{c.first(), c.grub}) }

// installedFolders pairs the folder of a shim with that of the GRUB that it trusts. They are patterns.
func (a uefiArch) installedFolders() [][2]string {
	folders := [][2]string{{"/usr/lib/shim", "/usr/lib/grub/" + a.grub + "-signed"}}
	for _, vendor := range []string{"redhat", "centos", "fedora", "rocky", "almalinux"} {
		folders = append(folders,
			[2]string{"/usr/lib/efi/shim/*/EFI/" + vendor, "/usr/lib/efi/grub2/*/EFI/" + vendor},
			[2]string{"/boot/efi/EFI/" + vendor, "/boot/efi/EFI/" + vendor})
	}
	return append(folders, [2]string{shippedLoaders, shippedLoaders},
		[2]string{"", "/usr/lib/grub/" + a.grub + "/monolithic"})
}

// chain takes what the operator's folder has, else an installed GRUB with its shim, else one without.
func (ls loaders) chain(a uefiArch, builds []string) (grubChain, bool) {
	own := grubChain{a.findIn(ls.dir, "shim", "boot"), a.findIn(ls.dir, builds...)}
	if own.grub != "" {
		return own, true
	}
	if alone := a.findIn(ls.dir, "boot"); alone != "" {
		return grubChain{grub: alone}, true
	}
	var best grubChain
	for _, folders := range a.installedFolders() {
		found := grubChain{a.findIn(ls.installed(folders[0]), "shim"), a.findIn(ls.installed(folders[1]), builds...)}
		if found.grub != "" && (best.grub == "" || best.shim == "" && found.shim != "") {
			best = found
		}
	}
	if own.shim != "" {
		best.shim = own.shim
	}
	return best, best.grub != ""
}

// installed returns the last folder that matches a pattern, or "".
func (ls loaders) installed(pattern string) string {
	matches, _ := filepath.Glob(ls.root + pattern) // It fails only on a malformed pattern.
	if pattern == "" || len(matches) == 0 {
		return ""
	}
	return matches[len(matches)-1]
}

// findIn returns the first of the programs that is in a folder, under any case and with or without Debian's suffix.
func (a uefiArch) findIn(folder string, programs ...string) string {
	entries, _ := os.ReadDir(folder) // A folder that cannot be read has nothing for us.
	for _, program := range programs {
		for _, name := range []string{a.file(program) + ".signed", a.file(program)} {
			// Debian's plain shim lies beside the signed one, and is of no use.
			if program == "shim" && name == a.file(program) && strings.HasSuffix(folder, "/usr/lib/shim") {
				continue
			}
			at := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
			if at >= 0 && isFile(filepath.Join(folder, entries[at].Name())) {
				return filepath.Join(folder, entries[at].Name())
			}
		}
	}
	return ""
}

func (a uefiArch) remedy() string {
	return fmt.Sprintf("install the packages shim-signed and grub-efi-%s-signed, or put %s and %s in --loader-dir",
		a.debian, a.file("shim"), a.file("grub"))
}

func (ls loaders) chainForNetwork(a uefiArch) (grubChain, error) {
	chain, found := ls.chain(a, grubsForNetwork)
	if !found {
		return chain, fmt.Errorf("%s is missing, which plain PXE and HTTP boot on %s UEFI needs: %s",
			a.file("boot"), a.name, a.remedy())
	}
	return chain, nil
}

// chainForCD finds the loaders of the UEFI boot image that we build.
func (ls loaders) chainForCD(arch string) (grubChain, error) {
	const instead = "set bootloader in driver_info, or start with --bootloader"
	a, known := uefiArchs[arch]
	if !known {
		return grubChain{}, fmt.Errorf("no UEFI boot image can be built for the cpu_arch %q: %s", arch, instead)
	}
	chain, found := ls.chain(a, grubsForCD)
	if !found {
		return chain, fmt.Errorf("a UEFI ISO needs a boot loader image, and there is no GRUB for %s "+
			"to build one from: %s; or %s", arch, a.remedy(), instead)
	}
	for _, path := range chain.paths() {
		file, size, err := openLoader(func() (string, error) { return path, nil })
		if err != nil { // Red Hat's are only for root, and copies keep that mode.
			return chain, fmt.Errorf("read a boot loader: %w", err)
		}
		made := efi.Identify(file).Arch
		_ = file.Close() // Nothing was written.
		if size == 0 {
			return chain, fmt.Errorf("the boot loader %s is empty", path)
		}
		if made != "" && made != arch {
			return chain, fmt.Errorf("the boot loader %s is for %s, not for %s: %s", path, made, arch, a.remedy())
		}
	}
	return chain, nil
}

// BootImageDiffers reports whether a record pins a built UEFI boot image, and this host's loaders give another.
func (p *Preparer) BootImageDiffers(record Record) bool {
	if record.Bootloader == nil || record.Bootloader.URL != "" {
		return false
	}
	current, err := p.loaders.storeBootImage(p.cache, record.Arch)
	return err == nil && current.SHA256 != record.Bootloader.SHA256
}

// imageBuilds has boots that start together share one build, which holds the loaders in memory twice.
var imageBuilds singleflight.Group

// storeBootImage builds an architecture's UEFI boot image into the cache.
func (ls loaders) storeBootImage(c *cache.Cache, arch string) (*cache.Pin, error) {
	pin, err, _ := imageBuilds.Do(fmt.Sprintf("%p %v %s", c, ls, arch), func() (any, error) {
		image, err := ls.buildBootImage(arch)
		if err != nil {
			return nil, err
		}
		pin, err := c.Store(image)
		if err != nil {
			return nil, fmt.Errorf("cache the UEFI boot image: %w", err)
		}
		return &pin, nil
	})
	stored, _ := pin.(*cache.Pin)
	return stored, err
}

func (ls loaders) buildBootImage(arch string) ([]byte, error) {
	chain, err := ls.chainForCD(arch)
	if err != nil {
		return nil, err
	}
	a := uefiArchs[arch]
	paths := map[string]string{a.file("boot"): chain.first()}
	if chain.shim != "" {
		paths[a.file("grub")] = chain.grub
	}
	files := map[string][]byte{}
	for name, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read a boot loader: %w", err)
		}
		files[strings.ToUpper(name)] = content
	}
	return efi.BuildImage(files)
}
