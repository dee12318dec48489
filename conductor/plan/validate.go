package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers/agent"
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
		return s.validateDeploy(node, ports)
	case name == agentInterface && kind != "raid":
		return s.validateAgentBoot(node, ports)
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
		return s.validateAgentBoot(node, ports)
	}
	if err := ValidateBootRoute(node, ports); err != nil {
		return err
	}
	_, err := s.InstanceSpec(node)
	return err
}

func (s Settings) validateAgentBoot(node *model.Node, ports []*model.Port) error {
	if BootStyleOf(node).IsFake() {
		return nil
	}
	if err := ValidateBootRoute(node, ports); err != nil {
		return err
	}
	_, err := s.AgentSpec(node, "deploy")
	return err
}

// ValidateBootRoute checks that the machine has a way to get our files.
func ValidateBootRoute(node *model.Node, ports []*model.Port) error {
	if !BootStyleOf(node).Method.Network() {
		_, err := configuredIdentity(node, "boot")
		return cmp.Or(err, validateExternalURL(node))
	}
	if !slices.ContainsFunc(ports, func(port *model.Port) bool { return port.PXEEnabled }) {
		return errors.New("a network boot needs a port with pxe_enabled: create one with the machine's MAC address")
	}
	return nil
}

func (s Settings) validateDeploy(node *model.Node, ports []*model.Port) error {
	if err := s.Validate("boot", node, ports); err != nil || Implementation(node, "deploy") == RamdiskInterface {
		return err
	}
	if _, err := s.ImageRequest(node); err != nil && Implementation(node, "deploy") != customAgentInterface {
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
