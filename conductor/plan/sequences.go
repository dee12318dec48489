package plan

import (
	"slices"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

// RebootAgentSequence boots a new agent and waits for it. With instanceRuns, the instance is shut down first.
func RebootAgentSequence(node *model.Node, instanceRuns bool) []model.Step {
	return append(BootSequence(node, StepPrepareAgent, instanceRuns), Named(StepWaitForAgent)...)
}

// AgentBootSequence boots an agent for a cleaning or a deploy. The agent finds its node only by a port, and nothing
// else about an ISO's boot needs one, so a node that has none gets those that its BMC lists.
func AgentBootSequence(node *model.Node, ports []*model.Port) []model.Step {
	steps := BootSequence(node, StepPrepareAgent, false)
	if len(ports) == 0 && BootStyleOf(node).Method == pxe.MethodISO && listsNICs(node) {
		return append(Named(StepCreatePorts), steps...)
	}
	return steps
}

// BootSequence boots a machine from any state. prepare names the step that makes the files to boot. Media and boot
// order are changed while the machine is off, since some BMCs refuse that during POST.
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
	// Boot mode and secure boot may each take a POST, so they come before the override that a POST would use up. The
	// mode is first, since secure boot needs UEFI.
	add(!style.IsFake() && Offers[drivers.BootSecurity](node, "management"), StepMatchBootMode)
	add(instance && wantsSecureBoot(node), StepSecureBootOn)
	add(style.IsVirtualMedia(), StepInsertMedia)
	add(style.IsVirtualMedia() && instance, StepInsertDrive)
	add(true, StepSetBootDevice, StepStartMachine)
	return steps
}

// PrepareAgainSequence replaces a boot that BootSequence has set up, and starts it on a machine that is off.
func PrepareAgainSequence(node *model.Node, runsAgent bool) []model.Step {
	steps := []model.Step{{Name: StepPrepareInstance, Retry: &model.BootRetry{Lost: true}}}
	if runsAgent {
		steps[0].Name = StepPrepareAgent
	}
	if BootStyleOf(node).IsVirtualMedia() {
		if steps = append(steps, Named(StepEjectMedia, StepInsertMedia)...); !runsAgent {
			steps = append(steps, Named(StepInsertDrive)...)
		}
	}
	return append(steps, Named(StepSetBootDevice, StepStartMachine)...)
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
	// The instance's own POST applies secure boot. An extra POST would start the instance, only to cut it off.
	return append(steps, model.Step{Name: StepSecureBootOn, AtNextStart: true}, model.Step{Name: StepStartMachine},
		model.Step{Name: StepConfirmSetting, Setting: SettingSecureBoot})
}

// PowerOffSequence switches a machine off, ends its boot and clears its boot override.
func PowerOffSequence(node *model.Node) []model.Step {
	if UsesAgentPower(node) { // The machine stays on, and so its agent must keep its token.
		return Named(StepPowerOff)
	}
	return slices.Concat(Named(StepPowerOff), EndBootSequence(node), Named(StepClearOverride))
}

// EndBootSequence ejects the boot's ISO, if any, and voids its URLs and token.
func EndBootSequence(node *model.Node) []model.Step {
	if BootStyleOf(node).IsVirtualMedia() {
		return Named(StepEjectMedia, StepEndBoot)
	}
	return Named(StepEndBoot)
}

// AgentIsUp reports whether the agent is running when a requested step's turn comes, and is needed after it.
func AgentIsUp(node *model.Node, plan *model.Plan, requested model.RequestedStep) bool {
	return UsesAgent(node, plan) && (plan.Operation != model.OpDeploy || requested.Priority > tearDownPriority)
}

// rebootSequence restarts a machine in the middle of a requested step, into what it was running.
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
		return node.State != model.Enroll && node.State != model.Manageable && node.State != model.Available &&
			!node.Learned.InstanceDown
	}
	if plan.Operation == model.OpService && !UsesAgent(node, plan) { // Also after an earlier servicing has failed.
		return true
	}
	return (plan.Operation == model.OpService || plan.Operation == model.OpRescue) && !node.Learned.InstanceDown
}

// CallSteps has a step for each request of the inspection rules, so that a restart sends none again that has succeeded.
func CallSteps(calls []model.APICall) []model.Step {
	steps := make([]model.Step, len(calls))
	for i := range calls {
		steps[i] = model.Step{Name: StepCallAPI, Call: &calls[i]}
	}
	return steps
}

// Named makes steps that have no arguments.
func Named(names ...string) []model.Step {
	steps := make([]model.Step, len(names))
	for i, name := range names {
		steps[i].Name = name
	}
	return steps
}
