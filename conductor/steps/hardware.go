package steps

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/driverinfo"
	"unironic/drivers/fake"
	"unironic/drivers/ipmi"
	"unironic/drivers/redfish"
)

// The implementation names that steps branch on.
const (
	fakeInterface        = "fake"
	redfishInterface     = "redfish"
	ipmiInterface        = "ipmitool"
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
		return strings.TrimPrefix(name, "idrac-")
	}
}

// bmc is a controller that speaks a real protocol.
type bmc interface {
	drivers.Power
	drivers.Management
}

// connect returns the controller behind a power or management interface, or nil if it has none.
func (r *Run) connect(name string) (bmc, error) {
	switch name {
	case redfishInterface:
		return r.redfish()
	case ipmiInterface:
		config, err := ipmi.ParseConfig(withCipherSuite(r.Node.DriverInfo, r.IPMICipherSuite))
		if err != nil {
			return nil, err
		}
		machine := ipmi.New(config)
		machine.Observer, machine.Timeout = r.IPMIObserver, r.IPMITimeout
		return machine, nil
	default:
		return nil, nil
	}
}

// withCipherSuite fills in the service's suite. IPMI 1.5 has none.
func withCipherSuite(info model.Object, suite string) model.Object {
	const key = "ipmi_cipher_suite"
	given := driverinfo.NewReader(info)
	if suite == "" || given.Text(key) != "" || given.Text("ipmi_protocol_version") == "1.5" {
		return info
	}
	filled := model.Object{}
	maps.Copy(filled, info)
	filled[key] = suite
	return filled
}

func (r *Run) redfish() (*redfish.Machine, error) {
	config, err := r.RedfishDefaults.ParseConfig(r.Node.DriverInfo)
	if err != nil {
		return nil, err
	}
	return r.Redfish.Machine(config), nil
}

// redfishToChange is redfish for the call right before a change.
func (r *Run) redfishToChange(ctx context.Context) (*redfish.Machine, error) {
	if err := r.Store.CheckLease(ctx); err != nil {
		return nil, err
	}
	return r.redfish()
}

func (r *Run) power() (drivers.Power, error) {
	if machine, err := r.connect(implementation(r.Node, "power")); machine != nil || err != nil {
		return machine, err
	}
	if r.fakePower == nil {
		r.fakePower = &fake.Machine{Power: drivers.PowerState(r.Node.Power)}
	}
	return r.fakePower, nil
}

func (r *Run) management() (drivers.Management, error) {
	name := implementation(r.Node, "management")
	if machine, err := r.connect(name); machine != nil || err != nil {
		return machine, err
	}
	if name == fakeInterface {
		return &fake.Machine{}, nil
	}
	return fake.Unmanaged{}, nil
}

// configuredSystem names the machine that an interface would reach, from driver_info alone. It is
// empty for an interface that reaches none.
func configuredSystem(name string, node *model.Node) (string, error) {
	switch name {
	case redfishInterface:
		config, err := redfish.ParseConfig(node.DriverInfo)
		if err != nil {
			return "", err
		}
		return config.MachineIdentity(), nil
	case ipmiInterface:
		config, err := ipmi.ParseConfig(node.DriverInfo)
		if err != nil {
			return "", err
		}
		return config.MachineIdentity(), nil
	default:
		return "", nil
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
