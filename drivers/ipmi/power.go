package ipmi

import (
	"context"
	"errors"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

// controls maps each action to its command, and to the power state that it leads to.
var controls = map[drivers.PowerAction]struct {
	control chassis.ChassisControl
	done    drivers.PowerState
}{
	drivers.SwitchOn:  {chassis.ChassisControlPowerUp, drivers.PowerOn},
	drivers.SwitchOff: {chassis.ChassisControlPowerDown, drivers.PowerOff},
	drivers.ShutDown:  {chassis.ChassisControlSoftShutdown, drivers.PowerOff},
	drivers.Restart:   {control: chassis.ChassisControlHardReset},
	drivers.InjectNMI: {control: chassis.ChassisControlDiagnosticInterrupt},
}

// PowerState reads the chassis status.
func (m *Machine) PowerState(ctx context.Context) (drivers.PowerState, error) {
	return run(ctx, m, "read the power state", func(s *session) (drivers.PowerState, error) {
		return s.powerState(ctx)
	})
}

func (s *session) powerState(ctx context.Context) (drivers.PowerState, error) {
	status, err := s.ask(ctx, types.CommandGetChassisStatus, 1)
	if err != nil {
		return drivers.PowerUnknown, err
	}
	return powerIn(status), nil
}

func powerIn(chassisStatus []byte) drivers.PowerState {
	if chassisStatus[0]&1 != 0 {
		return drivers.PowerOn
	}
	return drivers.PowerOff
}

// SetPower sends a chassis control, once. IPMI has none for SoftRestart.
func (m *Machine) SetPower(ctx context.Context, action drivers.PowerAction) error {
	doing := fmt.Sprintf("request power action %q", action)
	want, known := controls[action]
	if !known {
		return fmt.Errorf("%s at BMC %s: %w: IPMI has no such action",
			doing, m.config.MachineIdentity(), drivers.ErrUnsupported)
	}
	_, err := run(ctx, m, doing, func(s *session) (struct{}, error) {
		before, err := s.powerState(ctx)
		switch {
		case err != nil:
			return struct{}{}, err
		case before == drivers.PowerOff && action == drivers.ShutDown:
			// A soft shutdown may be a press of the power button, which would start the machine.
			return struct{}{}, nil
		case before == drivers.PowerOff && want.done == drivers.PowerUnknown:
			return struct{}{}, errors.New("the machine is off")
		}
		// Send on and off even if the state looks right, since the state can lag behind an earlier request for the
		// opposite. Some BMCs refuse such a request, which is then no error.
		_, err = s.write(ctx, types.CommandChassisControl, byte(want.control))
		switch {
		case before == want.done && completionCode(err) != types.CodeOK:
			err = nil
		case before != want.done && errors.Is(err, errNoAnswer):
			// Perhaps only the answer was lost.
			if now, failure := s.powerState(ctx); failure == nil && now == want.done {
				err = nil
			}
		}
		return struct{}{}, err
	})
	return err
}
