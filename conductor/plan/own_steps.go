package plan

import (
	"errors"
	"slices"

	"unironic/db/model"
)

const (
	defaultPauseSeconds = 5
	MaxPauseSeconds     = 24 * 60 * 60

	NameApplyBIOS            = "bios.apply_configuration"
	nameResetBIOS            = "bios.factory_reset"
	nameUpdateFirmware       = "firmware.update"
	NameUpdateFirmwareImages = "management.update_firmware"
)

// fakeSteps are the steps that Ironic's fake interfaces offer. They touch no machine.
var fakeSteps = []string{
	"bios.apply_configuration", "bios.factory_reset", "bios.cache_bios_settings", "firmware.update",
	"vendor.log_passthrough",
}

var reservedNames = []string{"hold", "wait", "power_on", "power_off", "reboot"}

// IsReserved reports whether a step is one that Ironic takes on any interface, any number of times.
func IsReserved(requested model.RequestedStep) bool {
	return slices.Contains(reservedNames, requested.Name)
}

// ownSteps returns the steps that a requested step becomes. If the conductor does not carry it out, own is false.
func ownSteps(
	node *model.Node, plan *model.Plan, requested model.RequestedStep,
) (steps []model.Step, own bool, err error) {
	definition, isBMCStep := bmcSteps[requested.String()]
	switch {
	case RunsOnChildren(requested):
		return Named(StepExpandForChildren), true, nil
	case IsReserved(requested):
		steps, err = reservedSteps(node, plan, requested)
		return steps, true, err
	case Implementation(node, requested.Interface) == FakeInterface && slices.Contains(fakeSteps, requested.String()):
		steps, err = fakeStepsOf(requested)
		return steps, true, err
	case isBMCStep && definition.servedBy(ProtocolOf(node, requested.Interface)):
		if err := refuseUnknownKeys(requested.Args, definition.arguments); err != nil {
			return nil, true, err
		}
		steps, err = definition.steps(node, requested)
		return steps, true, err
	case plan.Operation != model.OpDeploy || !UsesAgent(node, plan):
		return nil, false, nil
	}
	switch requested.String() {
	case NameWriteImage:
		if plan.Image == nil {
			return nil, false, nil
		}
		if plan.Image.Cached {
			return Named(StepServeImage, StepRunAgentStep), true, nil
		}
		return Named(StepRunAgentStep), true, nil
	case namePrepareBoot:
		if plan.Image == nil {
			return nil, true, nil
		}
		return Named(StepInstallBootloader), true, nil
	case nameSetBootToDisk: // boot_instance does that, once the machine is off
		return nil, plan.ContainerImage != "", nil
	case nameTearDownAgent:
		return Named(StepShutDownAgent, StepPowerOff), true, nil
	case nameSwitchNetwork: // the noop network interface has none to switch to
		return nil, true, nil
	case nameBootInstance:
		return DiskSequence(node), true, nil
	default:
		return nil, false, nil
	}
}

func fakeStepsOf(requested model.RequestedStep) ([]model.Step, error) {
	switch requested.String() {
	case NameApplyBIOS:
		_, err := FakeBIOS(requested)
		return Named(StepFakeBIOS), err
	case nameResetBIOS:
		return Named(StepFakeBIOS), nil
	case nameUpdateFirmware:
		if _, given := requested.Args["settings"]; !given {
			return nil, errors.New("the argument settings is missing")
		}
	}
	return nil, nil
}

func reservedSteps(node *model.Node, plan *model.Plan, requested model.RequestedStep) ([]model.Step, error) {
	switch requested.Name {
	case "hold":
		return Named(StepHold), nil
	case "wait":
		seconds, err := secondsIn(requested.Args, "seconds", defaultPauseSeconds)
		return []model.Step{{Name: StepPause, Seconds: seconds}}, err
	case "power_off":
		return SwitchOffSequence(BootsInstance(node, plan)), CheckPowerTarget(node, model.PowerOff)
	case "power_on":
		if AgentIsUp(node, plan, requested) {
			return Named(StepSetBootDevice, StepPowerOn, StepWaitForAgent), nil
		}
		return Named(StepPowerOn), nil
	default:
		return rebootSequence(node, plan, requested), nil
	}
}
