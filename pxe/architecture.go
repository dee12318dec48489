package pxe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"unironic/internal/redact"
	"unironic/pxe/cache"
	"unironic/pxe/efi"
)

// NormalArch returns the kernel's name for an architecture, given that or Debian's, Go's or UEFI's.
func NormalArch(arch string) string {
	switch arch = strings.ToLower(strings.TrimSpace(arch)); arch {
	case "", "amd64", "x86-64", "x64":
		return ArchX86
	case "arm64", "aa64":
		return ArchARM
	default:
		return arch
	}
}

// statedArch is the architecture that a node's cpu_arch names, or "" if it names none that we can tell from bytes.
func statedArch(cpuArch string) string {
	if _, known := uefiArchs[NormalArch(cpuArch)]; !known || strings.TrimSpace(cpuArch) == "" {
		return ""
	}
	return NormalArch(cpuArch)
}

// MatchArch refuses a kernel or a UEFI boot image that the machine cannot run, given what their bytes say, if anything.
// It returns the machine's architecture, or "" if that is unknown. Where the node does not name it, the kernel does.
func MatchArch(spec Spec, kernelArch, imageArch string) (string, error) {
	arch, because := statedArch(spec.Arch), "the node's cpu_arch is"
	if arch == "" {
		arch, because = kernelArch, "the kernel is for"
	}
	if kernelArch != "" && kernelArch != arch {
		remedy := fmt.Sprintf("set deploy_kernel and deploy_ramdisk in driver_info, "+
			"or start with --deploy-kernel %[1]s=URL and --deploy-ramdisk %[1]s=URL", arch)
		if spec.Instance {
			remedy = "set kernel and ramdisk in instance_info"
		}
		return "", fmt.Errorf("the kernel from %s is for %s, and %s %s: %s; or correct cpu_arch",
			redact.URL(spec.Kernel), kernelArch, because, arch, remedy)
	}
	if imageArch != "" && arch != "" && imageArch != arch {
		return "", fmt.Errorf("the UEFI boot image from %s is for %s, and %s %s: set bootloader in driver_info, "+
			"or start with --bootloader %s=URL; with neither, an image is built from the installed loaders",
			redact.URL(spec.Bootloader), imageArch, because, arch, arch)
	}
	return arch, nil
}

// matchArch applies MatchArch to the files that a record pins.
func (p *Preparer) matchArch(ctx context.Context, spec Spec, record *Record) error {
	if record.Kernel == nil {
		return nil
	}
	kernel, err := p.identify(ctx, *record.Kernel)
	var programs []efi.Program
	if err == nil && record.Bootloader != nil {
		programs, err = p.programsIn(ctx, *record.Bootloader)
	}
	if err != nil {
		return err
	}
	arch, err := MatchArch(spec, kernel.Arch, soleArch(programs))
	record.Arch, record.KernelArch = cmp.Or(arch, record.Arch), kernel.Arch
	return err
}

// soleArch is "" unless there are programs, and all are for one architecture.
func soleArch(programs []efi.Program) string {
	isOther := func(program efi.Program) bool { return program.Arch != programs[0].Arch }
	if len(programs) == 0 || slices.ContainsFunc(programs, isOther) {
		return ""
	}
	return programs[0].Arch
}

func (p *Preparer) identify(ctx context.Context, pin cache.Pin) (efi.Program, error) {
	file, err := p.cache.Open(ctx, pin)
	if err != nil {
		return efi.Program{}, err
	}
	defer file.Close()
	return efi.Identify(file), nil
}

func (p *Preparer) programsIn(ctx context.Context, image cache.Pin) ([]efi.Program, error) {
	file, err := p.cache.Open(ctx, image)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return efi.ProgramsIn(file, image.Size), nil
}
