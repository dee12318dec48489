package plan

import (
	"errors"
	"slices"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

// bmcStep is a step that the conductor carries out through the BMC.
type bmcStep struct {
	// interfaces lists those that have the needed capability. The node's interface of the step's kind must be one.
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

// IsBMCStep reports whether the conductor carries out the requested step of that name through the BMC.
func IsBMCStep(name string) bool {
	_, known := bmcSteps[name]
	return known
}

// NoteBMCSteps fills in a new plan's BMCSteps.
func NoteBMCSteps(work *model.Plan) {
	for _, requested := range work.RequestedSteps {
		if name := requested.String(); IsBMCStep(name) && !slices.Contains(work.BMCSteps, name) {
			work.BMCSteps = append(work.BMCSteps, name)
		}
	}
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

func rawSteps(node *model.Node, requested model.RequestedStep) ([]model.Step, error) {
	_, err := ProtocolOf(node, "vendor").DescribeRaw(model.Text(requested.Args, "raw_bytes"))
	return Named(StepSendRaw), err
}
