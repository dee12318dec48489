package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"unironic/db/model"
	"unironic/pxe"
)

// The names in a conductor's model.BootFiles. They are stored.
const (
	flagDeployKernel  = "--deploy-kernel"
	flagDeployRamdisk = "--deploy-ramdisk"
	flagRescueKernel  = "--rescue-kernel"
	flagRescueRamdisk = "--rescue-ramdisk"
	flagBootloader    = "--bootloader"
	// BIOSLoaders stands for isolinux.
	BIOSLoaders = "loaders for BIOS"
)

// UEFILoaders names the loaders from which an architecture's UEFI boot image is built.
func UEFILoaders(arch string) string { return "loaders for " + arch }

// DefaultFile is a file that serves the nodes that name none.
type DefaultFile struct {
	// Name is the flag, and the architecture if it was given for one.
	Name, Arch, URL string
	IsBootImage     bool
}

func defaultName(flag, arch string) string { return strings.TrimSpace(flag + " " + arch) }

// DefaultFiles lists the default kernels, ramdisks and UEFI boot images.
func (s Settings) DefaultFiles() (files []DefaultFile) {
	for flag, urls := range map[string]ByArch{
		flagDeployKernel: s.DeployKernel, flagDeployRamdisk: s.DeployRamdisk, flagBootloader: s.Bootloader,
		flagRescueKernel: s.RescueKernel, flagRescueRamdisk: s.RescueRamdisk,
	} {
		for arch, url := range urls {
			files = append(files, DefaultFile{defaultName(flag, arch), arch, url, flag == flagBootloader})
		}
	}
	return files
}

// standIns gives each default its name in place of its URL, which may hold a secret.
func standIns(flag string, architectures []string) ByArch {
	names := ByArch{}
	for _, arch := range architectures {
		names[arch] = defaultName(flag, arch)
	}
	return names
}

// ignoringOutages is for requests: a step waits for an origin that is down, so that is no reason to refuse one.
func (s Settings) ignoringOutages() Settings {
	var lasting []model.BootFiles
	for _, files := range s.conductorFiles {
		files = maps.Clone(files)
		maps.DeleteFunc(files, func(_ string, file model.BootFile) bool { return file.Retryable })
		lasting = append(lasting, files)
	}
	s.conductorFiles = lasting
	return s
}

// validateFiles fails only if none of the conductors could prepare the boot.
func (s Settings) validateFiles(spec pxe.Spec) (err error) {
	for _, files := range s.conductorFiles {
		if err = checkFiles(spec, files); err == nil {
			return nil
		}
	}
	return err
}

func checkFiles(spec pxe.Spec, files model.BootFiles) error {
	for _, name := range []string{spec.Kernel, spec.Ramdisk, spec.Bootloader} {
		if problem := files[name].Problem; problem != "" && strings.HasPrefix(name, "--") {
			return fmt.Errorf("the conductor cannot get the file of %s: %s", name, problem)
		}
	}
	arch, err := pxe.MatchArch(spec, files[spec.Kernel].Arch, files[spec.Bootloader].Arch)
	if err != nil || spec.Method != pxe.MethodISO || spec.Bootloader != "" {
		return err
	}
	problem := files[UEFILoaders(cmp.Or(arch, pxe.ArchX86))].Problem
	if !spec.UEFI {
		problem = files[BIOSLoaders].Problem
	} else if arch == "" && files[UEFILoaders(pxe.ArchARM)].Problem == "" {
		problem = "" // A kernel that we have not seen may be for that architecture.
	}
	if problem != "" {
		return errors.New(problem)
	}
	return nil
}

// OwnFileURLs lists the file:// URLs of the node's own that an interface of this kind would read.
func (s Settings) OwnFileURLs(kind string, node *model.Node) (urls []string) {
	var spec pxe.Spec // It stays empty if the node's settings are wrong, which Validate says.
	switch deploy := Implementation(node, "deploy"); {
	case Implementation(node, kind) == FakeInterface || BootStyleOf(node).IsFake():
	case (kind == "boot" || kind == "deploy") && deploy == RamdiskInterface:
		spec, _ = s.InstanceSpec(node)
	case kind == "boot" || kind == "deploy":
		spec, _ = s.AgentSpec(node, "deploy")
	case (kind == "inspect" || kind == "rescue") && Implementation(node, kind) == agentInterface:
		spec, _ = s.AgentSpec(node, kind)
	}
	for _, url := range []string{spec.Kernel, spec.Ramdisk, spec.Bootloader, spec.ISO} {
		if strings.HasPrefix(strings.ToLower(url), "file:") {
			urls = append(urls, url)
		}
	}
	return urls
}
