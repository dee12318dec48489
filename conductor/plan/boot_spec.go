package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
	"unironic/pxe"
)

// BootStyle is how a boot interface gets a machine to run our files.
type BootStyle struct {
	Method pxe.Method
	Device drivers.BootDevice
}

var networkBootStyles = map[string]BootStyle{
	"ipxe":      {pxe.MethodIPXE, drivers.BootPXE},
	"pxe":       {pxe.MethodPXE, drivers.BootPXE},
	"http-ipxe": {pxe.MethodIPXE, drivers.BootUEFIHTTP},
	"http":      {pxe.MethodPXE, drivers.BootUEFIHTTP},
}

// BootStyleOf gives the zero style for the fake interface, which boots nothing.
func BootStyleOf(node *model.Node) BootStyle {
	name := node.Interface("boot")
	if device := registry.ISOBootDevice(name); device != drivers.BootNone {
		return BootStyle{pxe.MethodISO, device}
	}
	return networkBootStyles[name]
}

func (s BootStyle) IsFake() bool { return s.Method == "" }

// IsVirtualMedia is false for an ISO that the firmware loads by UEFI HTTP boot.
func (s BootStyle) IsVirtualMedia() bool { return s.Device == drivers.BootCD }

func (s Settings) baseSpec(node *model.Node) (pxe.Spec, error) {
	style, mode := BootStyleOf(node), s.BootModeOf(node)
	arch := model.Text(node.Properties, "cpu_arch")
	if arch != "" {
		arch = pxe.NormalArch(arch)
	}
	spec := pxe.Spec{Node: node.UUID, Method: style.Method, UEFI: mode == drivers.BootModeUEFI, Arch: arch}
	if !spec.UEFI && mode != drivers.BootModeBIOS {
		return spec, fmt.Errorf("the boot_mode capability is %q; the choices are uefi and bios", mode)
	}
	if !spec.UEFI && style.Device == drivers.BootUEFIHTTP {
		return spec, fmt.Errorf("the %s boot interface needs the uefi boot mode", Implementation(node, "boot"))
	}
	return spec, nil
}

// AgentSpec describes the agent's boot, without the parameters that are new for each boot, such as its token. It takes
// driver_info's images for the purpose ("deploy" or "rescue"), else the service's rescue images, else the same two
// for deploy.
func (s Settings) AgentSpec(node *model.Node, purpose string) (pxe.Spec, error) {
	spec, err := s.baseSpec(node)
	if err != nil {
		return spec, err
	}
	info := node.DriverInfo
	spec.Kernel, spec.Ramdisk = s.DeployKernel.pick(spec.Arch), s.DeployRamdisk.pick(spec.Arch)
	for _, purpose := range []string{purpose, "deploy"} {
		if iso := agentISO(node, purpose); iso != "" {
			spec.Method, spec.ISO, spec.Kernel, spec.Ramdisk = pxe.MethodFile, iso, "", ""
			return spec, nil
		}
		// A kernel goes with its own ramdisk, so half a pair counts for nothing.
		kernel, ramdisk := model.Text(info, purpose+"_kernel"), model.Text(info, purpose+"_ramdisk")
		if purpose == "rescue" && (kernel == "" || ramdisk == "") {
			kernel, ramdisk = s.RescueKernel.pick(spec.Arch), s.RescueRamdisk.pick(spec.Arch)
		}
		if kernel != "" && ramdisk != "" {
			spec.Kernel, spec.Ramdisk = kernel, ramdisk
			break
		}
	}
	if (spec.Kernel == "" || spec.Ramdisk == "") && len(s.DeployKernel) > 0 && len(s.DeployRamdisk) > 0 {
		return spec, fmt.Errorf("the agent's images are missing for %[1]s: "+
			"set both deploy_kernel and deploy_ramdisk in driver_info, or start the service with "+
			"--deploy-kernel %[1]s=URL and --deploy-ramdisk %[1]s=URL; or correct cpu_arch", pxe.NormalArch(spec.Arch))
	}
	if spec.Kernel == "" || spec.Ramdisk == "" {
		return spec, errors.New("the agent's images are missing: " +
			"set both deploy_kernel and deploy_ramdisk in driver_info, " +
			"or start the service with --deploy-kernel and --deploy-ramdisk")
	}
	return s.completeSpec(spec, node, s.agentKernelLine(node, spec))
}

// agentISO returns a ready-made ISO of the agent, if the node has one and its BMC boots ISOs. The key's older name
// starts with the protocol's.
func agentISO(node *model.Node, purpose string) string {
	protocol, key := ProtocolOf(node, "boot"), purpose+"_iso"
	if protocol == nil {
		return ""
	}
	return cmp.Or(model.Text(node.DriverInfo, key), model.Text(node.DriverInfo, protocol.Name+"_"+key))
}

// InstanceSpec describes the boot of a ramdisk deploy.
func (s Settings) InstanceSpec(node *model.Node) (pxe.Spec, error) {
	spec, err := s.baseSpec(node)
	if err != nil {
		return spec, err
	}
	info := node.InstanceInfo
	spec.Instance = true
	if spec.ISO = model.Text(info, "boot_iso"); spec.ISO != "" {
		if spec.Method == pxe.MethodPXE {
			return spec, fmt.Errorf("the %s boot interface cannot boot an ISO; use ipxe or virtual media",
				node.Interface("boot"))
		}
		if spec.Method == pxe.MethodISO {
			spec.Method = pxe.MethodFile
		}
		return spec, nil
	}
	spec.Kernel, spec.Ramdisk = model.Text(info, "kernel"), model.Text(info, "ramdisk")
	if spec.Kernel == "" || spec.Ramdisk == "" {
		return spec, errors.New("a ramdisk deploy needs boot_iso, or kernel and ramdisk, in instance_info")
	}
	if spec.Method == pxe.MethodISO && spec.UEFI {
		spec.Bootloader = model.Text(info, "bootloader")
	}
	return s.completeSpec(spec, node, s.instanceKernelLine(node, spec))
}

func (s Settings) completeSpec(spec pxe.Spec, node *model.Node, kernelLine string) (_ pxe.Spec, err error) {
	spec.SecureBoot = bootsSecurely(node, spec.Instance)
	if spec.Method == pxe.MethodISO && spec.UEFI {
		spec.Bootloader = cmp.Or(spec.Bootloader, model.Text(node.DriverInfo, "bootloader"),
			s.defaultBootloader(spec.Arch))
	}
	if spec.Method == pxe.MethodISO && len(node.NetworkData) > 0 {
		if spec.NetworkData, err = json.Marshal(node.NetworkData); err != nil {
			return spec, fmt.Errorf("network_data: %w", err)
		}
	}
	if spec.Params, err = pxe.SplitParams(kernelLine); err != nil {
		return spec, fmt.Errorf("kernel parameters: %w", err)
	}
	return spec, nil
}

// defaultBootloader goes with the default kernel. Where a node without a cpu_arch gets the kernel that names no
// architecture, that may be an arm64 one, so it gets the image that names none too.
func (s Settings) defaultBootloader(arch string) string {
	if arch == "" && s.DeployKernel[pxe.ArchX86] == "" && s.Bootloader[""] != "" {
		return s.Bootloader[""]
	}
	return s.Bootloader.pick(arch)
}

// downloadSource reads a choice between "http" and "local". instance_info wins over driver_info.
func downloadSource(node *model.Node, key string) string {
	source := strings.ToLower(cmp.Or(model.Text(node.InstanceInfo, key), model.Text(node.DriverInfo, key)))
	if source == "swift" { // It differs from http only for an image in Glance.
		return "http"
	}
	return source
}

// OriginISO returns the URL of a ready-made ISO that the BMC is to fetch from its origin, or "".
func (s Settings) OriginISO(node *model.Node, spec pxe.Spec) string {
	source := cmp.Or(downloadSource(node, "ramdisk_image_download_source"), s.ISODownloadSource)
	if spec.Method == pxe.MethodFile && source == "http" && IsHTTP(spec.ISO) {
		return spec.ISO
	}
	return ""
}

// InspectionParams are the kernel parameters that make the agent post its inventory. The query may be "".
func (s Settings) InspectionParams(query string) ([]string, error) {
	given, err := pxe.SplitParams(s.InspectionKernelParams)
	if err != nil {
		return nil, fmt.Errorf("--inspection-kernel-params: %w", err)
	}
	defaults := slices.DeleteFunc([]string{
		"ipa-inspection-collectors=default,logs", "ipa-collect-lldp=1",
		"ipa-inspection-callback-url=" + s.APIURL + "/v1/continue_inspection" + query,
	}, func(param string) bool {
		name, _, _ := strings.Cut(param, "=")
		return slices.ContainsFunc(given, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	})
	return append(defaults, given...), nil
}
