package redfish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

var powerStates = map[schema.PowerState]drivers.PowerState{
	schema.OnPowerState:          drivers.PowerOn,
	schema.PoweringOffPowerState: drivers.PowerOn,
	schema.PausedPowerState:      drivers.PowerOn,
	schema.OffPowerState:         drivers.PowerOff,
	schema.PoweringOnPowerState:  drivers.PowerOff,
}

// resets maps each action to its reset types, best first, and to the states in which it has nothing to do.
// PushPowerButton is never used: it toggles, so repeating it would undo it.
var resets = map[drivers.PowerAction]struct {
	types []schema.ResetType
	done  []schema.PowerState
}{
	drivers.SwitchOn: {
		[]schema.ResetType{schema.OnResetType, schema.ForceOnResetType},
		[]schema.PowerState{schema.OnPowerState, schema.PoweringOnPowerState},
	},
	drivers.SwitchOff: {
		[]schema.ResetType{schema.ForceOffResetType},
		[]schema.PowerState{schema.OffPowerState},
	},
	drivers.ShutDown: {
		[]schema.ResetType{schema.GracefulShutdownResetType},
		[]schema.PowerState{schema.OffPowerState, schema.PoweringOffPowerState},
	},
	drivers.Restart:     {types: []schema.ResetType{schema.ForceRestartResetType}},
	drivers.SoftRestart: {types: []schema.ResetType{schema.GracefulRestartResetType}},
	drivers.InjectNMI:   {types: []schema.ResetType{schema.NmiResetType}},
}

// PowerState reads the power state. A system that shows none is an error.
func (m *Machine) PowerState(ctx context.Context) (drivers.PowerState, error) {
	state, _, err := m.PowerAndHealth(ctx)
	return state, err
}

// PowerAndHealth is PowerState with the system's health, from the same request.
func (m *Machine) PowerAndHealth(ctx context.Context) (drivers.PowerState, drivers.HealthReport, error) {
	var health drivers.HealthReport
	state, err := run(ctx, m, "read the power state", func(op *operation) (drivers.PowerState, error) {
		system, err := op.system(ctx)
		if err != nil {
			return drivers.PowerUnknown, err
		}
		health = system.Status.report()
		health.Progress = op.bootProgress(system)
		state, known := powerStates[system.PowerState]
		if !known {
			return drivers.PowerUnknown, fmt.Errorf("%w: %s shows the PowerState %.40q",
				drivers.ErrUnreachable, system.source.path, system.PowerState)
		}
		return state, nil
	})
	return state, health, err
}

// SetPower sends a reset. It does so even if the state looks right, because the state can lag
// behind an earlier request for the opposite.
func (m *Machine) SetPower(ctx context.Context, action drivers.PowerAction) error {
	return act(ctx, m, fmt.Sprintf("request power action %q", action), func(op *operation) error {
		reset, known := resets[action]
		if !known {
			return fmt.Errorf("%w: there is no such action", drivers.ErrUnsupported)
		}
		if err := op.enterSystem(ctx); err != nil {
			return err
		}
		// Usually the caller has just read the power state, so the allowed resets are known without a request.
		resetType := reset.types[0]
		if !op.offersReset(resetType) {
			system, err := op.system(ctx)
			if err != nil {
				return err
			}
			if resetType, err = op.chooseReset(ctx, system, reset.types); err != nil {
				// Some BMCs list only the resets that would change something.
				if slices.Contains(reset.done, system.PowerState) {
					return nil
				}
				return err
			}
		}
		_, err := op.post(ctx, op.links.reset.Target, map[string]any{"ResetType": resetType})
		problem := refused(err)
		if problem == nil || errors.Is(problem, drivers.ErrCredentials) {
			return err
		}
		now, readErr := op.system(ctx)
		switch {
		case readErr != nil:
			return err
		case slices.Contains(reset.done, now.PowerState):
			return nil
		case reset.done == nil && now.PowerState == schema.OffPowerState:
			return fmt.Errorf("the machine is off: %w", problem.as(nil))
		case now.PowerState == schema.PoweringOnPowerState, now.PowerState == schema.PoweringOffPowerState,
			problem.mentions("ActionParameterValueConflict"): // iDRAC10, just after power-off
			return problem.as(drivers.ErrBusy)
		}
		return err
	})
}

func (op *operation) offersReset(wanted schema.ResetType) bool {
	known := op.links.reset
	return known.Target != "" && (slices.Contains(known.ResetTypes, wanted) ||
		len(known.ResetTypes) == 0 && slices.Contains(op.links.resetTypes, wanted))
}

func (op *operation) chooseReset(
	ctx context.Context, system *computerSystem, wanted []schema.ResetType,
) (schema.ResetType, error) {
	reset := system.Actions.Reset
	if reset.Target == "" {
		return "", fmt.Errorf("%w: %s has no Reset action; check driver_info %s",
			drivers.ErrUnsupported, system.source.path, keySystemID)
	}
	allowed := reset.ResetTypes
	if len(allowed) == 0 && reset.Info != "" {
		if !slices.Contains(op.links.resetTypes, wanted[0]) {
			op.links.resetTypes = op.resetTypes(ctx, reset.Info)
		}
		allowed = op.links.resetTypes
	}
	for _, candidate := range wanted {
		if len(allowed) == 0 || slices.Contains(allowed, candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("%w: the BMC has no reset type %s, only %v", drivers.ErrUnsupported, wanted[0], allowed)
}

// resetTypes reads the ActionInfo. Without it the reset is still worth sending.
func (op *operation) resetTypes(ctx context.Context, from link) []schema.ResetType {
	var info struct {
		Parameters []struct {
			Name            string
			AllowableValues []schema.ResetType
		}
	}
	if _, err := op.get(ctx, from, &info); err != nil {
		return nil
	}
	for _, parameter := range info.Parameters {
		if parameter.Name == "ResetType" {
			return parameter.AllowableValues
		}
	}
	return nil
}
