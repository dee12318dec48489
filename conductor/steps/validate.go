package steps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/drivers/registry"
)

// Validate says what keeps a node from using its interface of a kind. It asks no machine. Only boot
// and deploy look at the ports.
func (s Settings) Validate(kind string, node *model.Node, ports []*model.Port) error {
	switch name := implementation(node, kind); {
	case name == fakeInterface:
		return nil
	case strings.HasPrefix(name, "no-"):
		return fmt.Errorf("driver %s does not support %s (disabled or not implemented)", node.Driver, kind)
	case kind == "boot":
		return s.validateBoot(node, ports)
	case kind == "deploy":
		return s.validateDeploy(node, ports)
	case name == agentInterface && kind != "raid":
		return s.validateAgentBoot(node, ports)
	default:
		if system, err := configuredIdentity(node, kind); err != nil || system == "" {
			return err
		}
		if err := checkUnresponsiveWait(node); err != nil && kind == "firmware" {
			return err
		}
		return AwaitedPassword(node)
	}
}

func (s Settings) validateBoot(node *model.Node, ports []*model.Port) error {
	if implementation(node, "deploy") != ramdiskInterface {
		return s.validateAgentBoot(node, ports)
	}
	if err := validateBootRoute(node, ports); err != nil {
		return err
	}
	_, err := s.instanceSpec(node)
	return err
}

func (s Settings) validateAgentBoot(node *model.Node, ports []*model.Port) error {
	if styleOf(node).fake() {
		return nil
	}
	if err := validateBootRoute(node, ports); err != nil {
		return err
	}
	_, err := s.agentSpec(node, "deploy")
	return err
}

// validateBootRoute checks that the machine has a way to get our files.
func validateBootRoute(node *model.Node, ports []*model.Port) error {
	if !styleOf(node).method.Network() {
		_, err := configuredIdentity(node, "boot")
		return cmp.Or(err, validateExternalURL(node))
	}
	if !slices.ContainsFunc(ports, func(port *model.Port) bool { return port.PXEEnabled }) {
		return errors.New("a network boot needs a port with pxe_enabled: create one with the machine's MAC address")
	}
	return nil
}

func (s Settings) validateDeploy(node *model.Node, ports []*model.Port) error {
	if err := s.Validate("boot", node, ports); err != nil || implementation(node, "deploy") == ramdiskInterface {
		return err
	}
	if _, err := s.imageRequest(node); err != nil && implementation(node, "deploy") != customAgentInterface {
		return err
	}
	// The agent takes the instance's hints over the node's.
	for _, holder := range []model.Object{node.InstanceInfo, node.Properties} {
		if hints := holder["root_device"]; hints != nil {
			return agent.ValidateRootDevice(hints)
		}
	}
	return nil
}

var generalProperties = map[string]string{
	"deploy_kernel":                "URL of the agent's kernel. Required unless the service has a default.",
	"deploy_ramdisk":               "URL of the agent's ramdisk. Required unless the service has a default.",
	"rescue_kernel":                "URL of the kernel for rescue. Optional: the agent's is the default.",
	"rescue_ramdisk":               "URL of the ramdisk for rescue. Optional: the agent's is the default.",
	"kernel_append_params":         "Kernel parameters for the agent; %default% stands for the service's own. Optional.",
	"fast_track":                   "Whether the agent stays up from one operation to the next. Optional.",
	"image_download_source":        "http if the agent fetches disk images from their origin, local if from our cache. Optional.",
	"image_http_proxy":             "The proxy through which the agent fetches an http image. Optional.",
	"image_https_proxy":            "The proxy through which the agent fetches an https image. Optional.",
	noProxyKey:                     "Hosts and .domains, separated by commas, that the agent reaches without those proxies. Optional.",
	"force_persistent_boot_device": "Always, Never or Default: whether boot overrides outlast one boot. Optional.",
	"deploy_forces_oob_reboot":     "Whether the BMC, not the agent, switches the machine off after a deploy. Optional.",
	agentVerifyCAKey:               "For an agent that sends no certificate: true, false, or a PEM file or folder on the conductor. Optional.",
}

var mediaProperties = map[string]string{
	externalURLKey:                  "URL at which this BMC reaches the boot service, in place of the service's own. Optional.",
	mediaProtocolKey:                "HTTP or HTTPS. It must be the scheme at which this BMC reaches the boot service. Optional.",
	"deploy_iso":                    "URL of a ready-made ISO of the agent, for virtual media. Optional.",
	"rescue_iso":                    "URL of a ready-made ISO for rescue, for virtual media. Optional.",
	"bootloader":                    "URL of the EFI system partition image for UEFI ISOs. Required unless the service has a default.",
	"ramdisk_image_download_source": "http if the BMC fetches ready-made ISOs from their origin, local if from our cache. Optional.",
}

// Properties describes the driver_info keys that nodes of a hardware type can have.
func Properties(hardware registry.HardwareType) map[string]string {
	properties := maps.Clone(generalProperties)
	protocol := registry.ProtocolOf(hardware.Interfaces["power"][0])
	if protocol == nil {
		return properties
	}
	maps.Copy(properties, protocol.Properties)
	if len(protocol.ISOBoot) > 0 {
		maps.Copy(properties, mediaProperties)
	}
	if registry.Offers[drivers.Firmware](protocol.Interface) {
		properties[unresponsiveWaitKey] = "Whole seconds to wait after an update of the BMC whose settings give no wait. Optional."
	}
	return properties
}
