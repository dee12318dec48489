package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

const (
	defaultPauseSeconds = 5
	maxPauseSeconds     = 24 * 60 * 60

	taskApplyBIOS            = "bios.apply_configuration"
	taskUpdateFirmware       = "firmware.update"
	taskUpdateFirmwareImages = "management.update_firmware"
)

// fakeTasks are the steps that Ironic's fake interfaces offer. They do nothing.
var fakeTasks = []string{
	"bios.apply_configuration", "bios.factory_reset", "bios.cache_bios_settings", "firmware.update", "vendor.log_passthrough",
}

var reservedNames = []string{"hold", "wait", "power_on", "power_off", "reboot"}

// isReserved reports whether a task is one that Ironic takes on any interface, any number of times.
func isReserved(task model.RequestedStep) bool {
	return slices.Contains(reservedNames, task.Name)
}

// ownSteps returns the steps of a task that the conductor carries out itself.
func ownSteps(node *model.Node, plan *model.Plan, task model.RequestedStep) (steps []model.Step, own bool, err error) {
	definition, isBMCTask := bmcTasks[task.String()]
	switch {
	case isReserved(task):
		steps, err = reservedSteps(node, plan, task)
		return steps, true, err
	case implementation(node, task.Interface) == fakeInterface && slices.Contains(fakeTasks, task.String()):
		return nil, true, nil
	case isBMCTask && definition.servedBy(protocolOf(node, task.Interface)):
		if err := refuseUnknownKeys(task.Args, definition.arguments); err != nil {
			return nil, true, err
		}
		steps, err = definition.steps(node, task)
		return steps, true, err
	case plan.Operation != model.OpDeploy || !usesAgent(node, plan):
		return nil, false, nil
	}
	switch task.String() {
	case taskWriteImage:
		if plan.Image == nil {
			return nil, false, nil
		}
		if plan.Image.Cached {
			return named(stepServeImage, stepRunAgentTask), true, nil
		}
		return named(stepRunAgentTask), true, nil
	case taskPrepareBoot:
		if plan.Image == nil {
			return nil, true, nil
		}
		return named(stepInstallBootloader), true, nil
	case taskTearDownAgent:
		return named(stepShutDownAgent, stepPowerOff), true, nil
	case taskSwitchNetwork: // the noop network interface has none to switch to
		return nil, true, nil
	case taskBootInstance:
		return diskSequence(node), true, nil
	default:
		return nil, false, nil
	}
}

// bmcTask is a step that the conductor carries out through the BMC.
type bmcTask struct {
	// interfaces have the step's capability. The node's interface of the step's kind must be one of them.
	interfaces []string
	arguments  []string
	steps      expansion
}

// expansion turns a requested step into steps, or says what is wrong with its arguments.
type expansion func(*model.Node, model.RequestedStep) ([]model.Step, error)

func (b bmcTask) servedBy(protocol *registry.Protocol) bool {
	return protocol != nil && slices.Contains(b.interfaces, protocol.Interface)
}

// needing makes the row of a step that needs a capability, and takes the arguments named.
func needing[Capability any](steps expansion, arguments ...string) bmcTask {
	return bmcTask{registry.InterfacesOffering[Capability](), arguments, steps}
}

var raidArguments = []string{"create_root_volume", "create_nonroot_volumes", "delete_existing", "raid_config"}

// bmcTasks has a row for each requested step that the conductor carries out through the BMC.
var bmcTasks = map[string]bmcTask{
	taskApplyBIOS:        needing[drivers.BIOS](biosSteps, "settings"),
	"bios.factory_reset": needing[drivers.BIOS](always(named(stepResetBIOS, stepReadFacts)...)),

	taskUpdateFirmware:       needing[drivers.Firmware](firmwareSteps, "settings"),
	taskUpdateFirmwareImages: needing[drivers.Firmware](firmwareSteps, "firmware_images"),

	"raid.create_configuration": needing[drivers.RAID](raidSteps, raidArguments...),
	"raid.apply_configuration":  needing[drivers.RAID](raidSteps, raidArguments...),
	"raid.delete_configuration": needing[drivers.RAID](always(named(stepPrepareRAID, stepDeleteVolumes, stepFreeDrives)...)),

	"management.set_bmc_clock":    needing[drivers.Clock](clockSteps, "target_datetime", "datetime_local_offset"),
	"management.verify_bmc_clock": needing[drivers.Clock](always(named(stepVerifyClock)...)),
	"management.clear_job_queue":  needing[drivers.JobQueue](onDell(stepClearJobs)),
	"management.reset_idrac":      needing[drivers.Restarter](onDell(stepRestartBMC, stepWaitForBMC)),
	"management.known_good_state": needing[drivers.JobQueue](onDell(stepRestartBMC, stepWaitForBMC, stepClearJobs)),

	"management.reset_secure_boot_keys_to_default": needing[drivers.BootSecurity](resetKeys(drivers.KeysToDefault)),
	"management.clear_secure_boot_keys":            needing[drivers.BootSecurity](resetKeys(drivers.DeleteAllKeys)),

	"vendor.send_raw": needing[drivers.RawCommands](rawSteps, "raw_bytes"),
}

func resetKeys(how drivers.SecureBootKeys) expansion {
	return always(model.Step{Name: stepResetBootKeys, KeyReset: string(how)})
}

func isDell(node *model.Node) bool {
	return madeBy(node, "dell") || registry.IsDell(node.Interface("management"))
}

func onDell(names ...string) expansion {
	return func(node *model.Node, _ model.RequestedStep) ([]model.Step, error) {
		if !isDell(node) {
			return nil, errors.New("it is for an iDRAC, and this BMC is not Dell's")
		}
		return named(names...), nil
	}
}

func always(steps ...model.Step) expansion {
	return func(*model.Node, model.RequestedStep) ([]model.Step, error) { return slices.Clone(steps), nil }
}

// agentIsUp reports whether the agent is running when a task's turn comes, and is needed after it.
func agentIsUp(node *model.Node, plan *model.Plan, task model.RequestedStep) bool {
	return usesAgent(node, plan) && (plan.Operation != model.OpDeploy || task.Priority > tearDownPriority)
}

// rebootSequence restarts a machine in the middle of a task, into what it was running.
func rebootSequence(node *model.Node, plan *model.Plan, task model.RequestedStep) []model.Step {
	if agentIsUp(node, plan, task) {
		return rebootAgentSequence(node, false)
	}
	return append(switchOffSequence(bootsInstance(node, plan)), named(stepStartMachine)...)
}

func reservedSteps(node *model.Node, plan *model.Plan, task model.RequestedStep) ([]model.Step, error) {
	switch task.Name {
	case "hold":
		return named(stepHold), nil
	case "wait":
		seconds, err := secondsIn(task.Args, "seconds", defaultPauseSeconds)
		return []model.Step{{Name: stepPause, Seconds: seconds}}, err
	case "power_off":
		return switchOffSequence(bootsInstance(node, plan)), nil
	case "power_on":
		if agentIsUp(node, plan, task) {
			return named(stepSetBootDevice, stepPowerOn, stepWaitForAgent), nil
		}
		return named(stepPowerOn), nil
	default:
		return rebootSequence(node, plan, task), nil
	}
}

func secondsIn(values model.Object, key string, usual int) (int, error) {
	given := model.Text(values, key)
	if given == "" {
		return usual, nil
	}
	seconds, err := strconv.Atoi(given)
	if err != nil || seconds < 0 || seconds > maxPauseSeconds {
		return 0, fmt.Errorf("%s is %q, and must be a whole number from 0 to %d", key, given, maxPauseSeconds)
	}
	return seconds, nil
}

func (r *Run) hold(context.Context) (Result, error) { return Result{Hold: true}, nil }

func (r *Run) pause(context.Context) (Result, error) {
	length := time.Duration(r.step().Seconds) * time.Second
	left := length - r.waited()
	if left <= 0 {
		return done, nil
	}
	return wait(fmt.Sprintf("a pause of %s to pass", length), length+time.Hour, left, ""), nil
}
