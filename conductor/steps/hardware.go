package steps

import (
	"context"
	"fmt"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/fake"
	"unironic/drivers/ipmi"
	"unironic/drivers/redfish"
)

// The implementation names that steps branch on.
const (
	fakeInterface    = "fake"
	redfishInterface = "redfish"
	ipmiInterface    = "ipmitool"
)

// bmc is a controller that speaks a real protocol.
type bmc interface {
	drivers.Power
	drivers.Management
}

// connect returns the controller behind a power or management interface, or nil if it has none.
func (r *Run) connect(implementation string) (bmc, error) {
	switch implementation {
	case redfishInterface:
		return r.redfish()
	case ipmiInterface:
		config, err := ipmi.ParseConfig(r.Node.DriverInfo)
		if err != nil {
			return nil, err
		}
		return ipmi.New(config), nil
	default:
		return nil, nil
	}
}

func (r *Run) redfish() (*redfish.Machine, error) {
	config, err := redfish.ParseConfig(r.Node.DriverInfo)
	if err != nil {
		return nil, err
	}
	return r.Redfish.Machine(config), nil
}

func (r *Run) power() (drivers.Power, error) {
	if machine, err := r.connect(r.Node.Interface("power")); machine != nil || err != nil {
		return machine, err
	}
	if r.fakePower == nil {
		r.fakePower = &fake.Machine{Power: drivers.PowerState(r.Node.Power)}
	}
	return r.fakePower, nil
}

func (r *Run) management() (drivers.Management, error) {
	implementation := r.Node.Interface("management")
	if machine, err := r.connect(implementation); machine != nil || err != nil {
		return machine, err
	}
	if implementation == fakeInterface {
		return &fake.Machine{}, nil
	}
	return fake.Unmanaged{}, nil
}

// configuredSystem names the machine that an interface would reach, from driver_info alone. It is
// empty for an interface that reaches none.
func configuredSystem(implementation string, node *model.Node) (string, error) {
	switch implementation {
	case redfishInterface:
		config, err := redfish.ParseConfig(node.DriverInfo)
		if err != nil {
			return "", err
		}
		return config.System(), nil
	case ipmiInterface:
		config, err := ipmi.ParseConfig(node.DriverInfo)
		if err != nil {
			return "", err
		}
		return config.System(), nil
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
	state, err := machine.PowerState(ctx)
	if err != nil {
		return model.PowerUnknown, err
	}
	r.Effects.Power = model.Power(state)
	return r.Effects.Power, nil
}

func (r *Run) askPower(ctx context.Context, action drivers.PowerAction) error {
	machine, err := r.power()
	if err != nil {
		return err
	}
	if err := r.Ledger.Held(ctx); err != nil {
		return fmt.Errorf("power %s: %w", action, err)
	}
	return machine.SetPower(ctx, action)
}
