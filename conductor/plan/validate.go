package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/drivers/registry"
)

// Validate says what keeps a node from using its interface of a kind. It asks no machine. Only boot
// and deploy look at the ports.
func (s Settings) Validate(kind string, node *model.Node, ports []*model.Port) error {
	switch name := Implementation(node, kind); {
	case name == FakeInterface:
		return nil
	case strings.HasPrefix(name, "no-"):
		return fmt.Errorf("driver %s does not support %s (disabled or not implemented)", node.Driver, kind)
	case kind == "boot":
		return s.validateBoot(node, ports)
	case kind == "deploy":
		return cmp.Or(s.validateDeploy(node, ports), checkKeepOn(node))
	case name == agentInterface && kind == "inspect" && len(ports) == 0 && listsNICs(node):
		// The inspection makes its ports before it boots.
		return s.validateAgentBoot(node, []*model.Port{{PXEEnabled: true}}, kind)
	case name == agentInterface && kind == "power":
		return s.CheckAgentPower(node, time.Now()) // Minutes count here, so the host's clock will do.
	case name == agentInterface && kind != "raid":
		return s.validateAgentBoot(node, ports, kind)
	default:
		if identity, err := configuredIdentity(node, kind); err != nil || identity == "" {
			return err
		}
		if err := CheckUnresponsiveWait(node); err != nil && kind == "firmware" {
			return err
		}
		return AwaitedPassword(node)
	}
}

func (s Settings) validateBoot(node *model.Node, ports []*model.Port) error {
	if Implementation(node, "deploy") != RamdiskInterface {
		return s.validateAgentBoot(node, ports, "deploy")
	}
	if err := ValidateBootRoute(node, ports); err != nil {
		return err
	}
	spec, err := s.InstanceSpec(node)
	return cmp.Or(err, s.validateFiles(spec))
}

func (s Settings) validateAgentBoot(node *model.Node, ports []*model.Port, purpose string) error {
	if BootStyleOf(node).IsFake() {
		return nil
	}
	if err := ValidateBootRoute(node, ports); err != nil {
		return err
	}
	spec, err := s.AgentSpec(node, purpose)
	return cmp.Or(err, s.validateFiles(spec))
}

// ValidateBootRoute checks that the machine has a way to get our files.
func ValidateBootRoute(node *model.Node, ports []*model.Port) error {
	if !BootStyleOf(node).Method.Network() {
		_, err := configuredIdentity(node, "boot")
		return cmp.Or(err, validateExternalURL(node))
	}
	if !slices.ContainsFunc(ports, func(port *model.Port) bool { return port.PXEEnabled }) {
		return noBootPort(node, ports)
	}
	return nil
}

// noBootPort names the UUIDs, which are safe in any shell.
func noBootPort(node *model.Node, ports []*model.Port) error {
	advice := "the node has no port. Create one with the machine's MAC address: baremetal port create --node " +
		node.UUID + " MAC"
	if len(ports) > 0 {
		advice = "the node's ports all have it off. With the node manageable, switch it on for the port on the " +
			"provisioning network: baremetal port set --pxe-enabled "
		if len(ports) == 1 {
			advice += ports[0].UUID
		} else {
			advice += "PORT, with a UUID from baremetal port list --node " + node.UUID
		}
	}
	hardware, _ := registry.HardwareTypeNamed(node.Driver)
	isMedia := func(name string) bool { return registry.ISOBootDevice(name) == drivers.BootCD }
	if i := slices.IndexFunc(hardware.Interfaces["boot"], isMedia); i >= 0 && ProtocolOf(node, "power") != nil {
		advice += fmt.Sprintf("; or boot the manageable node by virtual media, which needs no PXE: "+
			"baremetal node set %s --boot-interface %s", node.UUID, hardware.Interfaces["boot"][i])
	}
	return errors.New("a network boot needs a port with pxe_enabled, and " + advice)
}

func (s Settings) validateDeploy(node *model.Node, ports []*model.Port) error {
	if err := s.Validate("boot", node, ports); err != nil || Implementation(node, "deploy") == RamdiskInterface {
		return err
	}
	if err := s.validateImage(node); err != nil {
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
