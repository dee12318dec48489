package plan

import (
	"slices"

	"unironic/db/model"
	"unironic/drivers"
)

func RebootAgentSequence(node *model.Node, instanceRuns bool) []model.Step {
	return append(BootSequence(node, StepPrepareAgent, instanceRuns), Named(StepWaitForAgent)...)
}

// BootSequence takes a machine from any state to running what prepare prepares. Media and boot order
// are changed while it is off: some BMCs refuse that during POST.
func BootSequence(node *model.Node, prepare string, instanceRuns bool) []model.Step {
	var steps []model.Step
	add := func(wanted bool, names ...string) {
		if wanted {
			steps = append(steps, Named(names...)...)
		}
	}
	style, instance := BootStyleOf(node), prepare == StepPrepareInstance
	add(!style.IsFake() && Offers[drivers.BootChecker](node, "management"), StepCheckBoot)
	add(true, prepare)
	steps = append(steps, SwitchOffSequence(instanceRuns)...)
	add(style.IsVirtualMedia(), StepEjectMedia)
	// Each may take a POST of its own, which must not use up the override. Secure boot needs the mode.
	add(!style.IsFake() && Offers[drivers.BootSecurity](node, "management"), StepMatchBootMode)
	add(instance && wantsSecureBoot(node), StepSecureBootOn)
	add(style.IsVirtualMedia(), StepInsertMedia)
	add(style.IsVirtualMedia() && instance, StepInsertDrive)
	add(true, StepSetBootDevice, StepStartMachine)
	return steps
}

// DiskSequence boots a machine that is off from its disk.
func DiskSequence(node *model.Node) []model.Step {
	steps := EndBootSequence(node)
	if IsDell(node) && OverridePersists(node, false) { // An imported first boot device would outrank the override.
		steps = append(steps, Named(StepClearOverride)...)
	}
	steps = append(steps, Named(StepBootFromDisk)...)
	if !wantsSecureBoot(node) {
		return append(steps, Named(StepStartMachine)...)
	}
	// The instance's own POST applies it. One before that would start the instance, and cut it off.
	return append(steps, model.Step{Name: StepSecureBootOn, AtNextStart: true}, model.Step{Name: StepStartMachine},
		model.Step{Name: StepConfirmSetting, Setting: SettingSecureBoot})
}

// PowerOffSequence switches a machine off and takes back what it booted from.
func PowerOffSequence(node *model.Node) []model.Step {
	return slices.Concat(Named(StepPowerOff), EndBootSequence(node), Named(StepClearOverride))
}

func EndBootSequence(node *model.Node) []model.Step {
	if BootStyleOf(node).IsVirtualMedia() {
		return Named(StepEjectMedia, StepEndBoot)
	}
	return Named(StepEndBoot)
}

// AgentIsUp reports whether the agent is running when a task's turn comes, and is needed after it.
func AgentIsUp(node *model.Node, plan *model.Plan, requested model.RequestedStep) bool {
	return UsesAgent(node, plan) && (plan.Operation != model.OpDeploy || requested.Priority > tearDownPriority)
}

// rebootSequence restarts a machine in the middle of a task, into what it was running.
func rebootSequence(node *model.Node, plan *model.Plan, requested model.RequestedStep) []model.Step {
	if AgentIsUp(node, plan, requested) {
		return RebootAgentSequence(node, false)
	}
	return append(SwitchOffSequence(BootsInstance(node, plan)), Named(StepStartMachine)...)
}

// SwitchOffSequence gives an instance that may be running the chance to flush its disks.
func SwitchOffSequence(instanceRuns bool) []model.Step {
	if instanceRuns {
		return Named(StepStopInstance, StepPowerOff)
	}
	return Named(StepPowerOff)
}

// BootsInstance reports whether the machine, when it is on during this plan, runs its instance.
func BootsInstance(node *model.Node, plan *model.Plan) bool {
	if plan.KeepsState() {
		return node.State != model.Enroll && node.State != model.Manageable && node.State != model.Available && !node.Learned.InstanceDown
	}
	if plan.Operation == model.OpService && !UsesAgent(node, plan) { // Also after an earlier servicing has failed.
		return true
	}
	return (plan.Operation == model.OpService || plan.Operation == model.OpRescue) && !node.Learned.InstanceDown
}

func Named(names ...string) []model.Step {
	steps := make([]model.Step, len(names))
	for i, name := range names {
		steps[i].Name = name
	}
	return steps
}
