package plan

import (
	"maps"
	"slices"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

// GeneralProperties describes the driver_info keys of every hardware type.
var GeneralProperties = map[string]string{
	"deploy_kernel":                "URL of the agent's kernel. Optional: by default one is built.",
	"deploy_ramdisk":               "URL of the agent's ramdisk. Required unless the service has a default.",
	"rescue_kernel":                "URL of the kernel for rescue. Optional: the agent's is the default.",
	"rescue_ramdisk":               "URL of the ramdisk for rescue. Optional: the agent's is the default.",
	"kernel_append_params":         "Kernel parameters for the agent; %default% stands for the service's own. Optional.",
	"fast_track":                   "Whether the agent stays up from one operation to the next. Optional.",
	"image_download_source":        "http if the agent fetches disk images from their origin, local if from our cache. Optional.",
	"image_http_proxy":             "The proxy through which the agent fetches an http image. Optional.",
	"image_https_proxy":            "The proxy through which the agent fetches an https image. Optional.",
	NoProxyKey:                     "Hosts and .domains, separated by commas, that the agent reaches without those proxies. Optional.",
	"force_persistent_boot_device": "Always, Never or Default: whether boot overrides outlast one boot. Optional.",
	"deploy_forces_oob_reboot":     "Whether the BMC, not the agent, switches the machine off after a deploy. Optional.",
	KeepOnKey:                      "Whether the machine stays on after a failed deploy. Optional: the service has a default.",
	CleaningRunbookKey:             "The runbook for automated cleaning, if the conductor has --cleaning-runbook-from-node. Optional.",
	model.DedicatedPowerKey:        "For a child node: true if it is not switched on and off with its parent. Optional.",
	AgentVerifyCAKey:               "For an agent that sends no certificate: true, false, or a PEM file or folder on the conductor. Optional.",
}

// MediaProperties describes those of the types whose BMC boots an ISO.
var MediaProperties = map[string]string{
	ExternalURLKey:                  "URL at which this BMC reaches the boot service, in place of the service's own. Optional.",
	MediaProtocolKey:                "HTTP or HTTPS. It must be the scheme at which this BMC reaches the boot service. Optional.",
	"deploy_iso":                    "URL of a ready-made ISO of the agent, for virtual media. Optional.",
	"rescue_iso":                    "URL of a ready-made ISO for rescue, for virtual media. Optional.",
	"bootloader":                    "URL of the EFI system partition image for UEFI ISOs. Required unless the service has a default.",
	"ramdisk_image_download_source": "http if the BMC fetches ready-made ISOs from their origin, local if from our cache. Optional.",
}

// Properties describes the driver_info keys that nodes of a hardware type can have.
func Properties(hardware registry.HardwareType) map[string]string {
	properties := maps.Clone(GeneralProperties)
	protocol := registry.ProtocolOf(hardware.Interfaces["power"][0])
	if protocol == nil {
		return properties
	}
	maps.Copy(properties, protocol.Properties)
	if slices.Contains(hardware.Interfaces["console"], model.SocatInterface) {
		properties[registry.TerminalPortKey] = registry.ProtocolOf("ipmitool").Properties[registry.TerminalPortKey]
	}
	if len(protocol.ISOBoot) > 0 {
		maps.Copy(properties, MediaProperties)
	}
	if registry.Offers[drivers.Firmware](protocol.Interface) {
		properties[UnresponsiveWaitKey] = "Whole seconds to wait after an update of the BMC whose settings give no wait. Optional."
	}
	return properties
}
