package plan

import (
	"maps"
	"slices"

	"unironic/db/model"
)

// Policy is what a conductor with these settings tells the API.
func (s Settings) Policy() model.ConductorPolicy {
	architectures := func(urls ByArch) []string { return slices.Sorted(maps.Keys(urls)) }
	return model.ConductorPolicy{
		SkipImageInspection: s.SkipImageInspection, ImageFormats: s.ImageFormats,
		DefaultBootMode: s.DefaultBootMode, DefaultInterfaces: s.DefaultInterfaces,
		SkipAutomatedClean: s.SkipAutomatedClean, FastTrack: s.FastTrack, VerifyBMCClock: s.VerifyBMCClock,
		BIOSBootloader: s.BIOSBootloader, DeployKernels: architectures(s.DeployKernel),
		DeployRamdisks: architectures(s.DeployRamdisk), Bootloaders: architectures(s.Bootloader),
		RescueKernels: architectures(s.RescueKernel), RescueRamdisks: architectures(s.RescueRamdisk),
	}
}

// Under returns settings that plan and validate as a conductor with the policy would. They cannot run a step. Without
// a policy they are s.
func (s Settings) Under(policy *model.ConductorPolicy) Settings {
	if policy == nil {
		return s
	}
	return Settings{
		SkipImageInspection: policy.SkipImageInspection, ImageFormats: policy.ImageFormats,
		DefaultBootMode: policy.DefaultBootMode, DefaultInterfaces: policy.DefaultInterfaces,
		SkipAutomatedClean: policy.SkipAutomatedClean, FastTrack: policy.FastTrack,
		VerifyBMCClock: policy.VerifyBMCClock, BIOSBootloader: policy.BIOSBootloader,
		DeployKernel:   standIns(flagDeployKernel, policy.DeployKernels),
		DeployRamdisk:  standIns(flagDeployRamdisk, policy.DeployRamdisks),
		Bootloader:     standIns(flagBootloader, policy.Bootloaders),
		RescueKernel:   standIns(flagRescueKernel, policy.RescueKernels),
		RescueRamdisk:  standIns(flagRescueRamdisk, policy.RescueRamdisks),
		conductorFiles: policy.BootFiles,
	}
}

// Replan has a plan that has not begun follow these settings, if it was accepted under others.
func (s Settings) Replan(node *model.Node, plan *model.Plan) {
	if plan.Next > 0 || plan.Progress.WaitingFor != "" || plan.Failure != nil || plan.Interrupt != nil || plan.Manual {
		return
	}
	build := map[model.Operation]func(Settings, *model.Node) *model.Plan{
		model.OpVerify: Settings.verifyPlan, model.OpInspect: Settings.inspectPlan,
		model.OpClean: Settings.AutomatedCleanPlan,
	}[plan.Operation]
	opposite := Settings{
		VerifyBMCClock: !s.VerifyBMCClock, FastTrack: !s.FastTrack, SkipAutomatedClean: !s.SkipAutomatedClean,
	}
	sameName := func(a, b model.Step) bool { return a.Name == b.Name }
	madeUnder := func(other Settings) bool { return slices.EqualFunc(plan.Steps, build(other, node).Steps, sameName) }
	// The API never plans by runbook: which one applies is read when the cleaning begins.
	withoutRunbooks := Settings{SkipAutomatedClean: s.SkipAutomatedClean}
	if build != nil && (madeUnder(opposite) || (plan.Operation == model.OpClean && madeUnder(withoutRunbooks))) {
		own := build(s, node)
		plan.Purpose, plan.Steps = own.Purpose, own.Steps
	}
}
