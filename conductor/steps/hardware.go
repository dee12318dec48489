package steps

import (
	"context"
	"fmt"
	"slices"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

// The implementation names that steps branch on.
const (
	fakeInterface        = "fake"
	agentInterface       = "agent"
	ramdiskInterface     = "ramdisk"
	customAgentInterface = "custom-agent"
)

// implementation returns what serves a node's interface of a kind, under one name for each.
func implementation(node *model.Node, kind string) string {
	switch name := node.Interface(kind); name {
	case "inspector":
		return agentInterface
	case "autodetect":
		has := func(key string) bool { return model.Text(node.InstanceInfo, key) != "" }
		if has("boot_iso") || (has("kernel") && has("ramdisk") && !has("image_source")) {
			return ramdiskInterface
		}
		return "direct"
	default:
		return name
	}
}

// ReadPower asks the BMC once, and notes the answer in the effects.
func (r *Run) ReadPower(ctx context.Context) (model.Power, error) {
	machine, err := r.power()
	if err != nil {
		return model.PowerUnknown, err
	}
	var state drivers.PowerState
	health := drivers.Health(r.Node.Health)
	if reader, ok := machine.(drivers.HealthReader); ok {
		state, health, err = reader.PowerAndHealth(ctx)
	} else {
		state, err = machine.PowerState(ctx)
	}
	if err != nil {
		return model.PowerUnknown, err
	}
	if string(health) != r.Node.Health {
		r.edit(func(node *model.Node) { node.Health = string(health) })
	}
	r.Effects.Power = model.Power(state)
	return r.Effects.Power, nil
}

func (r *Run) askPower(ctx context.Context, action drivers.PowerAction) error {
	machine, err := r.power()
	if err != nil {
		return err
	}
	if err := r.Store.CheckLease(ctx); err != nil {
		return fmt.Errorf("power %s: %w", action, err)
	}
	return machine.SetPower(ctx, action)
}

// protocolOf returns nil if the node's interface of a kind reaches no BMC.
func protocolOf(node *model.Node, kind string) *registry.Protocol {
	return registry.ProtocolOf(node.Interface(kind))
}

// Offers reports whether the node's interface of a kind has a capability of package drivers.
func Offers[Capability any](node *model.Node, kind string) bool {
	return registry.Offers[Capability](node.Interface(kind))
}

// Require refuses what the node's interface of a kind has no capability for.
func Require[Capability any](node *model.Node, kind, what string) error {
	if Offers[Capability](node, kind) {
		return nil
	}
	return model.Refuse(model.Unsupported,
		"Driver %s does not support %s with the %s interface %s (disabled or not implemented).",
		node.Driver, what, kind, node.Interface(kind))
}

// configuredIdentity names the machine that the node's interface of a kind would reach, from driver_info alone.
// It is empty for an interface that reaches none.
func configuredIdentity(node *model.Node, kind string) (string, error) {
	protocol := protocolOf(node, kind)
	if protocol == nil {
		return "", nil
	}
	identity, err := protocol.MachineIdentity(node.DriverInfo)
	if err != nil {
		return "", err
	}
	return identity, nil
}

// kindsPowerFirst is the order in which a node's interfaces are searched for its BMC.
var kindsPowerFirst = slices.Concat([]string{"power"}, registry.InterfaceKinds())
