package plan

import (
	"errors"
	"slices"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

const (
	defaultPauseSeconds = 5
	MaxPauseSeconds     = 24 * 60 * 60

	NameApplyBIOS            = "bios.apply_configuration"
	nameUpdateFirmware       = "firmware.update"
	NameUpdateFirmwareImages = "management.update_firmware"
)

// fakeSteps are the steps that Ironic's fake interfaces offer. They do nothing.
var fakeSteps = []string{
	"bios.apply_configuration", "bios.factory_reset", "bios.cache_bios_settings", "firmware.update", "vendor.log_passthrough",
}

var reservedNames = []string{"hold", "wait", "power_on", "power_off", "reboot"}

// IsReserved reports whether a task is one that Ironic takes on any interface, any number of times.
func IsReserved(requested model.RequestedStep) bool {
	return slices.Contains(reservedNames, requested.Name)
}

// ownSteps returns the steps of a task that the conductor carries out itself.
func ownSteps(node *model.Node, plan *model.Plan, requested model.RequestedStep) (steps []model.Step, own bool, err error) {
	definition, isBMCTask := bmcSteps[requested.String()]
	switch {
	case IsReserved(requested):
		steps, err = reservedSteps(node, plan, requested)
		return steps, true, err
	case Implementation(node, requested.Interface) == FakeInterface && slices.Contains(fakeSteps, requested.String()):
		return nil, true, nil
	case isBMCTask && definition.servedBy(ProtocolOf(node, requested.Interface)):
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

// bmcStep is a step that the conductor carries out through the BMC.
type bmcStep struct {
	// interfaces have the step's capability. The node's interface of the step's kind must be one of them.
	interfaces []string
	arguments  []string
	steps      expansion
}

// expansion turns a requested step into steps, or says what is wrong with its arguments.
type expansion func(*model.Node, model.RequestedStep) ([]model.Step, error)

func (b bmcStep) servedBy(protocol *registry.Protocol) bool {
	return protocol != nil && slices.Contains(b.interfaces, protocol.Interface)
}

// needing makes the row of a step that needs a capability, and takes the arguments named.
func needing[Capability any](steps expansion, arguments ...string) bmcStep {
	return bmcStep{registry.InterfacesOffering[Capability](), arguments, steps}
}

var raidArguments = []string{"create_root_volume", "create_nonroot_volumes", "delete_existing", "raid_config"}

// bmcSteps has a row for each requested step that the conductor carries out through the BMC.
var bmcSteps = map[string]bmcStep{
	NameApplyBIOS:        needing[drivers.BIOS](biosSteps, "settings"),
	"bios.factory_reset": needing[drivers.BIOS](always(Named(StepResetBIOS, StepReadFacts)...)),

	nameUpdateFirmware:       needing[drivers.Firmware](firmwareSteps, "settings"),
	NameUpdateFirmwareImages: needing[drivers.Firmware](firmwareSteps, "firmware_images"),

	"raid.create_configuration": needing[drivers.RAID](raidSteps, raidArguments...),
	"raid.apply_configuration":  needing[drivers.RAID](raidSteps, raidArguments...),
	"raid.delete_configuration": needing[drivers.RAID](always(Named(StepPrepareRAID, StepDeleteVolumes, StepFreeDrives)...)),

	"management.set_bmc_clock":    needing[drivers.Clock](clockSteps, "target_datetime", "datetime_local_offset"),
	"management.verify_bmc_clock": needing[drivers.Clock](always(Named(StepVerifyClock)...)),
	"management.clear_job_queue":  needing[drivers.JobQueue](onDell(StepClearJobs)),
	"management.reset_idrac":      needing[drivers.Restarter](onDell(StepRestartBMC, StepWaitForBMC)),
	"management.known_good_state": needing[drivers.JobQueue](onDell(StepRestartBMC, StepWaitForBMC, StepClearJobs)),

	"management.reset_secure_boot_keys_to_default": needing[drivers.BootSecurity](resetKeys(drivers.KeysToDefault)),
	"management.clear_secure_boot_keys":            needing[drivers.BootSecurity](resetKeys(drivers.DeleteAllKeys)),

	"vendor.send_raw": needing[drivers.RawCommands](rawSteps, "raw_bytes"),
}

func resetKeys(how drivers.SecureBootKeys) expansion {
	return always(model.Step{Name: StepResetBootKeys, KeyReset: string(how)})
}

func onDell(names ...string) expansion {
	return func(node *model.Node, _ model.RequestedStep) ([]model.Step, error) {
		if !IsDell(node) {
			return nil, errors.New("it is for an iDRAC, and this BMC is not Dell's")
		}
		return Named(names...), nil
	}
}

func always(steps ...model.Step) expansion {
	return func(*model.Node, model.RequestedStep) ([]model.Step, error) { return slices.Clone(steps), nil }
}

func reservedSteps(node *model.Node, plan *model.Plan, requested model.RequestedStep) ([]model.Step, error) {
	switch requested.Name {
	case "hold":
		return Named(StepHold), nil
	case "wait":
		seconds, err := secondsIn(requested.Args, "seconds", defaultPauseSeconds)
		return []model.Step{{Name: StepPause, Seconds: seconds}}, err
	case "power_off":
		return SwitchOffSequence(BootsInstance(node, plan)), nil
	case "power_on":
		if AgentIsUp(node, plan, requested) {
			return Named(StepSetBootDevice, StepPowerOn, StepWaitForAgent), nil
		}
		return Named(StepPowerOn), nil
	default:
		return rebootSequence(node, plan, requested), nil
	}
}

func rawSteps(node *model.Node, requested model.RequestedStep) ([]model.Step, error) {
	_, err := ProtocolOf(node, "vendor").DescribeRaw(model.Text(requested.Args, "raw_bytes"))
	return Named(StepSendRaw), err
}
